// Replica exchange: points that differ in one coupling form a ladder, and after each row
// neighbouring rungs may swap their fields.
#pragma once

#include "observables/standard.hpp"

namespace phisweep {

// The logarithm of the ratio of weights after and before two points swap the fields with these
// sums.
inline double swap_gain(const Point& one, const double* its_sums, const Point& other,
                        const double* other_sums) {
  const auto fall = [&](const Point& point, const double* before, const double* after) {
    const SumsLayout& layout = point.shape.sums;
    return (energy(point.action, layout, before) - energy(point.action, layout, after)) *
           static_cast<double>(layout.lattice.volume) / point.action.temperature;
  };
  return fall(one, its_sums, other_sums) + fall(other, other_sums, its_sums);
}

inline double swap_probability(double gain) {
  return gain >= 0 ? 1 : (gain > -600 ? portable::exp2(gain * std::numbers::log2e) : 0);
}

// `key` is that of the lower rung's chain.
inline bool swaps(double gain, Key key, uint64_t step) {
  const PhiloxWords words = philox(counter_at(0, {step, Purpose::exchange, 0}, 0), key);
  return uniform(words[0], words[1]) < swap_probability(gain);
}

}  // namespace phisweep
