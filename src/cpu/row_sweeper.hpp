#pragma once

#include "chain/row_sweep.hpp"
#include "cpu/team.hpp"

namespace phisweep::cpu {

// Which row each lane has. It is the same for all warps of a lattice.
struct LaneMap {
  std::array<int, row_warp_lanes> row{}, in_row{};
  int row_lanes;

  explicit LaneMap(const RowLayout& layout) : row_lanes(layout.lanes) {
    for (int lane = 0; lane < row_warp_lanes; ++lane) {
      row[lane] = lane / row_lanes;
      in_row[lane] = lane % row_lanes;
    }
  }
};

// Sweeps chains whose lattice has a RowOrder. Groups are loaded as four values even if they are
// short, so the last field must be followed by a spare value.
template <class Real>
class RowSweeper {
 public:
  static constexpr int spare_values = 1;

  RowSweeper(const Shape& shape, const RowOrder& order);

  // Makes the local passes of one step for the team's chains, and adds to their counts of hits.
  void sweep(const Team& team, const ChainConstants<Real>* chains, const Update& most, Real* fields,
             uint64_t step, uint64_t* accepted) const;
  void sweep_colour(const Team& team, const ChainConstants<Real>* chains, Real* fields,
                    const Pass& pass, int colour, uint64_t* accepted) const;

 private:
  Shape shape_;
  RowLayout layout_;
  LaneMap map_;
  int lanes_ = row_warp_lanes;  // of a warp
  std::vector<int> colour_starts_;
  std::vector<uint8_t> kinds_;
  std::vector<uint32_t> entries_;  // a RowTable's, with each row as the offset of its first value
};

}  // namespace phisweep::cpu
