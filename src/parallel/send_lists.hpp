// Which values go from which rank to which. Both ends work out their lists alone, in the same
// order.
#pragma once

#include "parallel/process_grid.hpp"

namespace phisweep {

// Patches that do not overlap, to or from one rank. Their places in the buffer are still open.
struct Route {
  int peer;
  std::vector<Patch> patches;
};

// One rank's lists for one of its arrays.
struct SendList {
  Strides strides;
  std::vector<Route> routes;
};

struct SendLists {
  SendList out, in;
};

// From the sites that these tiles of the whole lattice hold, to the ghosts that stand for them.
// Faces and edges go straight to each neighbour, so one round of messages fills all.
SendLists halo_lists(const ProcessGrid& grid, int rank, AnyStencil stencil,
                     std::span<const Tile> tiles);

// Whether a tile of the subdomain has sites that are another's ghosts.
bool touches_halo(const ProcessGrid& grid, const Box& subdomain, const Tile& tile, int reach);

// Boxes of the whole lattice that a rank wants in an array, where site x is at strides.of(x) -
// offset.
struct Selection {
  int rank;
  std::vector<Box> boxes;
  Strides strides;
  int64_t offset;
};

// Consecutive sites of one component.
Selection select_sites(int rank, const Lattice& lattice, int64_t first, int64_t count);
// Consecutive lines along an axis, to lie as packed_lines() says.
Selection select_lines(int rank, const Lattice& lattice, int axis, int64_t first, int64_t count);
Lines packed_lines(const Lattice& lattice, int axis, int64_t count);

// From the subdomains to the ranks that selection, each at most once.
SendLists gather_lists(const ProcessGrid& grid, int rank, const std::vector<Selection>& selections);

}  // namespace phisweep
