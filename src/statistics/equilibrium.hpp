// Tests of whether chains have forgotten how they began.
#pragma once

#include "observables/standard.hpp"

namespace phisweep {

// Whether the second half of the rows of thermalisation is long, flat, and the same for all starts.
bool is_thermalised(const Point& point, const Series& thermalisation);

// What a series of measurements still shows of its start, or nothing.
std::string trace_of_start(const Point& point, const Series& series);

}  // namespace phisweep
