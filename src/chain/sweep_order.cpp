#include "phisweep/detail/chain/sweep_order.hpp"

#include <algorithm>
#include <numeric>

namespace phisweep {
namespace {

using Cuts = std::array<AxisCut, max_dimensions>;

Cuts cuts_of(const Lattice& lattice, AnyStencil stencil, Precision precision) {
  const auto cut = [&](int axis) { return AxisCut(lattice, stencil, precision, axis); };
  return {cut(0), cut(1), cut(2), cut(3)};
}

// Tiles that share a face must differ, and with a wide stencil those that share an edge too. Giving
// each axis its own label, to be combined by exclusive or, does both.
int phase_of(const Coordinates& piece, const Cuts& cuts, bool wide) {
  int parity = 0;
  int thirds = 0;
  for (int axis = 0; axis < max_dimensions; ++axis) {
    if (cuts[axis].pieces() == 3) {
      thirds = 3 * thirds + piece[axis];
    } else if (piece[axis] % 2 == 1) {
      parity ^= wide ? axis + 1 : 1;
    }
  }
  return 8 * thirds + parity;
}

// A modulus for the colouring of tiles that also holds across the boundary, or 0. It must divide
// every side, and exceed the largest difference of colour_sum() between neighbours.
int periodic_modulus(const Lattice& lattice) {
  constexpr std::array<int, max_dimensions> least{3, 7, 7, 9};
  constexpr int most = 32;
  int common = 0;
  for (const int side : lattice.sides()) common = std::gcd(common, side);
  if (common % 8 == 0 && lattice.dimensions < 4) return 8;
  for (int modulus = least[lattice.dimensions - 1]; modulus <= most; ++modulus) {
    if (common % modulus == 0) return modulus;
  }
  return 0;
}

// The lowest colour that no neighbour has yet. On even sides and a narrow stencil it is red-black.
int first_free_colour(const Lattice& lattice, AnyStencil stencil, const std::vector<int>& colour,
                      int site) {
  const auto hop = lattice.hops_from(lattice.coordinates(site));
  uint64_t taken = 0;
  const auto avoid = [&](int64_t offset) {
    if (offset < 0) taken |= uint64_t{1} << colour[site + offset];
  };
  for (int axis = 0; axis < lattice.dimensions; ++axis) {
    for (const int sign : {-1, 1}) {
      avoid(hop(axis, sign));
      if (!stencil.wide) continue;
      avoid(hop(axis, 2 * sign));
      for (int other = 0; other < axis; ++other) {
        avoid(hop(axis, sign) + hop(other, 1));
        avoid(hop(axis, sign) + hop(other, -1));
      }
    }
  }
  return std::countr_one(taken);
}

// Divides the sites of a small periodic lattice into sets that hold no two neighbours.
std::vector<std::vector<int>> colour_periodic(const Lattice& lattice, AnyStencil stencil) {
  const int modulus = stencil.wide ? periodic_modulus(lattice) : 0;
  std::vector<int> colour(lattice.volume);
  std::vector<std::vector<int>> sets;
  for (int site = 0; site < lattice.volume; ++site) {
    colour[site] = modulus > 0 ? colour_sum(lattice.coordinates(site)) % modulus
                               : first_free_colour(lattice, stencil, colour, site);
    if (colour[site] >= static_cast<int>(sets.size())) sets.resize(colour[site] + 1);
    sets[colour[site]].push_back(site);
  }
  return sets;
}

// On a side of 2 the neighbour at distance 2 is the site itself, and has weight 0. Another site is
// read in its place.
int hop_length(const Lattice& lattice, int axis, int distance) {
  return lattice.side[axis] == 2 ? std::clamp(distance, -1, 1) : distance;
}

Slot slot_of(const Lattice& lattice, int site) {
  Slot slot{static_cast<uint32_t>(site)};
  const Coordinates x = lattice.coordinates(site);
  for (int axis = 0; axis < lattice.dimensions; ++axis) {
    for (const int distance : {-2, -1, 1, 2}) {
      const int reached = x[axis] + hop_length(lattice, axis, distance);
      if (lattice.wrap(axis, reached) != reached) {
        slot.bits |= Slot::crossing(axis, distance);
      }
    }
  }
  return slot;
}

// Orders sites so that consecutive ones lie in different banks of shared memory.
void spread_over_banks(std::vector<int>& sites) {
  constexpr int banks = 32;
  std::array<int, banks> seen{};
  std::vector<std::pair<int, int>> ranked;
  ranked.reserve(sites.size());
  for (const int site : sites) ranked.emplace_back(seen[site % banks]++, site);
  std::sort(ranked.begin(), ranked.end());
  for (size_t place = 0; place < sites.size(); ++place) sites[place] = ranked[place].second;
}

}  // namespace

AxisCut::AxisCut(const Lattice& lattice, AnyStencil stencil, Precision precision, int axis)
    : side_(lattice.side[axis]) {
  if (axis >= lattice.dimensions || SweepOrder::is_whole(lattice, precision)) return;
  if (side_ == 3 && stencil.wide) {
    pieces_ = 3;  // Each site is a neighbour of both others.
    return;
  }
  const int largest = largest_tile(stencil, bytes_of(precision))[axis];
  pieces_ = 2 * ceil_div(side_, 2 * largest);
  // Along x, whole cells waste no lanes, and whole chunks are copied faster.
  if (axis == 0) grain_ = std::gcd(side_, colours_of(stencil));
  while (grain_ > 1 && side_ / grain_ < pieces_) grain_ /= 2;
}

SweepOrder::SweepOrder(const Lattice& lattice, AnyStencil stencil, Precision precision) {
  if (is_whole(lattice, precision)) {
    deal_into_rounds(lattice, stencil, precision);
  } else {
    cut_into_tiles(lattice, stencil, precision);
  }
  for (size_t number = 0; number < tiles_.size(); ++number)
    tiles_[number].number = static_cast<int>(number);
  largest_extent_ = largest_extent_of(tiles_);
}

int64_t SweepOrder::tile_count(const Lattice& lattice, AnyStencil stencil, Precision precision) {
  int64_t count = 1;
  for (const AxisCut& cut : cuts_of(lattice, stencil, precision)) count *= cut.pieces();
  return count;
}

void SweepOrder::cut_into_tiles(const Lattice& lattice, AnyStencil stencil, Precision precision) {
  const Cuts cuts = cuts_of(lattice, stencil, precision);
  const Lattice grid({cuts[0].pieces(), cuts[1].pieces(), cuts[2].pieces(), cuts[3].pieces()}, 1);
  std::vector<std::vector<Tile>> by_phase;
  for (int64_t number = 0; number < grid.volume; ++number) {
    const Coordinates piece = grid.coordinates(number);
    Tile tile{};
    for (int axis = 0; axis < max_dimensions; ++axis) {
      tile.origin[axis] = cuts[axis].boundary(piece[axis]);
      tile.extent[axis] = cuts[axis].boundary(piece[axis] + 1) - tile.origin[axis];
    }
    const auto phase = static_cast<size_t>(phase_of(piece, cuts, stencil.wide));
    by_phase.resize(std::max(by_phase.size(), phase + 1));
    by_phase[phase].push_back(tile);
  }
  phase_start_ = {0};
  for (const std::vector<Tile>& phase : by_phase) {
    if (phase.empty()) continue;
    tiles_.insert(tiles_.end(), phase.begin(), phase.end());
    phase_start_.push_back(static_cast<int>(tiles_.size()));
  }
}

void SweepOrder::deal_into_rounds(const Lattice& lattice, AnyStencil stencil, Precision precision) {
  tiles_ = {Tile{{}, lattice.side}};
  phase_start_ = {0, 1};
  std::vector<std::vector<int>> colours = colour_periodic(lattice, stencil);

  // A cell gets about eight sites, to share the cost of seeding its stream, unless that would leave
  // a warp idle or need more cells than a block can hold.
  int largest = 0;
  for (const auto& sites : colours) largest = std::max(largest, static_cast<int>(sites.size()));
  const int wanted =
      std::min(static_cast<int>(int64_t{8} * largest / lattice.volume), largest / 32);
  const int needed = ceil_div(largest, max_cells * 4 / bytes_of(precision));
  rounds_.cells = ceil_div(largest, std::max(wanted, needed));

  for (std::vector<int>& sites : colours) {
    // On 8^3 no order avoids bank conflicts, and PeriodicCube needs the natural one.
    if (lattice.sides() != std::vector{8, 8, 8}) spread_over_banks(sites);
    for (int first = 0; first < std::ssize(sites); first += rounds_.cells, ++rounds_.count) {
      const int end = std::min(first + rounds_.cells, static_cast<int>(sites.size()));
      for (int place = first; place < end; ++place)
        slots_.push_back(slot_of(lattice, sites[place]));
      slots_.resize(size_t{max_cells} * (rounds_.count + 1), {slots_.back().bits | Slot::empty});
    }
    rounds_.colour_ends |= uint64_t{1} << (rounds_.count - 1);
  }
  for (int axis = 0; axis < lattice.dimensions; ++axis) {
    const int stride = static_cast<int>(lattice.stride[axis]) * bytes_of(precision);
    for (const int distance : {-2, -1, 1, 2}) {
      const int period = (distance > 0 ? stride : -stride) * lattice.side[axis];
      rounds_.hops[Slot::hop_number(axis, distance)] = {
          hop_length(lattice, axis, distance) * stride, -period};
    }
  }
}

}  // namespace phisweep
