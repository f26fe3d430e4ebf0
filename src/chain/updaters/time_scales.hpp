// The frequencies of an evolution, which choose its time step and its rows. They are estimated from
// the run file alone; statistics/motion_checks.hpp judges the outcome.
#pragma once

#include "phisweep/point.hpp"

namespace phisweep {

// A time step that resolves the lattice's waves, the quartic term, the tables and any drive.
double accurate_step(const Point& point);

// A bound on the frequencies of waves along x.
double frequency_bound_along_x(const Point& point);

// The least and the greatest kinetic(K) of waves along x.
std::array<double, 2> kinetic_range_along_x(Action action);

}  // namespace phisweep
