// Replica exchange: points that differ in one coupling form a ladder, and after each row
// neighbouring rungs may swap their fields.
#pragma once

#include "observables/standard.hpp"

namespace phisweep {

// The logarithm of the Metropolis ratio for two points to swap the fields that have these sums.
inline double swap_log_ratio(const Point& one, const double* its_sums, const Point& other,
                             const double* other_sums) {
  const auto fall = [&](const Point& point, const double* before, const double* after) {
    const SumsLayout& layout = point.shape.sums;
    return (Energies(point.action, layout, before).total() -
            Energies(point.action, layout, after).total()) *
           static_cast<double>(layout.lattice.volume) / point.action.temperature;
  };
  return fall(one, its_sums, other_sums) + fall(other, other_sums, its_sums);
}

inline double swap_probability(double log_ratio) {
  return log_ratio >= 0 ? 1
                        : (log_ratio > -600 ? portable::exp2(log_ratio * std::numbers::log2e) : 0);
}

// The accept test. `key` is that of the lower rung's chain.
inline bool swaps(double log_ratio, Key key, uint64_t step) {
  const PhiloxWords words = philox(counter_at(0, {step, Purpose::exchange, 0}, 0), key);
  return uniform(words[0], words[1]) < swap_probability(log_ratio);
}

}  // namespace phisweep
