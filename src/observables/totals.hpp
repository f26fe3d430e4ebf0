// Observables that a point has without asking for them.
#pragma once

#include "phisweep/observable.hpp"

namespace phisweep {

// With `particles`, `relax` or `evolve`: totals over the lattice. Null for any other point.
ObservablePointer totals_for(const Point& point);

}  // namespace phisweep
