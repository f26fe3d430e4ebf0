#pragma once

#include "base/section.hpp"
#include "phisweep/point.hpp"

namespace phisweep {

// Reads `relax` or `evolve` for a point that has its action and couplings, and writes the
// `schedule` that follows from it into the run.
void read_relax(const Section& run, Point& point);
void read_evolve(const Section& run, Point& point);

}  // namespace phisweep
