// Rows as a structured .npy file, made from a row log and read back into one.
#pragma once

#include "phisweep/summary.hpp"
#include "storage/row_log.hpp"

namespace phisweep {

// A range of a point's stored rows, filled from chunks in any order. Without commit() it is only
// scratch space.
class SeriesFile {
 public:
  SeriesFile(const fs::path& path, const Point& point, uint64_t first_row, uint64_t end_row);

  void take(const RowRange& range, std::span<const double> values);
  void commit() { file_.commit(); }
  // It reads from this object.
  [[nodiscard]] Series series();

 private:
  AtomicFile file_;
  uint64_t first_row_, end_row_, replicas_, data_offset_, width_;
};

// Appends a committed file, which holds all of `extent`, to a log. Throws DamagedFile if it does
// not.
void copy_to_log(const fs::path& path, const Point& point, const RowRange& extent, RowLog& log);

}  // namespace phisweep
