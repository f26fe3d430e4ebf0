// Ways in which all replicas can be stuck alike, so that they agree with each other and are wrong.
#pragma once

#include "phisweep/summary.hpp"

namespace phisweep {

// The reason for a warning. Empty if there is none.
std::string why_maybe_trapped(const Point& point, const Summary& summary);

}  // namespace phisweep
