// Chains that advance together: of one shape and timetable, and at the same position.
#pragma once

#include <future>

#include "driver/recorder.hpp"

namespace phisweep {

class Batch {
 public:
  // Starts the chains, or restores them from their checkpoints.
  Batch(std::vector<ReplicaRange> members, const EnsembleFactory& factory, int threads);

  [[nodiscard]] const std::vector<ReplicaRange>& members() const { return members_; }
  // Whether a member must wait here, and whether any must.
  [[nodiscard]] bool stops(const ReplicaRange& member) const;
  [[nodiscard]] bool at_stop() const { return position_.rows == stop_; }

  // Makes at most `steps` steps, and returns the number made. Their rows are stored while the next
  // call runs.
  uint64_t advance(uint64_t steps);
  // Waits until the stores have all rows, and their states match the fields.
  void settle();
  // Rows vouch for their fields. Between rows, this must do so before a field is saved.
  void require_finite_fields();
  // Lets the others go on past a stop.
  void drop_stopped_members();

  // All fields of a member's point: its own from the back end, others from the checkpoint.
  [[nodiscard]] FieldSource fields_of(size_t member) const;

 private:
  [[nodiscard]] const Point& first_point() const { return members_[0].store->point(); }
  // Stopping rules move no row, so this has the steps of all members' rows.
  [[nodiscard]] const MeasurementSchedule& schedule() const { return first_point().schedule(); }
  void list_chains();
  void start(const ReplicaRange& member, int first_chain);
  [[nodiscard]] Segment next_segment(uint64_t steps) const;
  // Ends the segment at the first row whose fields the host needs, and says whether there is one.
  bool end_at_fields(Segment& segment) const;
  // Whether couplings change with the time. A step then takes the tables of its middle.
  [[nodiscard]] bool is_driven() const;
  void set_tables_at(double step);
  void exchange_replicas();
  // With the next rung up, or for the top rung with the one below. `row` holds all chains' sums.
  [[nodiscard]] double swap_gain_of(size_t member, int offset, const double* row) const;
  void store(const Segment& segment, const Samples& samples, int threads) const;

  std::vector<ReplicaRange> members_;
  int threads_;
  std::vector<int> first_chain_;  // of each member, and one past the last
  std::vector<Chain> chains_;
  Position position_;
  uint64_t stop_ = 0;
  bool unmeasured_ = false;       // since the last step
  std::vector<double> last_row_;  // of sums, kept only where there is a ladder
  std::unique_ptr<Ensemble> ensemble_;
  std::future<void> storing_;
};

}  // namespace phisweep
