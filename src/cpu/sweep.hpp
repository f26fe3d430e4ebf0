#pragma once

#include "phisweep/backend.hpp"

namespace phisweep::cpu {

// Cells whose hits are made side by side: two AVX-512 vectors, to hide their latency.
inline constexpr int lanes = 32;

// One pass over one tile of one chain.
template <class Real>
struct TileVisit {
  const Shape& shape;
  const Lattice& lattice;  // the shape's, or a padded subdomain of it
  const Rounds& rounds;    // empty unless the lattice is one tile
  InstructionSet instructions;
  const ChainConstants<Real>& chain;
  Real* field;
  const Tile& tile;
  Pass pass;

  [[nodiscard]] bool whole() const { return rounds.count > 0; }
};

// Returns the number of Metropolis hits accepted.
template <class Real>
uint64_t sweep_tile(const TileVisit<Real>& visit);

}  // namespace phisweep::cpu
