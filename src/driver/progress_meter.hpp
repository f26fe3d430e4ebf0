#pragma once

#include <unordered_map>
#include <utility>

#include "base/stopwatch.hpp"
#include "driver/stopping.hpp"
#include "phisweep/run.hpp"

namespace phisweep {

// Updates of one component of one site that a chain makes in a step.
inline double updates_per_step(const PointStore& store) {
  constexpr Update usual_mix{.overrelaxation = 9};
  const bool known = store.tuned || !store.point().automatic_mix;
  return static_cast<double>(store.point().lattice().values()) *
         std::max((known ? store.state.update : usual_mix).updates_per_step(), 1);
}

// Counts a run's work. What is left is the least that the stopping rules allow.
class ProgressMeter {
 public:
  void add(const PointStore& store) {
    for (const ChainState& chain : store.state.chains) {
      progress.updates_done += updates_per_step(store) * static_cast<double>(chain.position.steps);
    }
    revise(store);
  }

  // After tuning, or a decision.
  void revise(const PointStore& store) {
    const auto steps =
        static_cast<double>(shortest_schedule(store.point(), store.state.decisions).steps());
    const double total = updates_per_step(store) * store.point().replicas * steps;
    progress.updates_total += total - std::exchange(totals_[&store], total);
  }

  void count(double updates) {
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
