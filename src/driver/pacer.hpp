#pragma once

#include <algorithm>

#include "phisweep/backend.hpp"

namespace phisweep {

// Finds how many steps the back end makes between looks at signals and the clock. No result depends
// on it.
class Pacer {
 public:
  [[nodiscard]] uint64_t steps() const { return steps_; }

  void took(double seconds, uint64_t steps_made) {
    if (steps_made == 0) return;
    const double fit = static_cast<double>(steps_made) * segment_seconds / seconds;
    const auto most = static_cast<double>(std::min(8 * steps_, max_steps));
    steps_ = static_cast<uint64_t>(std::clamp(fit, 1.0, most));
  }

 private:
  static constexpr double segment_seconds = 0.2;

  uint64_t steps_ = 1;
};

}  // namespace phisweep
