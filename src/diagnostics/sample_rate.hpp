#pragma once

#include "phisweep/point.hpp"

namespace phisweep {

struct SampleRate {
  Update update;
  double tau_steps;         // the integrated autocorrelation time of m2
  double steps_per_second;  // of all replicas together

  [[nodiscard]] double samples_per_second() const { return steps_per_second / (2 * tau_steps); }
};

// Runs the point's measurements after `warm_steps` steps of another update, which lets a slow one
// begin in equilibrium.
SampleRate sample_rate(const Point& point, const Update& warm_up, uint64_t warm_steps,
                       const Backend& backend);

}  // namespace phisweep
