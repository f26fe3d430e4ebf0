#pragma once

#include "phisweep/summary.hpp"

namespace phisweep {

// For a remark: the waves that replicas keep through the last half of the series, with their mean
// energies. Empty if none keeps one, or if the series does not show the waves.
std::string describe_kept_waves(const Point& point, const Series& series);

}  // namespace phisweep
