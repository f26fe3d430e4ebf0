#pragma once

#include <unordered_map>
#include <utility>

#include "base/stopwatch.hpp"
#include "driver/batch_plan.hpp"
#include "driver/stopping.hpp"
#include "phisweep/run.hpp"

namespace phisweep {

// How many single-site, single-component updates a chain makes in a step. A guess, before tuning.
inline double updates_per_step(const PointStore& store) {
  constexpr Update usual_mix{.overrelaxation = 9};
  const bool known = store.tuned || !store.point().automatic_mix;
  return static_cast<double>(store.point().lattice().values()) *
         std::max((known ? store.state.update : usual_mix).updates_per_step(), 1);
}

// Counts a run's work. The total assumes that every remaining check is passed.
class ProgressMeter {
 public:
  void add(const PointStore& store) {
    for (const ChainState& chain : store.state.chains) {
      progress.updates_done += updates_per_step(store) * static_cast<double>(chain.position.steps);
    }
    revise(store);
  }

  // Estimates a point's total again, after tuning or a check.
  void revise(const PointStore& store) {
    const auto steps =
        static_cast<double>(shortest_schedule(store.point(), store.state.decisions).steps());
    const double total = updates_per_step(store) * store.point().replicas * steps;
    progress.updates_total += total - std::exchange(totals_[&store], total);
  }

  void count(const std::vector<ReplicaRange>& batch, double steps) {
    double per_step = 0;
    for (const ReplicaRange& range : batch)
      per_step += range.replicas * updates_per_step(*range.store);
    const double updates = steps * per_step;
    progress.updates_done += updates;
    progress.updates_per_second = (counted_ += updates) / time_.seconds();
  }

  Progress progress;

 private:
  std::unordered_map<const PointStore*, double> totals_;
  double counted_ = 0;
  Stopwatch time_;
};

}  // namespace phisweep
