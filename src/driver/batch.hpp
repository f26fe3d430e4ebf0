// Chains that advance together on a back end. They have the same shape, schedule and position.
#pragma once

#include "base/job_queue.hpp"
#include "driver/recorder.hpp"

namespace phisweep {

// Gives a chain of an ensemble the state that a replica has at step 0.
void start_chain(const PointStore& store, int replica, Ensemble& ensemble, int chain);

class Batch {
 public:
  // Starts the chains, or restores them from their checkpoints.
  Batch(std::vector<ReplicaRange> ranges, const EnsembleFactory& factory, int threads);

  [[nodiscard]] const std::vector<ReplicaRange>& ranges() const { return ranges_; }
  // Whether a point must wait here, at a check or at its end, and whether any must.
  [[nodiscard]] bool must_pause(const PointStore& store) const;
  [[nodiscard]] bool at_pause() const { return position_.rows == pause_; }

  // Makes at most `steps` steps, and returns the number made. Their rows may be stored in the
  // background while the next calls run.
  uint64_t advance(uint64_t steps);
  // Waits for that, so that the stores' states match the fields.
  void wait_for_rows() { recording_.wait(); }
  // Drops the ranges that must pause, so that the others can go on.
  void drop_paused_ranges();
  // For a descent that seems to have converged: moves it to a field of less energy, if one is near,
  // and returns whether it did.
  bool move_downhill(const ReplicaRange& range);
  // Checks that the fields are finite, then calls work(store, its fields) in parallel.
  void for_each_store(const std::function<void(PointStore&, const FieldSource&)>& work);

 private:
  [[nodiscard]] const Shape& shape() const { return ranges_[0].point().shape; }
  // Stopping rules never move a row to another step, so this serves for all ranges.
  [[nodiscard]] const MeasurementSchedule& schedule() const {
    return ranges_[0].point().schedule();
  }
  [[nodiscard]] bool has_ladder() const { return !last_sums_.empty(); }
  [[nodiscard]] Ensemble& ensemble() const { return set_.ensemble(); }
  std::vector<double> measure_now() { return ensemble().sample(position_.steps, 1, 0).sums; }
  void find_pause();
  void set_references(std::optional<uint64_t> rows_at_last_call = {});
  [[nodiscard]] Segment next_segment(uint64_t steps) const;
  void end_at_fields(Segment& segment) const;
  void exchange_replicas();
  [[nodiscard]] double swap_log_ratio_of(size_t range, int index, const double* sums) const;
  void record(const Segment& segment, const Samples& samples, int threads);
  [[nodiscard]] FieldSource fields_of(const ReplicaRange& range) const;

  std::vector<ReplicaRange> ranges_;
  int threads_;
  Position position_;
  ChainSet set_;
  uint64_t pause_ = 0;             // the number of rows at which the first range must pause
  bool unmeasured_ = false;        // whether the fields have changed since they were measured
  std::vector<double> last_sums_;  // of the last row, kept only for replica exchange
  std::vector<std::vector<double>> row_buffers_;  // of each range
  JobQueue recording_;                            // last, since its jobs use the other members
};

}  // namespace phisweep
