#pragma once

#include "base/section.hpp"
#include "phisweep/point.hpp"

namespace phisweep {

// Sets the point's timetable and stopping rules from the `schedule` of a run file.
void read_schedule(const Section& run, Point& point);

// Once the point has its observables.
void require_known_targets(const Point& point);

}  // namespace phisweep
