// Which waves cost least, and which axes H cannot tell apart. All of it is IEEE arithmetic, since
// it decides how chains begin. A wave is given by its mode numbers, as in AxisModes.
#pragma once

#include "phisweep/detail/model/action.hpp"

namespace phisweep {

// Whether the dispersion is least at some k != 0, on a large enough lattice.
bool favours_modulation(const Action& action, int dimensions);

// For each axis, the first one with the same side, boundary and stiffness.
Coordinates first_equal_axes(const Action& action, const Lattice& lattice);

// The same wave, with each axis's number passed on `times` times to the next equal axis.
Coordinates turned(Coordinates waves, int times, const Coordinates& first_equal);

double kinetic_of_mode(const Action& action, const Lattice& lattice, const Coordinates& waves);

// Whether the wave has k = 0 or pi along every axis, so that it only changes sign.
bool only_alternates(const Lattice& lattice, const Coordinates& waves);

// The softest wave other than the uniform one, then a few that may compete with it for the order.
// No symmetry takes one of them to another.
std::vector<Coordinates> competing_waves(const Action& action, const Lattice& lattice);

}  // namespace phisweep
