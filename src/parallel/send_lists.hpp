// Which values each rank sends to which other. Sender and receiver work out their lists without
// communicating, and in the same order.
#pragma once

#include "parallel/process_grid.hpp"

namespace phisweep {

// Patches that do not overlap, to or from one rank. A Transfer gives them places in its buffer.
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

// The halo exchange that copies sites of these tiles of the whole lattice to their ghosts.
// Faces and edges go straight to each neighbour, so one round of messages fills all.
SendLists halo_lists(const ProcessGrid& grid, int rank, AnyStencil stencil,
                     std::span<const Tile> tiles);

// Whether a tile of the subdomain has sites that are ghosts on a neighbour.
bool touches_halo(const ProcessGrid& grid, const Box& subdomain, const Tile& tile, int reach);

// Boxes of the whole lattice that a rank gathers into an array. Site x goes to the index
// strides.of(x) - offset.
struct Selection {
  int rank;
  std::vector<Box> boxes;
  Strides strides;
  int64_t offset;
};

// Consecutive sites of one component.
Selection select_sites(int rank, const Lattice& lattice, int64_t first, int64_t count);
// Consecutive lines along an axis, which are gathered in the layout of packed_lines().
Selection select_lines(int rank, const Lattice& lattice, int axis, int64_t first, int64_t count);
Lines packed_lines(const Lattice& lattice, int axis, int64_t count);

// The lists that gather the selections from all subdomains. A rank may have one selection at most.
SendLists gather_lists(const ProcessGrid& grid, int rank, const std::vector<Selection>& selections);

}  // namespace phisweep
