// How the rows of a lattice are dealt to a GPU's blocks and warps.
#pragma once

#include "chain/row_order.hpp"
#include "runtime.cuh"

namespace phisweep::gpu {

inline constexpr int max_row_colours = 32;

// A RowTable on the device. A visit is the rows that a warp takes at one time. Each slab has the
// same visits, filled up with entries whose position is `none`. For shared memory, entries count
// threads' places in place of rows.
struct DeviceRows {
  RowLayout layout;
  int width;  // the consecutive lanes that one thread runs
  int row_threads, rows_in_warp;
  int colours, slabs, halo_rows;
  int held_rows;                                     // of one component, by one block
  std::array<int, max_row_colours + 1> first_visit;  // of each colour, and the end
  const uint4* entries;                              // as [slab][visit][row in the warp]
  const uint8_t* kinds;                              // likewise
  const int* arriving_groups;                        // in the halos, as [slab][colour]
  const RowTable::Slab* slab_rows;
  // After a barrier all warps would load together and then all compute, so that each kind of unit
  // idles in turn. Each four warps therefore start this many cycles after the four before.
  int stagger = 0;
};

// Holds the arrays that its DeviceRows point to.
struct RowPlan {
  // For shared memory, with at most so many warps in a block; for global memory if that is 0.
  RowPlan(const RowOrder& order, const Shape& shape, const RowTable& table, int width,
          int most_warps);

  [[nodiscard]] bool is_on_chip() const { return warps > 0; }
  [[nodiscard]] int visits_of(int colour) const {
    return rows.first_visit[colour + 1] - rows.first_visit[colour];
  }

  DeviceRows rows;
  int warps = 0, shared_bytes = 0;  // on the chip
  int chains_at_once = 0;
  int blocks_at_once = 0;  // in global memory

 private:
  void count_visits(const RowTable& table, int most_warps);

  DeviceArray<uint16_t> entries_;
  DeviceArray<uint8_t> kinds_;
  DeviceArray<int> arriving_groups_;
  DeviceArray<RowTable::Slab> slabs_;
};

}  // namespace phisweep::gpu
