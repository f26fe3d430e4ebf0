// Sweeps chains whose lattice has a RowOrder. A chain either stays in the shared memory of one
// block or of a cluster of them, a slab to each, or is swept in global memory with a launch for
// each colour. All ways give the same bits, so a short timing chooses among them.
#pragma once

#include "chain/row_sweep.hpp"
#include "kernels.cuh"

namespace phisweep::gpu {

// A RowTable on the device.
struct DeviceRows {
  RowLayout layout;
  int colours, slabs, halo_rows;
  int held_rows;  // of one component, by one block
  const uint4* entries;
  const int* colour_starts;
  const RowTable::Slab* slab_rows;
};

template <class Real>
using OnChipKernel = void (*)(Chains<Real>, DeviceRows, ResidentRows<Real>, int, uint64_t*);
template <class Real>
using ColourKernel = void (*)(Chains<Real>, DeviceRows, Pass, int, int, uint64_t*);

// Both are in row_kernels.cuh.
template <class Real>
OnChipKernel<Real> on_chip_kernel_for(const Shape& shape);
template <class Real>
ColourKernel<Real> colour_kernel_for(const Shape& shape);

template <class Real>
inline constexpr int on_chip_threads = sizeof(Real) == 4 ? 768 : 512;
inline constexpr int colour_threads = 128;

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
    Plan(const RowOrder& order, const RowTable& table);

    std::vector<int> colour_starts;
    DeviceArray<uint16_t> entries;
    DeviceArray<int> device_colour_starts;
    DeviceArray<RowTable::Slab> slabs;
    DeviceRows rows;
    int threads = 0, shared_bytes = 0;  // on the chip
    int chains_at_once = 0;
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
