#pragma once

#include <vector>

#include "base/checksum.hpp"
#include "base/file.hpp"

namespace phisweep {

// Consecutive stored rows of consecutive replicas. With bins, a bin counts as one row.
struct RowRange {
  uint64_t first_row, rows;
  uint64_t first_replica, replicas;
};

// The rows of an unfinished point, in a file that is only appended to. Each entry is a RowRange,
// its values as [row][replica][place], and a checksum of both.
class RowLog {
 public:
  RowLog(fs::path path, int64_t row_width) : path_(std::move(path)), row_width_(row_width) {}

  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] int64_t row_width() const { return row_width_; }
  void sync() const { File(path_, File::Mode::update).sync(); }
  void remove() const { fs::remove(path_); }

  void append(const RowRange& range, std::span<const double> values) {
    File file(path_, File::Mode::update);
    uint64_t end = size_;
    const uint64_t sum = checksum_of(range, values);
    for (const auto bytes : {bytes_in(range), std::as_bytes(values), bytes_in(sum)}) {
      file.write(end, bytes);
      end += bytes.size();
    }
    size_ = end;
  }

  // Calls visit(range, values) for each entry in the first `size` bytes, or throws DamagedFile.
  template <class Visit>
  void read(uint64_t size, const Visit& visit) const {
    std::ignore = read_on(0, size, size, visit);
  }

  // The same from the entry that begins at `at`, until at least `bytes` have been read. Returns
  // where the next one begins.
  template <class Visit>
  [[nodiscard]] uint64_t read_on(uint64_t at, uint64_t bytes, uint64_t size,
                                 const Visit& visit) const {
    const uint64_t end = std::min(size, at + bytes);
    if (at >= end) return at;
    if (!fs::exists(path_)) throw DamagedFile(path_, "missing");
    const File file(path_, File::Mode::read);
    std::vector<double> values;
    for (; at < end; at += sizeof(uint64_t)) {
      const auto range = file.read_value<RowRange>(at);
      const uint64_t room = (size - at) / sizeof(double) / row_width_;
      if (range.replicas == 0 || range.rows > room / range.replicas) throw DamagedFile(path_);
      values.resize(range.rows * range.replicas * row_width_);
      file.read(at + sizeof range, std::as_writable_bytes(std::span(values)));
      at += sizeof range + values.size() * sizeof(double);
      if (file.read_value<uint64_t>(at) != checksum_of(range, values)) throw DamagedFile(path_);
      visit(range, std::span<const double>(values));
    }
    return at;
  }

  // Drops what was appended after the log had this size.
  void cut_back(uint64_t size) {
    if (fs::exists(path_)) File(path_, File::Mode::update).truncate(size);
    size_ = size;
  }

 private:
  static uint64_t checksum_of(const RowRange& range, std::span<const double> values) {
    return checksum(std::as_bytes(values), checksum(bytes_in(range)));
  }

  fs::path path_;
  int64_t row_width_;
  uint64_t size_ = 0;
};

}  // namespace phisweep
