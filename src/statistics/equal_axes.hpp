#pragma once

#include "phisweep/summary.hpp"

namespace phisweep {

// How the results of two axes differ although H treats them alike, for a warning. Empty if none do.
std::string why_axes_disagree(const Point& point, const Summary& summary);

}  // namespace phisweep
