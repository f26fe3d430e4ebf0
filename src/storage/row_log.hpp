#pragma once

#include <functional>
#include <vector>

#include "base/file.hpp"

namespace phisweep {

// Consecutive rows of consecutive replicas. They are numbered as MeasurementSchedule::stored_rows()
// counts.
struct RowRange {
  uint64_t first_row, rows;
  uint64_t first_replica, replicas;
};

// The rows of an unfinished point, as chunks that are only ever appended. Each is a RowRange, its
// values as [row][replica][place], and a checksum of both.
class RowLog {
 public:
  RowLog(fs::path path, int64_t row_width) : path_(std::move(path)), row_width_(row_width) {}

  void append(const RowRange& range, std::span<const double> values);
  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] int64_t row_width() const { return row_width_; }
  void sync() const;

  // Throws DamagedFile at a damaged range.
  using Visit = std::function<void(const RowRange&, std::span<const double>)>;
  void read(uint64_t size, const Visit& visit) const;
  // Drops what was appended after the log had this size.
  void cut_back(uint64_t size);
  void remove() const { fs::remove(path_); }

 private:
  fs::path path_;
  int64_t row_width_;
  uint64_t size_ = 0;
};

}  // namespace phisweep
