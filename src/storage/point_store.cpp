#include "storage/point_store.hpp"

#include <fmt/core.h>

#include "base/npy.hpp"
#include "observables/series_row.hpp"
#include "statistics/motion_checks.hpp"
#include "statistics/warnings.hpp"

namespace phisweep {
namespace {

constexpr const char* newest_checkpoint = "checkpoint";
constexpr const char* previous_checkpoint = "checkpoint.previous";
constexpr const char* field_name = "field.npy";
constexpr const char* tuned_mass2_name = "tuned_mass2.npy";

std::string field_header(const Shape& shape, int replicas) {
  return npy_header(npy_float(bytes_of(shape.precision)),
                    site_shape(shape.lattice(), {replicas, shape.lattice().components}));
}

}  // namespace

PointStore::PointStore(const Point& point, fs::path folder,
                       std::function<void(const std::string&)> notice)
    : point_(point), folder_(std::move(folder)), notice_(std::move(notice)), rows_(folder_, point) {
  read_tuned_mass2();
  restore();
}

void PointStore::read_tuned_mass2() {
  const bool from_start = point_.start.passes_on_mass2;
  if ((point_.particles == 0 && !from_start) || !fs::exists(folder_ / tuned_mass2_name)) return;
  NpyFile(folder_ / tuned_mass2_name).read(0, {&point_.action.mass2, 1});
  if (from_start) point_.particles = point_.start.before->particles;
}

void PointStore::take_mass2_of_start() {
  if (!point_.start.passes_on_mass2) return;
  double mass2 = 0;
  NpyFile(start_folder() / tuned_mass2_name).read(0, {&mass2, 1});
  set_tuned_mass2(mass2);
  read_tuned_mass2();
}

bool PointStore::lacks_tuned_mass2() const {
  return point_.particles > 0 && !fs::exists(folder_ / tuned_mass2_name);
}

void PointStore::set_tuned_mass2(double mass2) {
  fs::create_directories(folder_);
  save_array(folder_ / tuned_mass2_name, {1}, {&mass2, 1});
  point_.action.mass2 = mass2;
}

void PointStore::roll_back() {
  const bool newest = fs::exists(folder_ / newest_checkpoint);
  fs::remove(folder_ /
             (finished_ ? summary_name : (newest ? newest_checkpoint : previous_checkpoint)));
  restore();
}

void PointStore::restore() {
  state = {point_.update, {}, {}, {}};
  finished_ = tuned = false;
  checkpoint_.reset();
  published_rows_.reset();
  const std::optional<StoredSummary> stored = read_stored_summary(folder_);
  published_measurements_ = stored ? stored->measurements * stored->replicas : 0;
  if (stored && stored->finished) {
    reopen(*stored);
  } else {
    restore_checkpoint();
  }
  fit_state_to_replicas();
  if (!finished_) restart_incomplete_chains();
  if (!finished_ || point_.samples() || !has_released_summary(folder_)) return;
  try {
    check_released_motion();
  } catch (const DamagedFile& error) {
    remove_working_files();
    notice_(fmt::format("{}, so these results cannot be checked", error.what()));
  }
}

void PointStore::fit_state_to_replicas() {
  state.chains.resize(point_.replicas);
  state.open_bins.resize(point_.replicas * bin_width());
}

void PointStore::restore_checkpoint() {
  for (const char* name : {newest_checkpoint, previous_checkpoint}) {
    if (checkpoint_ || !fs::exists(folder_ / name)) continue;
    try {
      Checkpoint found(folder_ / name, point_.replicas, point_.shape, bin_width());
      found.verify();
      rows_.verify(found.log_bytes);
      checkpoint_ = std::move(found);
    } catch (const DamagedFile& error) {
      notice_(fmt::format("{}; repeating the steps that are lost", error.what()));
      fs::remove(folder_ / name);
    }
  }
  tuned = checkpoint_.has_value();
  if (checkpoint_) state = checkpoint_->state;
  rows_.cut_back(checkpoint_ ? checkpoint_->log_bytes : 0);
}

// Rebuilds the log and a checkpoint from a finished point's files, if it has more to do. The
// summary says "finished" until that is done, so after a kill it is simply done again.
void PointStore::reopen(const StoredSummary& stored) {
  remove_working_files();
  rows_.cut_back(0);
  tuned = true;
  state.update = stored.update;
  state.decisions = stored.decisions;
  MeasurementSchedule done = schedule();
  finished_ = stored.replicas == point_.replicas && stored.measurements == done.measurements;
  done.measurements = stored.measurements;
  state.decisions.checked_rows = done.rows();
  state.chains.assign(stored.replicas, {{done.steps(), done.rows()}});
  if (finished_) return;

  const fs::path fields = folder_ / field_name;
  const int64_t field_bytes = point_.shape.field_bytes();
  const uint64_t first_field = field_header(point_.shape, stored.replicas).size();
  if (point_.shape.state_bytes() > field_bytes || !fs::exists(fields) ||
      fs::file_size(fields) != first_field + stored.replicas * field_bytes) {
    for (ChainState& chain : state.chains) chain.field_dropped = 1;
  }
  try {
    rows_.take_back(point_, done, stored.replicas);
  } catch (const DamagedFile& error) {
    notice_(fmt::format("{}; repeating the steps that are lost", error.what()));
    state.chains.clear();
  }
  fit_state_to_replicas();
  save_checkpoint([&](int replica, int64_t offset, std::span<std::byte> bytes) {
    File(fields, File::Mode::read).read(first_field + replica * field_bytes + offset, bytes);
  });
  mark_unfinished(folder_);
}

// Release 0.1.0 did not check what `evolve` and `relax` found. Its results gain the warnings.
void PointStore::check_released_motion() {
  const MeasurementSchedule done = schedule();
  Summary summary = read_point_summary(folder_, Arrays::kept).summary;
  if (point_.shape.goal() == Goal::real_time) {
    rows_.take_back(point_, done, point_.replicas);
    const std::vector<double> first = first_rows();
    rows_.inspect(point_, done, 1, done.rows(),
                  [&](const Series& series) { check_evolution(summary, point_, first, series); });
    remove_working_files();
  } else if (state.decisions.gave_up == 0) {
    point_.saddles = fs::exists(folder_ / field_name) ? Point::Saddles::warn : Point::Saddles::keep;
    const auto field = [&] {
      std::vector<double> values(point_.lattice().values());
      NpyFile(folder_ / field_name).read(0, values);
      return values;
    };
    check_minimum(summary, point_, field, done.steps());
  }
  write_summary(std::move(summary), true);
}

// Each replica's row at step 0.
std::vector<double> PointStore::first_rows() {
  std::vector<double> values(point_.replicas * row_width());
  rows_.inspect(point_, schedule(), 0, 1, [&](const Series& rows) { rows.read(0, values); });
  return values;
}

// Chains whose last or kept fields are missing start again from step 0, and repeat the same rows.
void PointStore::restart_incomplete_chains() {
  const MeasurementSchedule schedule = this->schedule();
  const std::vector<const Observable*> all_archivers = archivers();
  std::string lacking;
  for (int replica = 0; replica < point_.replicas; ++replica) {
    ChainState& chain = state.chains[replica];
    const uint64_t rows = chain.position.rows;
    bool restart = chain.field_dropped != 0 && (point_.save_field || rows < schedule.rows());
    if (restart) lacking = field_name;
    for (const Observable* archiver : all_archivers) {
      if (archive_of(*archiver).holds(archiver->fields_kept(schedule, rows), replica)) continue;
      lacking = archiver->archive_name();
      restart = true;
    }
    if (restart) chain = {};
  }
  if (lacking.empty()) return;
  notice_(fmt::format("{} has no whole {}, so its chains are run again from their start",
                      folder_.string(), lacking));
}

std::vector<const Observable*> PointStore::archivers() const {
  std::vector<const Observable*> found;
  for (const auto& observable : point_.observables) {
    if (!observable->archive_name().empty()) found.push_back(observable.get());
  }
  return found;
}

fs::path PointStore::start_file() const {
  return point_.start.before ? start_folder() / field_name : point_.start.file;
}

uint64_t PointStore::common_rows() const {
  uint64_t rows = UINT64_MAX;
  for (const ChainState& chain : state.chains) rows = std::min(rows, chain.position.rows);
  return rows;
}

void PointStore::prepare(bool draft_series) {
  fs::create_directories(folder_);
  rows_.keeps_drafts = draft_series;
  for (const Observable* archiver : archivers()) archive_of(*archiver).prepare();
}

bool PointStore::rows_pass(uint64_t first, bool (*test)(const Point&, const Series&)) {
  bool passed = false;
  rows_.inspect(point_, schedule(), first, schedule().stored_rows(common_rows()),
                [&](const Series& rows) { passed = test(point_, rows); });
  return passed;
}

void PointStore::save_checkpoint(const FieldSource& fields) {
  const uint64_t log_bytes = rows_.sync(point_, schedule());
  for (const Observable* archiver : archivers()) archive_of(*archiver).sync();
  AtomicFile file(folder_ / newest_checkpoint);
  Checkpoint::write(file, state, log_bytes, point_.shape, fields);
  file.commit(AtomicFile::Durability::survives_power_loss, folder_ / previous_checkpoint);
  sync_folder(folder_);
  checkpoint_.emplace(folder_ / newest_checkpoint, point_.replicas, point_.shape, bin_width());
}

void PointStore::add_digests(Summary& summary, const Series& series,
                             const FieldSource& last_fields) const {
  for (const auto& observable : point_.observables) {
    const FinishedChains chains{
        series, observable->fields_kept(schedule(), common_rows()),
        std::bind_front(&FieldArchive::field, archive_of(*observable)),
        [&](int replica) { return field_in_double(point_.shape, last_fields, replica); },
        [&](const std::string& name, const std::vector<int64_t>& shape,
            std::span<const double> values) {
          save_array(folder_ / (name + ".npy"), shape, values);
        }};
    for (Result& result : observable->digest(point_, chains)) {
      remark(summary,
             "tau is null for results of whole chains; their errors are from blocks, and need two");
      summary.results.push_back(std::move(result));
    }
  }
}

Summary PointStore::write_series(const FieldSource& last_fields) {
  const MeasurementSchedule schedule = this->schedule();
  for (const Observable* archiver : archivers()) {
    archive_of(*archiver).publish(archiver->fields_kept(schedule, common_rows()));
  }
  const Goal goal = point_.shape.goal();
  const bool evolved = goal == Goal::real_time && common_rows() > 1;
  const std::vector<double> first = evolved ? first_rows() : std::vector<double>();
  Summary summary;
  rows_.publish(point_, schedule, schedule.stored_rows(common_rows()), [&](const Series& series) {
    summary = summarise(point_, series);
    if (evolved) check_evolution(summary, point_, first, series);
    if (last_fields) add_digests(summary, series, last_fields);
  });
  if (goal == Goal::minimum && last_fields && state.decisions.gave_up == 0) {
    const auto field = [&] { return field_in_double(point_.shape, last_fields, 0); };
    check_minimum(summary, point_, field, schedule.steps());
  }
  return summary;
}

void PointStore::write_summary(Summary summary, bool finished) {
  if (state.decisions.gave_up != 0 && point_.rules.residual > 0) {
    warn(summary, doubt::not_converged,
         "it has not reached a minimum within relax.tolerance; raise relax.max_steps");
  } else if (state.decisions.gave_up != 0) {
    warn(summary, doubt::not_thermalised,
         "it reached schedule.max_thermalisation before the chains had settled; raise that, or use "
         "a faster update");
  }
  if (point_.start.before && !doubts_of(read_point_summary(start_folder()).summary).empty()) {
    warn(
        summary, doubt::start,
        "the equilibrium before the quench has warnings, in start/summary.json; raise start.steps");
  }
  const MeasurementSchedule schedule = this->schedule();
  const uint64_t thermalised_rows =
      std::clamp<uint64_t>(common_rows(), 1, schedule.thermalisation_rows());
  write_point_summary(folder_, point_, state, schedule.step_of(thermalised_rows - 1), summary,
                      finished);
  published_measurements_ = summary.measurements * point_.replicas;
}

void PointStore::publish() {
  // While added replicas catch up, the files on disk hold more measurements, and are kept.
  const uint64_t measurements = schedule().measurements_in(common_rows()) * point_.replicas;
  // Each batch of a point's replicas ends here, but only the last adds rows that all of them have.
  const bool is_new = published_rows_ != common_rows();
  if (!rows_.empty() && measurements >= published_measurements_ && is_new) {
    write_summary(write_series(), false);
    published_rows_ = common_rows();
  } else {
    rows_.drop_drafts();
  }
}

void PointStore::finish(const FieldSource& fields) {
  Summary summary = write_series(fields);
  if (point_.save_field) {
    AtomicFile file(folder_ / field_name);
    file.append(field_header(point_.shape, point_.replicas));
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
  write_summary(std::move(summary), true);
  sync_folder(folder_);
  finished_ = true;
  checkpoint_.reset();
  remove_working_files();
}

void PointStore::remove_working_files() const {
  fs::remove(folder_ / previous_checkpoint);
  fs::remove(folder_ / newest_checkpoint);
  fs::remove(folder_ / (std::string(newest_checkpoint) + ".tmp"));
  rows_.remove_log();
}

}  // namespace phisweep
