// Sweeps chains whose lattice has a RowOrder. A chain either stays in the shared memory of one
// block or of a cluster of them, a slab to each, or is swept in global memory with a launch for
// each colour. All ways give the same bits, so a short timing chooses among them.
#pragma once

#include "chain/row_sweep.hpp"
#include "kernels.cuh"

namespace phisweep::gpu {

inline constexpr int max_row_colours = 32;

// A RowTable on the device. A visit is the rows that a warp takes at one time. Each slab has the
// same visits, filled up with entries whose position is `none`. For shared memory, entries count
// groups in place of rows.
struct DeviceRows {
  RowLayout layout;
  int colours, slabs, halo_rows;
  int held_rows;                                     // of one component, by one block
  std::array<int, max_row_colours + 1> first_visit;  // of each colour, and the end
  const uint4* entries;                              // as [slab][visit][row in the warp]
  const int* arriving_groups;                        // in the halos, as [slab][colour]
  const RowTable::Slab* slab_rows;
};

template <class Real>
using OnChipKernel = void (*)(Chains<Real>, DeviceRows, ResidentRows<Real>, int, uint64_t*);
template <class Real>
using ColourKernel = void (*)(Chains<Real>, DeviceRows, Pass, int, uint64_t*);

// Both are in row_kernels.cuh.
template <class Real>
OnChipKernel<Real> on_chip_kernel_for(const Shape& shape);
template <class Real>
ColourKernel<Real> colour_kernel_for(const Shape& shape);

template <class Real>
inline constexpr int on_chip_threads = sizeof(Real) == 4 ? 768 : 512;
template <class Real>
inline constexpr int colour_threads = sizeof(Real) == 4 ? 320 : 256;
// Besides the field, shared memory holds a barrier for each colour.
inline constexpr int row_barrier_bytes = 8 * max_row_colours;

template <class Real>
class RowSweeper {
 public:
  // It times trial sweeps of the chains' fields, which must be zero and are left so.
  RowSweeper(const Shape& shape, const Chains<Real>& chains, const Chain& example,
             GpuKernels allowed);

  [[nodiscard]] bool is_on_chip() const { return plan_->threads > 0; }
  // Makes the local passes of some steps. `frames` may be asked for only on the chip.
  void sweep(const Chains<Real>& chains, const Update& most, const ResidentRows<Real>& work,
             uint64_t* accepted);

 private:
  struct Plan {
    Plan(const RowOrder& order, const Shape& shape, int slab_count, bool on_chip);
    [[nodiscard]] int visits_of(int colour) const {
      return rows.first_visit[colour + 1] - rows.first_visit[colour];
    }

    DeviceArray<uint16_t> entries;
    DeviceArray<int> arriving_groups;
    DeviceArray<RowTable::Slab> slabs;
    DeviceRows rows;
    int threads = 0, shared_bytes = 0;  // on the chip
    int chains_at_once = 0;
    int blocks_at_once = 0;  // in global memory
  };

  [[nodiscard]] std::unique_ptr<Plan> plan_on_chip(int slabs, int most_threads) const;
  [[nodiscard]] std::unique_ptr<Plan> plan_in_global_memory() const;
  void sweep_on_chip(const Chains<Real>& chains, const Update& most, const ResidentRows<Real>& work,
                     uint64_t* accepted);
  void sweep_by_colours(const Chains<Real>& chains, const Update& most, uint64_t step,
                        uint64_t steps, uint64_t* accepted);

  Shape shape_;
  RowOrder order_;
  std::unique_ptr<Plan> plan_;
  DeviceArray<Group<Real>> padded_;
  std::array<SideStream, 4> streams_;
};

}  // namespace phisweep::gpu
