// Hits with no lattice around them: the most that a machine's arithmetic allows.
#pragma once

#include "phisweep/detail/chain/chain.hpp"

namespace phisweep {

inline Metropolis<float> ceiling_rule() { return {0.25F, Proposal<float>(0.55), max_hits}; }

template <int Lanes>
PHISWEEP_INLINE int hits_without_lattice(const Metropolis<float>& rule, uint32_t number) {
  HybridTaus<Lanes> streams({{}, {number * Lanes, 0, 0, 0}, 1});
  Sites<float, Lanes> sites{};
  PHISWEEP_EACH_LANE
  for (int lane = 0; lane < Lanes; ++lane) {
    sites.b[lane] = static_cast<float>((number + lane) % 4);
    sites.a[lane] = 20 + sites.b[lane];
  }
  return rule(sites, streams);
}

}  // namespace phisweep
