// Tests of whether chains have forgotten how they began.
#pragma once

#include "phisweep/summary.hpp"

namespace phisweep {

// Whether the second half of thermalisation is many autocorrelation times long, does not drift, and
// is the same for hot, cold and modulated starts.
bool is_thermalised(const Point& point, const Series& thermalisation);

// How a series of measurements still depends on its start, for a warning. Empty if it does not.
std::string why_not_thermalised(const Point& point, const Series& series);

}  // namespace phisweep
