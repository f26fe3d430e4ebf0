// Rows as a structured .npy file, made from a row log and read back into one.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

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

// The length of such a file.
inline uint64_t series_bytes(const Point& point, uint64_t rows, int replicas) {
  const std::vector<Column> columns = series_columns(point);
  return series_header(columns, rows, replicas).size() +
         rows * replicas * row_width(columns) * sizeof(double);
}

// Up to `rows` of a point's stored rows from `first_row` on, filled from the log's entries in any
// order. Without commit() it is only scratch space.
class SeriesFile {
 public:
  SeriesFile(const fs::path& path, const Point& point, uint64_t first_row, uint64_t rows)
      : file_(path),
        columns_(series_columns(point)),
        first_row_(first_row),
        end_row_(first_row + rows),
        replicas_(point.replicas),
        width_(row_width(columns_)),
        data_offset_(header(rows).size()) {}

  [[nodiscard]] uint64_t first_row() const { return first_row_; }
  // Whether the header of so many rows is as long as the room that was left for it.
  [[nodiscard]] bool can_end_after(uint64_t rows) const {
    return header(rows).size() == data_offset_;
  }

  // Writes those of the rows that lie in this file's range. The log may have more replicas, from an
  // extension that was lowered again.
  void take(const RowRange& range, std::span<const double> values) {
    if (range.first_replica >= replicas_) return;
    const uint64_t wanted = std::min(range.replicas, replicas_ - range.first_replica) * width_;
    const uint64_t end = std::min(end_row_, range.first_row + range.rows);
    const uint64_t per_row = range.replicas * width_;
    for (uint64_t row = std::max(first_row_, range.first_row); row < end;) {
      const uint64_t rows = range.replicas == replicas_ && wanted == per_row ? end - row : 1;
      const auto bytes =
          std::as_bytes(values.subspan((row - range.first_row) * per_row, rows * wanted));
      file_.file().write(offset_of(row - first_row_, range.first_replica), bytes);
      row += rows;
    }
  }

  // The rows from `first` to before `end`, counted within this file. The result reads from this
  // object, which must outlive it.
  [[nodiscard]] Series series(uint64_t first, uint64_t end) {
    return {end - first, static_cast<int>(replicas_),
            [this, first](uint64_t row, std::span<double> values) {
              file_.file().read(offset_of(first + row), std::as_writable_bytes(values));
            }};
  }

  void start_sync() { file_.file().start_sync(); }

  // Drops the later rows, which only some replicas have.
  void commit(uint64_t rows) {
    file_.append(header(rows));
    if (file_.file().size() > offset_of(rows)) file_.file().truncate(offset_of(rows));
    file_.commit();
  }

 private:
  [[nodiscard]] std::string header(uint64_t rows) const {
    return series_header(columns_, rows, static_cast<int>(replicas_));
  }
  [[nodiscard]] uint64_t offset_of(uint64_t row, uint64_t replica = 0) const {
    return data_offset_ + (row * replicas_ + replica) * width_ * sizeof(double);
  }

  AtomicFile file_;
  std::vector<Column> columns_;
  uint64_t first_row_, end_row_, replicas_, width_, data_offset_;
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
