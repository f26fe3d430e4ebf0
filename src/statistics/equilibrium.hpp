// Tests of whether chains have forgotten how they began.
#pragma once

#include "phisweep/summary.hpp"

namespace phisweep {

// The columns that relax slowest, and that neither vanish by symmetry nor flip with the field.
inline constexpr std::array slow_columns{"m2", "energy", "phi2"};

// Whether the second half of the rows of thermalisation is long, flat, and the same for all starts.
bool is_thermalised(const Point& point, const Series& thermalisation);

// What a series of measurements still shows of its start, or nothing.
std::string trace_of_start(const Point& point, const Series& series);

}  // namespace phisweep
