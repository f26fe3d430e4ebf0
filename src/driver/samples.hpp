// What stands between a back end's measurement of a chain and the observables.
#pragma once

#include <fmt/format.h>

#include "phisweep/observable.hpp"
#include "storage/field_source.hpp"

namespace phisweep {

inline void require_finite(const double* sums, const Point& point, int replica, uint64_t step) {
  if (std::isfinite(sums[SumsLayout::phi4])) return;
  throw std::runtime_error(fmt::format(
      "the field of replica {} of {} is no longer finite at step {}; {}", replica, point.id, step,
      point.motion.dt == 0 ? "rescale the action"
                           : (point.samples() ? "lower dynamics.dt" : "lower evolve.dt")));
}

// As many threads as may each hold a whole field on the host.
inline int threads_for_fields(const Lattice& lattice, int threads) {
  return static_cast<int>(std::clamp<int64_t>((1 << 27) / lattice.values(), 1, threads));
}

// Lets the sample reach the replica's field. `whole_state` holds what its spans point to.
inline void attach_field(const Point& point, const FieldSource& fields, int replica, Sample& sample,
                         std::vector<double>& whole_state) {
  sample.read_values = [&point, &fields, replica](int64_t first, std::span<double> values) {
    read_in_double(point.shape.precision, fields, replica, first, values);
  };
  const auto needs_whole = [](const ObservablePointer& observable) {
    return observable->reads_field() && observable->needs_whole_field();
  };
  if (std::ranges::none_of(point.observables, needs_whole)) return;
  const int64_t count = point.lattice().values();
  const bool with_velocity = point.shape.goal() == Goal::real_time && point.shape.has_velocity();
  whole_state.resize(with_velocity ? 2 * count : count);
  const std::span field = std::span(whole_state).first(count);
  const std::span velocity = std::span(whole_state).subspan(count);
  sample.read_values(0, field);
  sample.read_values(count, velocity);
  sample.field = field;
  sample.velocity = velocity;
}

}  // namespace phisweep
