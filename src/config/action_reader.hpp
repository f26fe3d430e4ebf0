#pragma once

#include "base/section.hpp"
#include "phisweep/point.hpp"

namespace phisweep {

// As the run file gives it. With `mass2_is_free` it may be left out.
Action read_action(const Section& section, const Lattice& lattice, bool mass2_is_free);

// The action of the same continuum model on a lattice of spacing 1.
Action in_lattice_units(Action action, const Point& point);

// Both throw InputError.
void require_bounded(const Section& run, const Point& point);
void require_representable(const Section& run, const Point& point);

}  // namespace phisweep
