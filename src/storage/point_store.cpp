#include "storage/point_store.hpp"

#include <fmt/format.h>

#include "base/file_checksum.hpp"
#include "base/npy.hpp"
#include "chain/weight.hpp"
#include "observables/series_row.hpp"
#include "statistics/motion_checks.hpp"
#include "statistics/warnings.hpp"

namespace phisweep {
namespace {

constexpr const char* tuned_mass2_name = "tuned_mass2.npy";
constexpr const char* weight_name = "weight.npy";

// For what a pilot has found.
void save_with_checksum(const fs::path& path, const std::vector<int64_t>& shape,
                        std::span<const double> values) {
  fs::create_directories(path.parent_path());
  fs::remove(checksum_path(path));
  save_array(path, shape, values);
  write_checksum_beside(path, File(path, File::Mode::read));
}

}  // namespace

PointStore::PointStore(const Point& point, fs::path folder,
                       std::function<void(const std::string&)> notice)
    : point_(point), folder_(std::move(folder)), notice_(std::move(notice)), rows_(folder_, point) {
  mend_tuned_mass2();
  read_tuned_mass2();
  read_weight();
  restore();
}

// If it is lost, the pilot finds the same one again once a chain needs it.
void PointStore::read_weight() {
  const fs::path path = folder_ / weight_name;
  if (!point_.multicanonical || !fs::exists(path)) return;
  if (!matches_checksum_beside(path, File(path, File::Mode::read))) return report_lost(weight_name);
  const NpyFile file(path);
  std::vector<double> slopes(file.shape()[0]);
  for (int64_t knot = 0; knot < std::ssize(slopes); ++knot)
    file.read(3 * knot + 2, {&slopes[knot], 1});
  Multicanonical& own = *point_.multicanonical;
  own.weight = std::make_shared<const Weight>(own.from, own.to, std::move(slopes));
}

void PointStore::set_weight(const Weight& weight) {
  save_with_checksum(folder_ / weight_name, {std::ssize(weight.slopes()), 3}, weight.table());
  read_weight();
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
  save_with_checksum(folder_ / tuned_mass2_name, {1}, {&mass2, 1});
  point_.action.mass2 = mass2;
}

// The summary has the value too. Before there is one, the pilot finds it again.
void PointStore::mend_tuned_mass2() {
  if (point_.particles == 0 && !point_.start.before) return;
  const fs::path path = folder_ / tuned_mass2_name;
  if (fs::exists(path) && matches_checksum_beside(path, File(path, File::Mode::read))) return;
  const std::optional<StoredSummary> stored = read_stored_summary(folder_);
  const std::optional<double> known = stored ? stored->tuned_mass2 : std::nullopt;
  if (known || fs::exists(path)) report_lost(tuned_mass2_name);
  fs::remove(path);
  if (known) set_tuned_mass2(*known);
}

void PointStore::report_lost(const std::string& name) const {
  notice_(fmt::format("{}, so it is made again", DamagedFile::lost(folder_ / name).what()));
}

void PointStore::keep_field(const Observable& archiver, uint64_t number, int replica,
                            const FieldSource& fields) {
  uint64_t& sum = state.archived.at(archiver.archive_name())[replica];
  sum = archive_of(archiver).write(number, replica, fields, sum);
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

void PointStore::add_digests(Summary& summary, const Series& series,
                             const FieldSource& last_fields) {
  for (const auto& observable : point_.observables) {
    const FinishedChains chains{
        series,
        observable->fields_kept(schedule(), common_rows()),
        std::bind_front(&FieldArchive::field, archive_of(*observable)),
        [&](int replica) { return field_in_double(point_.shape, last_fields, replica); },
        [&](const std::string& name, const std::vector<int64_t>& shape,
            std::span<const double> values) {
          save_array(folder_ / (name + ".npy"), shape, values);
          digest_names_.insert(name + ".npy");
        },
        [&](const std::string& name, const std::vector<std::string>& fields,
            std::span<const double> values) {
          save_records(folder_ / (name + ".npy"), fields, values);
          digest_names_.insert(name + ".npy");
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

void PointStore::write_summary(Summary summary, bool finished, const Checksums& checksums) {
  if (state.decisions.gave_up != 0 && point_.rules.residual > 0) {
    warn(summary, doubt::not_converged,
         "it has not reached a minimum within relax.tolerance; raise relax.max_steps");
  } else if (state.decisions.gave_up != 0) {
    warn(summary, warning_of_cap());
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
                      finished, checksums);
  published_measurements_ = summary.measurements * point_.replicas;
}

void PointStore::publish() {
  // While added replicas catch up, the files on disk hold more measurements, and are kept.
  // So are finished ones, which the point goes back to if an extension is lowered again.
  const uint64_t measurements = schedule().measurements_in(common_rows()) * point_.replicas;
  // Each batch of a point's replicas ends here, but only the last adds rows that all of them have.
  const bool is_new = published_rows_ != common_rows();
  if (!has_finished_files_ && !rows_.empty() && measurements >= published_measurements_ && is_new) {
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
  const FinishedFiles files(folder_, point_, schedule(), point_.replicas);
  Checksums checksums;
  // Archives may be too large to read once more.
  for (const Observable* archiver : archivers()) {
    const std::string name = archiver->archive_name();
    const FieldArchive archive = archive_of(*archiver);
    archive.cut_back(archiver->fields_kept(schedule(), common_rows()));
    checksums[name] = checksum_text(archive.joined(state.archived.at(name)));
  }
  for (const std::string& name : files.standard_names()) {
    if (!checksums.contains(name)) checksums[name] = files.checksum(name);
  }
  for (const std::string& name : digest_names_) checksums[name] = files.checksum(name);
  // The summary marks the point as finished, so all else must be on disk before it.
  sync_folder(folder_);
  write_summary(std::move(summary), true, checksums);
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
  for (const Observable* archiver : archivers()) archive_of(*archiver).drop_copy();
}

}  // namespace phisweep
