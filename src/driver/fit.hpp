// Whether a run fits in the memory of a back end.
#pragma once

#include "phisweep/point.hpp"

namespace phisweep {

// What a back end needs for so many of a point's chains, or for the equilibrium that it starts
// from.
int64_t least_bytes(const Point& point, int chains);

[[noreturn]] void refuse_as_too_large(const Point& point, int64_t needed, const std::string& device,
                                      int64_t free);

}  // namespace phisweep
