#pragma once

#include "base/section.hpp"
#include "chain/updater.hpp"

namespace phisweep {

// The equation of motion whose section a run file has, such as `relax`; null if it samples.
const Updater* equation_in(const Json& settings);

// Reads that section, or else `update`, for a point that has its model and start.
void read_updaters(const Section& run, Point& point);

}  // namespace phisweep
