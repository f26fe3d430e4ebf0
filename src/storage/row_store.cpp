#include "storage/row_store.hpp"

#include <utility>

#include "base/threads.hpp"

namespace phisweep {
namespace {

constexpr size_t values_worth_a_write = 1 << 13;
constexpr uint64_t bytes_worth_a_sync = 1 << 20;

}  // namespace

RowStore::Drafts::Drafts(const fs::path& folder, const Point& point, uint64_t first_measured,
                         uint64_t rows)
    : thermalisation(folder / thermalisation_name, point, 0, std::min(rows, first_measured)),
      series(folder / series_name, point, first_measured, rows - std::min(rows, first_measured)) {}

void RowStore::Drafts::take(const RowRange& range, std::span<const double> values) {
  thermalisation.take(range, values);
  series.take(range, values);
}

void RowStore::Drafts::start_sync() {
  thermalisation.start_sync();
  series.start_sync();
}

RowStore::RowStore(fs::path folder, const Point& point)
    : folder_(std::move(folder)), log_(folder_ / "rows.log", row_width(series_columns(point))) {}

void RowStore::verify(uint64_t log_bytes) const {
  log_.read(log_bytes, [](const RowRange&, std::span<const double>) {});
}

void RowStore::cut_back(uint64_t log_bytes) {
  held_.clear();
  drop_drafts();
  log_.cut_back(log_bytes);
}

void RowStore::take_back(const Point& point, const MeasurementSchedule& done, uint64_t replicas) {
  const uint64_t first_measured = done.thermalisation_rows();
  copy_to_log(folder_ / thermalisation_name, point, {0, first_measured, 0, replicas}, log_);
  copy_to_log(folder_ / series_name, point,
              {first_measured, done.measurements / done.bin, 0, replicas}, log_);
}

void RowStore::remove_drafts() const {
  for (const char* name : {thermalisation_name, series_name})
    fs::remove(folder_ / (std::string(name) + ".tmp"));
}

void RowStore::append(const Point& point, const MeasurementSchedule& schedule,
                      const RowRange& range, std::span<const double> values) {
  const bool follows = range.first_row == held_range_.first_row + held_range_.rows &&
                       range.first_replica == held_range_.first_replica &&
                       range.replicas == held_range_.replicas;
  if (!follows || held_.size() + values.size() > values_worth_a_write) write_held(point, schedule);
  if (values.size() > values_worth_a_write) return write(point, schedule, range, values);
  if (held_.empty()) held_range_ = {range.first_row, 0, range.first_replica, range.replicas};
  held_range_.rows += range.rows;
  held_.insert(held_.end(), values.begin(), values.end());
}

void RowStore::write_held(const Point& point, const MeasurementSchedule& schedule) {
  if (held_.empty()) return;
  write(point, schedule, held_range_, held_);
  held_ = std::vector<double>();
}

void RowStore::write(const Point& point, const MeasurementSchedule& schedule, const RowRange& range,
                     std::span<const double> values) {
  if (!keeps_drafts) {
    drop_drafts();
    return log_.append(range, values);
  }
  open_drafts(point, schedule);
  const uint64_t before = log_.size();
  const bool sync_is_due =
      (before + values.size_bytes()) / bytes_worth_a_sync != before / bytes_worth_a_sync;
  share_out(3, [&](size_t job) {
    if (job == 0) log_.append(range, values);
    if (job == 1) drafts_->take(range, values);
    if (job == 2 && sync_is_due) drafts_->start_sync();
  });
  // Drafts that began late fetch the earlier rows little by little.
  catch_up(values.size_bytes());
}

uint64_t RowStore::sync(const Point& point, const MeasurementSchedule& schedule) {
  write_held(point, schedule);
  log_.sync();
  return log_.size();
}

void RowStore::start_drafts(const Point& point, const MeasurementSchedule& schedule,
                            uint64_t rows) {
  drop_drafts();
  drafts_ = std::make_unique<Drafts>(folder_, point, schedule.thermalisation_rows(), rows);
  drafts_->lacking_until = log_.size();
}

// Drafts begin again when a stopping rule has moved the end of thermalisation.
void RowStore::open_drafts(const Point& point, const MeasurementSchedule& schedule) {
  if (drafts_ && drafts_->series.first_row() == schedule.thermalisation_rows()) return;
  start_drafts(point, schedule, schedule.stored_rows(schedule.rows()));
}

void RowStore::catch_up(uint64_t bytes) {
  drafts_->lacking_from = log_.read_on(drafts_->lacking_from, bytes, drafts_->lacking_until,
                                       std::bind_front(&Drafts::take, drafts_.get()));
}

void RowStore::inspect(const Point& point, const MeasurementSchedule& schedule, uint64_t first,
                       uint64_t end, const Reader& reader) {
  write_held(point, schedule);
  open_drafts(point, schedule);
  catch_up(log_.size());
  SeriesFile& file =
      first < drafts_->series.first_row() ? drafts_->thermalisation : drafts_->series;
  reader(file.series(first - file.first_row(), end - file.first_row()));
  if (!keeps_drafts) drop_drafts();
}

void RowStore::publish(const Point& point, const MeasurementSchedule& schedule, uint64_t rows,
                       const Reader& reader) {
  write_held(point, schedule);
  const uint64_t thermalising = std::min(rows, schedule.thermalisation_rows());
  const uint64_t measured = rows - thermalising;
  if (!drafts_ || drafts_->series.first_row() != schedule.thermalisation_rows() ||
      !drafts_->thermalisation.can_end_after(thermalising) ||
      !drafts_->series.can_end_after(measured)) {
    start_drafts(point, schedule, rows);
  }
  catch_up(log_.size());
  const std::unique_ptr<Drafts> drafts = std::move(drafts_);
  // The disk works while the reader does.
  drafts->start_sync();
  reader(drafts->series.series(0, measured));
  drafts->thermalisation.commit(thermalising);
  drafts->series.commit(measured);
}

}  // namespace phisweep
