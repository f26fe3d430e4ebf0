// Rows as a structured .npy file, made from a row log and read back into one.
#pragma once

#include <fmt/format.h>

#include "base/npy.hpp"
#include "observables/series_row.hpp"
#include "storage/row_log.hpp"

namespace phisweep {

// For a structured array of shape (rows, replicas).
inline std::string series_header(const std::vector<Column>& columns, uint64_t rows, int replicas) {
  std::vector<std::string> fields;
  fields.reserve(columns.size());
  for (const Column& column : columns) {
    fields.push_back(fmt::format("('{}', '{}'{})", column.name, fields.empty() ? "<i8" : "<f8",
                                 column.length > 0 ? ", " + shape_text({column.length}) : ""));
  }
  return npy_header(fmt::format("[{}]", fmt::join(fields, ", ")),
                    {static_cast<int64_t>(rows), replicas});
}

// A range of a point's stored rows, filled from the log's entries in any order. Without commit() it
// is only scratch space.
class SeriesFile {
 public:
  SeriesFile(const fs::path& path, const Point& point, uint64_t first_row, uint64_t end_row)
      : file_(path), first_row_(first_row), end_row_(end_row), replicas_(point.replicas) {
    const std::vector<Column> columns = series_columns(point);
    const std::string header = series_header(columns, end_row - first_row, point.replicas);
    file_.append(header);
    data_offset_ = header.size();
    width_ = row_width(columns);
  }

  // Writes those of the rows that lie in this file's range.
  void take(const RowRange& range, std::span<const double> values) {
    const uint64_t end = std::min(end_row_, range.first_row + range.rows);
    const uint64_t per_row = range.replicas * width_;
    for (uint64_t row = std::max(first_row_, range.first_row); row < end;) {
      const uint64_t rows = range.replicas == replicas_ ? end - row : 1;
      const uint64_t place = ((row - first_row_) * replicas_ + range.first_replica) * width_;
      file_.file().write(
          data_offset_ + place * sizeof(double),
          std::as_bytes(values.subspan((row - range.first_row) * per_row, rows * per_row)));
      row += rows;
    }
  }

  // The result reads from this object, which must outlive it.
  [[nodiscard]] Series series() {
    return {end_row_ - first_row_, static_cast<int>(replicas_),
            [this](uint64_t first, std::span<double> values) {
              file_.file().read(data_offset_ + first * replicas_ * width_ * sizeof(double),
                                std::as_writable_bytes(values));
            }};
  }

  void commit() { file_.commit(); }

 private:
  AtomicFile file_;
  uint64_t first_row_, end_row_, replicas_, data_offset_, width_;
};

// Appends a committed file to a log. Throws DamagedFile unless it holds exactly `extent`.
inline void copy_to_log(const fs::path& path, const Point& point, const RowRange& extent,
                        RowLog& log) {
  const std::vector<Column> columns = series_columns(point);
  const uint64_t per_row = extent.replicas * row_width(columns);
  const uint64_t offset =
      series_header(columns, extent.rows, static_cast<int>(extent.replicas)).size();
  if (!fs::exists(path) || fs::file_size(path) != offset + extent.rows * per_row * sizeof(double)) {
    throw DamagedFile(path);
  }
  const File file(path, File::Mode::read);
  const auto at_once = ceil_div<uint64_t>(1 << 20, per_row);
  std::vector<double> values;
  for (uint64_t row = 0; row < extent.rows; row += at_once) {
    const uint64_t rows = std::min(at_once, extent.rows - row);
    values.resize(rows * per_row);
    file.read(offset + row * per_row * sizeof(double), std::as_writable_bytes(std::span(values)));
    log.append({extent.first_row + row, rows, 0, extent.replicas}, values);
  }
}

}  // namespace phisweep
