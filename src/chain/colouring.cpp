#include "chain/colouring.hpp"

#include <bit>
#include <numeric>

#include "phisweep/detail/chain/tile.hpp"

namespace phisweep {
namespace {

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

}  // namespace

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

}  // namespace phisweep
