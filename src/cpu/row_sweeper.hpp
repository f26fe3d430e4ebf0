#pragma once

#include "chain/row_sweep.hpp"
#include "cpu/team.hpp"

namespace phisweep::cpu {

// Sweeps chains whose lattice has a RowOrder.
template <class Real>
class RowSweeper {
 public:
  RowSweeper(const Shape& shape, int most_chains);

  // Makes the local passes of one step for the team's chains, and adds to their counts of hits.
  void sweep(const Team& team, const ChainConstants<Real>* chains, const Update& most, Real* fields,
             uint64_t step, uint64_t* accepted);

 private:
  Shape shape_;
  RowOrder order_;
  RowTable table_;
  std::vector<uint32_t> offsets_;
  std::vector<Group<Real>> padded_;  // a copy of the fields, if some groups are short
};

}  // namespace phisweep::cpu
