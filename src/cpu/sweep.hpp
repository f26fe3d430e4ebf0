#pragma once

#include "phisweep/backend.hpp"

namespace phisweep::cpu {

// Cells whose hits are made side by side: two AVX-512 vectors, to hide their latency.
inline constexpr int lanes = 32;

// One pass over one tile of one chain.
template <class Real>
struct TileVisit {
  const Shape& shape;
  const Schedule& schedule;
  InstructionSet instructions;
  const ChainConstants<Real>& chain;
  Real* field;
  int tile;
  Pass pass;
};

// Returns the number of Metropolis hits accepted.
template <class Real>
uint64_t sweep_tile(const TileVisit<Real>& visit);

}  // namespace phisweep::cpu
