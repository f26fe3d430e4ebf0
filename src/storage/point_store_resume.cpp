// How a point's store finds the state to go on from.
#include <fmt/format.h>

#include "storage/point_store.hpp"

namespace phisweep {

// The states to go back to are: the checkpoints, the finished files, step 0 with what the pilots
// and the stopping rules had decided, and nothing.
void PointStore::roll_back() {
  const std::optional<StoredSummary> stored = read_stored_summary(folder_);
  const auto has_begun = [](const ChainState& chain) { return chain.position.rows > 0; };
  if (!stored || !stored->has_finished_files() || !(finished_ || reopened_)) {
    const bool newest = fs::exists(folder_ / newest_checkpoint);
    fs::remove(folder_ / (newest ? newest_checkpoint : previous_checkpoint));
  } else if (std::ranges::any_of(state.chains, has_begun)) {
    return reopen(*stored, /*repeating=*/true);
  } else {
    remove_working_files();
    fs::remove(folder_ / summary_name);
  }
  restore();
}

void PointStore::require_field() {
  if (!finished_ || fs::exists(folder_ / field_name)) return;
  if (const std::optional<StoredSummary> stored = read_stored_summary(folder_)) reopen(*stored);
}

void PointStore::restore() {
  state = {point_.update, {}, {}, {}};
  finished_ = reopened_ = tuned = false;
  checkpoint_.reset();
  published_rows_.reset();
  const std::optional<StoredSummary> stored = read_stored_summary(folder_);
  has_finished_files_ = stored && stored->has_finished_files();
  const bool was_lowered = stored && (stored->replicas > point_.replicas ||
                                      stored->measurements > point_.schedule().measurements);
  published_measurements_ = stored && !was_lowered ? stored->measurements * stored->replicas : 0;
  if (stored && stored->finished) remove_working_files();
  if (stored && has_finished_files_ && stays_finished(*stored)) {
    if (!point_.samples() && has_released_summary(folder_)) check_released_motion();
    return;
  }

  restore_checkpoint();
  if (stored && has_finished_files_ && !checkpoint_) return reopen(*stored);
  if (!stored && !checkpoint_ && fs::exists(folder_ / series_name)) report_lost(summary_name);
  fit_state_to_replicas();
  restart_incomplete_chains();
}

void PointStore::fit_state_to_replicas() {
  state.chains.resize(point_.replicas);
  state.open_bins.resize(point_.replicas * bin_width());
}

void PointStore::restore_checkpoint() {
  for (const char* name : {newest_checkpoint, previous_checkpoint}) {
    if (checkpoint_ || !fs::exists(folder_ / name)) continue;
    try {
      // It has more replicas than the point if an extension was lowered again.
      Checkpoint found(folder_ / name, INT32_MAX, point_.shape, bin_width());
      found.verify();
      rows_.verify(found.log_bytes);
      const uint64_t end = found.state.decisions.applied_to(point_.schedule()).steps();
      const auto is_past_end = [&](const ChainState& chain) { return chain.position.steps > end; };
      if (std::ranges::none_of(found.state.chains, is_past_end)) {
        checkpoint_ = std::move(found);
        continue;
      }
      notice_(fmt::format("{} is past the point's new end; repeating the steps before that",
                          (folder_ / name).string()));
    } catch (const DamagedFile& error) {
      notice_(fmt::format("{}; repeating the steps that are lost", error.what()));
    }
    fs::remove(folder_ / name);
  }
  tuned = checkpoint_.has_value();
  if (checkpoint_) state = checkpoint_->state;
  rows_.cut_back(checkpoint_ ? checkpoint_->log_bytes : 0);
}

MeasurementSchedule PointStore::schedule_of(const StoredSummary& stored) const {
  MeasurementSchedule done = stored.decisions.applied_to(point_.schedule());
  done.measurements = stored.measurements;
  return done;
}

void PointStore::take_finished_state(const StoredSummary& stored) {
  const MeasurementSchedule done = schedule_of(stored);
  tuned = true;
  state = {stored.update, stored.decisions, {}, {}};
  state.decisions.checked_rows = done.rows();
  state.chains.assign(stored.replicas, {{done.steps(), done.rows()}});
  fit_state_to_replicas();
}

// Whether the finished files are whole, and all that is asked for. If so, what an extension has
// made since is dropped.
bool PointStore::stays_finished(const StoredSummary& stored) {
  if (stored.replicas < point_.replicas ||
      stored.measurements < stored.decisions.applied_to(point_.schedule()).measurements ||
      (stored.repeating &&
       (fs::exists(folder_ / newest_checkpoint) || fs::exists(folder_ / previous_checkpoint)))) {
    return false;
  }
  const MeasurementSchedule done = schedule_of(stored);
  const FinishedFiles files(folder_, point_, done, stored.replicas);
  const std::vector<std::string> damaged = files.damaged(stored.checksums);
  // Fields that only an extension needs may be removed to save space. Snapshots are results.
  const auto is_spare = [&](const std::string& name) {
    const bool kept = name != "snapshots.npy" && files.archiver_of(name) != nullptr;
    return (name == field_name || kept) && !fs::exists(folder_ / name);
  };
  if (!std::ranges::all_of(damaged, is_spare)) return false;
  for (const std::string& name : damaged) {
    notice_(fmt::format("{} is missing; to make it again, remove the {} beside it",
                        (folder_ / name).string(), summary_name));
  }
  if (!stored.finished) {
    remove_working_files();
    rows_.remove_drafts();
    for (const Observable* archiver : archivers())
      archive_of(*archiver).cut_back(archiver->fields_kept(done, done.rows()));
    mark_finished(folder_);
  }
  take_finished_state(stored);
  rows_.cut_back(0);
  finished_ = true;
  return true;
}

// Rebuilds the log and a checkpoint from a finished point's files, which stay as they are until it
// finishes again. The summary says "finished" until that is done, so after a kill it is done again.
void PointStore::reopen(const StoredSummary& stored, bool repeating) {
  remove_working_files();
  rows_.cut_back(0);
  take_finished_state(stored);
  finished_ = false;
  reopened_ = true;

  const MeasurementSchedule done = schedule_of(stored);
  const FinishedFiles files(folder_, point_, done, stored.replicas);
  const std::vector<std::string> standard = files.standard_names();
  bool has_fields = point_.save_field && point_.shape.state_bytes() == point_.shape.field_bytes();
  bool has_rows = !repeating;
  for (const std::string& name : files.damaged(stored.checksums)) {
    report_lost(name);
    if (name == field_name) {
      has_fields = false;
    } else if (std::ranges::count(standard, name) > 0) {
      has_rows = false;
    }
  }
  for (ChainState& chain : state.chains)
    chain.field_dropped = static_cast<uint64_t>(!has_fields && chain.position.rows > 0);
  if (has_rows) {
    rows_.take_back(point_, done, stored.replicas);
  } else {
    restart_all_chains();
  }
  restart_incomplete_chains();
  const uint64_t first_field = field_header(point_.shape, stored.replicas).size();
  save_checkpoint([&](int replica, int64_t offset, std::span<std::byte> bytes) {
    File(folder_ / field_name, File::Mode::read)
        .read(first_field + replica * point_.shape.field_bytes() + offset, bytes);
  });
  mark_unfinished(folder_, stored.checksums.empty() ? files.checksums() : stored.checksums,
                  repeating);
}

void PointStore::restart_chain(int replica) {
  state.chains[replica] = {};
  for (auto& [name, sums] : state.archived) sums[replica] = 0;
}

void PointStore::restart_all_chains() {
  for (int replica = 0; replica < point_.replicas; ++replica) restart_chain(replica);
  // The path of a descent depends on its checks, so it must make them again.
  if (point_.rules.residual > 0) state.decisions = {};
}

// Chains whose last or kept fields are lost start again from step 0, and repeat the same rows.
void PointStore::restart_incomplete_chains() {
  const MeasurementSchedule schedule = this->schedule();
  std::string lacking;
  std::vector<int> lost;
  for (int replica = 0; replica < point_.replicas; ++replica) {
    const ChainState& chain = state.chains[replica];
    if (chain.field_dropped == 0 || (!point_.save_field && chain.position.rows == schedule.rows()))
      continue;
    lacking = field_name;
    lost.push_back(replica);
  }
  for (const Observable* archiver : archivers()) {
    // Checkpoints of release 0.1.0 have no checksums for them.
    const auto [entry, unknown] = state.archived.try_emplace(archiver->archive_name());
    auto& [name, sums] = *entry;
    sums.resize(point_.replicas);
    const FieldArchive archive = archive_of(*archiver);
    for (int replica = 0; replica < point_.replicas; ++replica) {
      const uint64_t kept = archiver->fields_kept(schedule, state.chains[replica].position.rows);
      const std::optional<uint64_t> found = archive.checksum_of(kept, replica);
      if (found && unknown) sums[replica] = *found;
      if (found == sums[replica]) continue;
      lacking = name;
      lost.push_back(replica);
    }
  }
  if (lost.empty()) return;
  for (const int replica : lost) restart_chain(replica);
  if (point_.rung.count > 1 || point_.rules.residual > 0) restart_all_chains();
  notice_(fmt::format("{} has no whole {}, so its chains are run again from their start",
                      folder_.string(), lacking));
}

}  // namespace phisweep
