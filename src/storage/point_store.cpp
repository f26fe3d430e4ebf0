#include "storage/point_store.hpp"

#include <fmt/core.h>

#include "storage/npy.hpp"
#include "storage/summary_files.hpp"

namespace phisweep {
namespace {

constexpr const char* newest_checkpoint = "checkpoint";
constexpr const char* previous_checkpoint = "checkpoint.previous";

// A range of a point's rows as a .npy file, filled from chunks in any order.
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

  void take(const Chunk& chunk, std::span<const double> values) {
    const uint64_t end = std::min(end_row_, chunk.first_row + chunk.rows);
    const uint64_t per_row = chunk.replicas * width_;
    for (uint64_t row = std::max(first_row_, chunk.first_row); row < end;) {
      const uint64_t rows = chunk.replicas == replicas_ ? end - row : 1;
      const uint64_t place = ((row - first_row_) * replicas_ + chunk.first_replica) * width_;
      file_.file().write(
          data_offset_ + place * sizeof(double),
          std::as_bytes(values.subspan((row - chunk.first_row) * per_row, rows * per_row)));
      row += rows;
    }
  }

  void commit() { file_.commit(); }

 private:
  Replacement file_;
  uint64_t first_row_, end_row_, replicas_, data_offset_, width_;
};

}  // namespace

PointStore::PointStore(const Point& point, fs::path folder,
                       std::function<void(const std::string&)> notice)
    : point_(point),
      folder_(std::move(folder)),
      notice_(std::move(notice)),
      log_(folder_ / "rows.log", row_width(series_columns(point))) {
  restore();
}

void PointStore::step_back() {
  const bool newest = fs::exists(folder_ / newest_checkpoint);
  fs::remove(folder_ /
             (finished_ ? summary_name : (newest ? newest_checkpoint : previous_checkpoint)));
  restore();
}

void PointStore::restore() {
  state = {point_.update, std::vector<ChainState>(point_.replicas)};
  finished_ = false;
  checkpoint_.reset();
  if (const auto update = update_if_finished(folder_)) {
    finished_ = true;
    state.update = *update;
    const Position end{point_.timetable.steps(), point_.timetable.rows()};
    state.chains.assign(point_.replicas, {end});
    remove_working_files();
    return;
  }
  for (const char* name : {newest_checkpoint, previous_checkpoint}) {
    if (checkpoint_ || !fs::exists(folder_ / name)) continue;
    try {
      Checkpoint found(folder_ / name, point_.replicas, point_.shape.field_bytes());
      found.verify();
      log_.read(found.log_bytes, [](const Chunk&, std::span<const double>) {});
      checkpoint_ = std::move(found);
    } catch (const std::system_error& error) {
      // A file that cannot be read just now may well be whole.
      if (error.code() != std::errc::no_such_file_or_directory) throw;
      notice_(fmt::format("{}; repeating the steps that are lost", error.what()));
    } catch (const std::runtime_error& error) {
      notice_(fmt::format("{}; repeating the steps that are lost", error.what()));
    }
    if (!checkpoint_) fs::remove(folder_ / name);
  }
  if (checkpoint_) state = checkpoint_->state;
  log_.cut_back(checkpoint_ ? checkpoint_->log_bytes : 0);
}

uint64_t PointStore::common_rows() const {
  uint64_t rows = UINT64_MAX;
  for (const ChainState& chain : state.chains) rows = std::min(rows, chain.position.rows);
  return rows;
}

void PointStore::append(const Chunk& chunk, std::span<const double> values) {
  if (log_.size() == 0) fs::create_directories(folder_);
  log_.append(chunk, values);
}

void PointStore::save_checkpoint(const FieldSource& fields) {
  log_.sync();
  Replacement file(folder_ / newest_checkpoint);
  Checkpoint::write(file, state, log_.size(), point_.shape.field_bytes(), fields);
  file.commit(Replacement::Durability::survives_power_loss, folder_ / previous_checkpoint);
  sync_folder(folder_);
  checkpoint_.emplace(folder_ / newest_checkpoint, point_.replicas, point_.shape.field_bytes());
}

void PointStore::write_series() {
  const uint64_t rows = common_rows();
  const uint64_t split = std::min(rows, point_.timetable.thermalisation_rows());
  SeriesFile thermalisation(folder_ / "thermalisation.npy", point_, 0, split);
  SeriesFile series(folder_ / "series.npy", point_, split, rows);
  log_.read(log_.size(), [&](const Chunk& chunk, std::span<const double> values) {
    thermalisation.take(chunk, values);
    series.take(chunk, values);
  });
  thermalisation.commit();
  series.commit();
}

void PointStore::write_summary(bool finished) {
  const uint64_t rows =
      common_rows() - std::min(common_rows(), point_.timetable.thermalisation_rows());
  const File file(folder_ / "series.npy", File::Mode::read);
  const uint64_t row_bytes = row_width(series_columns(point_)) * sizeof(double) * point_.replicas;
  const uint64_t data_offset = file.size() - rows * row_bytes;
  const Series series{rows, point_.replicas, [&](uint64_t first, std::span<double> values) {
                        file.read(data_offset + first * row_bytes, std::as_writable_bytes(values));
                      }};
  write_point_summary(folder_, point_, state.update, summarise(point_, series), finished);
}

void PointStore::publish() {
  if (log_.size() == 0) return;
  write_series();
  write_summary(false);
}

void PointStore::finish(const FieldSource& fields) {
  write_series();
  if (point_.save_field) {
    Replacement file(folder_ / "field.npy");
    file.append(field_header(point_.lattice(), point_.shape.precision, point_.replicas));
    for (int replica = 0; replica < point_.replicas; ++replica) {
      for_each_piece(point_.shape.field_bytes(), [&](int64_t offset, std::span<std::byte> bytes) {
        fields(replica, offset, bytes);
        file.append(bytes);
      });
    }
    file.commit();
  }
  // The summary marks the point as finished, so all else must be on disk before it.
  sync_folder(folder_);
  write_summary(true);
  sync_folder(folder_);
  finished_ = true;
  remove_working_files();
}

void PointStore::remove_working_files() const {
  fs::remove(folder_ / previous_checkpoint);
  fs::remove(folder_ / newest_checkpoint);
  fs::remove(folder_ / (std::string(newest_checkpoint) + ".tmp"));
  log_.remove();
}

}  // namespace phisweep
