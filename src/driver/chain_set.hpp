// The chains of some points on a back end, with the ramps and drives that move their couplings.
#pragma once

#include "phisweep/observable.hpp"
#include "storage/point_state.hpp"

namespace phisweep {

inline Action action_at(uint64_t step, const Point& point, const MeasurementSchedule& schedule) {
  const double share = point.ramp ? Ramp::share_at(step, schedule) : 0;
  return share == 0 ? point.action : between(point.action, point.ramp->last, share);
}

class ChainSet {
 public:
  // Consecutive replicas of one point. A ramp adds its work to their states.
  struct Range {
    const Point* point;
    PointState* state;
    int first_replica, replicas;

    [[nodiscard]] MeasurementSchedule schedule() const {
      return state->decisions.applied_to(point->schedule());
    }
  };

  // The chains have made `step` steps. Their fields are yet to be written.
  ChainSet(std::vector<Range> ranges, uint64_t step, const EnsembleFactory& factory);

  [[nodiscard]] const std::vector<Chain>& chains() const { return chains_; }
  [[nodiscard]] Ensemble& ensemble() const { return *ensemble_; }

  // Gives the ensemble's chains, in their order, other points of the same shape.
  void set_ranges(std::vector<Range> ranges, uint64_t step);
  // `kept_field` gives the fields that the observable has kept of that chain.
  void set_references(const Observable& observable, int chain, uint64_t first_kept,
                      uint64_t end_kept,
                      const std::function<std::vector<double>(uint64_t)>& kept_field) const;
  // For all chains, which are of one point that keeps no fields.
  void set_references(const Point& point) const;
  // For a change of the fields that no step has made.
  void forget_sums() { ramp_sums_.clear(); }

  // Whether the step after this one changes the couplings.
  [[nodiscard]] bool moves_after(uint64_t step) const {
    return is_driven() || steps_before_ramp(step) == 0;
  }
  // The most steps that one call may make from there.
  [[nodiscard]] uint64_t steps_at_once(uint64_t step) const {
    return moves_after(step) ? 1 : steps_before_ramp(step);
  }
  // The most rows that one call should take, which bounds the host's memory.
  [[nodiscard]] uint64_t rows_at_once() const {
    return ceil_div<int64_t>(2 << 20, std::ssize(chains_) * shape().sums.size());
  }
  // As Ensemble::sample if it is `measured`. Otherwise `rows` is 1, and sums may be missing.
  Samples advance(uint64_t step, int rows, uint64_t interval, bool measured);

 private:
  [[nodiscard]] const Shape& shape() const { return ranges_[0].point->shape; }
  void list_chains(uint64_t step);
  [[nodiscard]] bool is_driven() const;
  void set_tables_at(double step);
  [[nodiscard]] uint64_t steps_before_ramp(uint64_t step) const;
  void move_ramps(uint64_t step);

  std::vector<Range> ranges_;
  std::vector<Chain> chains_;
  std::vector<double> ramp_sums_;  // of the present fields, kept only while a ramp moves
  std::unique_ptr<Ensemble> ensemble_;
};

}  // namespace phisweep
