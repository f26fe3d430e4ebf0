// Replica exchange: points that differ in one coupling form a ladder, and after each row
// neighbouring rungs may swap their fields.
#pragma once

#include "observables/distribution.hpp"
#include "observables/standard.hpp"

namespace phisweep {

// H/V of a field with these sums, as the chain samples it: with its couplings rounded
// to the field's precision. Chain version 1 takes them as they were given.
inline double sampled_energy(const Point& point, const double* sums) {
  const Shape& shape = point.shape;
  if (shape.chain_version == 1 || shape.precision == Precision::float64)
    return Energies(point.action, shape.sums, sums).total();
  const Action rounded = sampled_action(point.action, shape.lattice(), shape.precision);
  if (!shape.sums.tables.any()) return Energies(rounded, shape.sums, sums).total();
  const double unit = rounded.energy_unit();
  const double table_error = static_cast<float>(1 / unit) * unit - 1;
  const double of_tables = Energies({.stiffness = 0}, shape.sums, sums).total();
  return Energies(rounded, shape.sums, sums).total() + table_error * of_tables;
}

// The logarithm of the Metropolis ratio for two points to swap the fields that have these sums.
inline double swap_log_ratio(const Point& one, const double* its_sums, const Point& other,
                             const double* other_sums) {
  const auto fall = [&](const Point& point, const double* before, const double* after) {
    const double of_energy = (sampled_energy(point, before) - sampled_energy(point, after)) *
                             static_cast<double>(point.lattice().volume) / point.action.temperature;
    return of_energy + (log_weight_of(point, after) - log_weight_of(point, before));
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
