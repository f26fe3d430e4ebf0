#pragma once

#include <optional>
#include <set>

#include "phisweep/observable.hpp"
#include "storage/checkpoint.hpp"
#include "storage/field_archive.hpp"
#include "storage/finished_files.hpp"
#include "storage/row_store.hpp"

namespace phisweep {

// One point's folder. While the point runs, its data is the row log and the checkpoint, and the
// other files are made from them. Once it has finished, those other files are all there is.
class PointStore {
 public:
  // Resumes from the newest undamaged checkpoint, and reports damaged files to `notice`. A finished
  // point is reopened if it now has more replicas or measurements, or has lost a file.
  PointStore(const Point& point, fs::path folder, std::function<void(const std::string&)> notice);

  [[nodiscard]] const Point& point() const { return point_; }
  [[nodiscard]] bool finished() const { return finished_; }
  // The point's schedule, shortened by what the stopping rules have decided.
  [[nodiscard]] MeasurementSchedule schedule() const {
    return state.decisions.applied_to(point_.schedule());
  }
  // The rows that every replica has taken.
  [[nodiscard]] uint64_t common_rows() const;
  [[nodiscard]] int64_t row_width() const { return rows_.width(); }
  // The length of a chain's open bin; 0 without bins.
  [[nodiscard]] int64_t bin_width() const { return point_.schedule().bin > 1 ? row_width() : 0; }

  PointState state;
  bool tuned = false;  // whether the pilots have chosen state.update

  void append(const RowRange& range, std::span<const double> values) {
    rows_.append(point_, schedule(), range, values);
  }
  void read_saved_field(int replica, int64_t offset, std::span<std::byte> bytes) const {
    checkpoint_->read_field(replica, offset, bytes);
  }
  // Different threads may keep the fields of different replicas.
  void keep_field(const Observable& archiver, uint64_t number, int replica,
                  const FieldSource& fields);
  [[nodiscard]] FieldArchive archive_of(const Observable& archiver) const {
    return {folder_ / archiver.archive_name(), point_};
  }
  // Where the equilibrium that a quench starts from is stored, as a point of its own.
  [[nodiscard]] fs::path start_folder() const { return start_folder_in(folder_); }
  // The file that holds the starting field. Empty if the start needs none.
  [[nodiscard]] fs::path start_file() const;

  // Stores the mass2 that the pilot found for the point's particles, and makes it the point's.
  void set_tuned_mass2(double mass2);
  [[nodiscard]] bool lacks_tuned_mass2() const;
  // The same for an evolution that is about to begin, with the mass2 that its start has tuned.
  void take_mass2_of_start();

  // Stores the W that the pilot found for a multicanonical point, and makes it the point's.
  void set_weight(const Weight& weight);
  [[nodiscard]] bool lacks_weight() const {
    return point_.multicanonical && !point_.multicanonical->weight;
  }

  // Makes the folder ready for rows and kept fields. With `draft_series`, the series files are
  // written as the rows come, and stay open until publish() or finish().
  void prepare(bool draft_series);
  // Goes back to the checkpoint before the newest state, or to the start.
  void roll_back();
  // Reopens a finished point whose field.npy was removed.
  void require_field();

  // Applies a test to the stored rows, from `first` on, that all replicas have.
  [[nodiscard]] bool rows_pass(uint64_t first, bool (*test)(const Point&, const Series&));

  void save_checkpoint(const FieldSource& fields);
  // Brings the series and the point's summary up to date.
  void publish();
  // The same, with the fields, for a point whose chains are all at their end.
  void finish(const FieldSource& fields);

 private:
  void read_tuned_mass2();
  void read_weight();
  void restore();
  void restore_checkpoint();
  [[nodiscard]] MeasurementSchedule schedule_of(const StoredSummary& stored) const;
  void take_finished_state(const StoredSummary& stored);
  bool stays_finished(const StoredSummary& stored);
  void reopen(const StoredSummary& stored, bool repeating = false);
  void check_released_motion();
  [[nodiscard]] std::vector<double> first_rows();
  void restart_incomplete_chains();
  void restart_chain(int replica);
  void restart_all_chains();
  void mend_tuned_mass2();
  void report_lost(const std::string& name) const;
  void fit_state_to_replicas();
  [[nodiscard]] std::vector<const Observable*> archivers() const { return archivers_of(point_); }
  // `last_fields` is given only if the point has finished.
  Summary write_series(const FieldSource& last_fields = {});
  void add_digests(Summary& summary, const Series& series, const FieldSource& last_fields);
  void write_summary(Summary summary, bool finished, const Checksums& checksums = {});
  void remove_working_files() const;

  Point point_;
  fs::path folder_;
  std::function<void(const std::string&)> notice_;
  RowStore rows_;
  std::optional<Checkpoint> checkpoint_;
  bool finished_ = false;
  bool has_finished_files_ = false;     // also while it is extended, or made again
  bool reopened_ = false;               // whether the state comes from those, not from a checkpoint
  std::set<std::string> digest_names_;  // of the files that its observables saved at the end
  uint64_t published_measurements_ = 0;     // over all replicas
  std::optional<uint64_t> published_rows_;  // that all replicas had, if this process has published
};

}  // namespace phisweep
