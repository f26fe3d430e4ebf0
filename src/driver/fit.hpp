// Whether a run fits in the memory of a back end.
#pragma once

#include "phisweep/point.hpp"

namespace phisweep {

// The memory for so many of a point's chains or, if that is more, for the start of its quench.
int64_t least_bytes(const Point& point, int chains);

[[noreturn]] void refuse_as_too_large(const Point& point, int64_t needed, const std::string& device,
                                      int64_t free);

}  // namespace phisweep
