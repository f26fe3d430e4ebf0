#pragma once

#include <vector>

#include "phisweep/detail/model/lattice.hpp"

namespace phisweep {

// Divides the sites of a small periodic lattice into sets that hold no two neighbours.
std::vector<std::vector<int>> colour_periodic(const Lattice& lattice, AnyStencil stencil);

}  // namespace phisweep
