// Sweeps chains whose lattice has a RowOrder. A chain either stays in the shared memory of one
// block or of a cluster of them, a slab to each, or is swept in global memory with a launch for
// each colour. All ways give the same bits, so a short timing chooses among them.
#pragma once

#include <functional>

#include "chain/row_sweep.hpp"
#include "kernels.cuh"
#include "row_plan.cuh"

namespace phisweep::gpu {

template <class Real>
struct OnChipKernel {
  void (*function)(Chains<Real>, DeviceRows, ResidentRows<Real>, int, uint64_t*) = nullptr;
  int width = 1;  // as in DeviceRows
  int most_threads = 0;
};

template <class Real>
struct RowKernels {
  void (*by_colour)(Chains<Real>, DeviceRows, Pass, int, uint64_t*);
  std::vector<OnChipKernel<Real>> on_chip;
};

// All that can sweep the shape, from row_kernels.cuh.
template <class Real>
RowKernels<Real> row_kernels_for(const Shape& shape);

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
  // For sweep_colour() alone.
  RowSweeper(const Shape& shape, RowOrder order);

  [[nodiscard]] bool is_on_chip() const { return plan_->is_on_chip(); }
  // Makes the local passes of some steps. `frames` may be asked for only on the chip. A call that
  // directly follows one with frames may give `meanwhile`, whose launches may then run beside these
  // sweeps, and end before those of the next call.
  void sweep(const Chains<Real>& chains, const Update& most, const ResidentRows<Real>& work,
             uint64_t* accepted, const std::function<void()>& meanwhile = {});
  void sweep_colour(const Chains<Real>& chains, const Pass& pass, int colour, uint64_t* accepted);

 private:
  struct Plan : RowPlan {
    using RowPlan::RowPlan;

    OnChipKernel<Real> kernel;
  };
  using Plans = std::vector<std::unique_ptr<Plan>>;

  [[nodiscard]] Plans plans_on_chip(int slabs) const;
  [[nodiscard]] std::unique_ptr<Plan> plan_in_global_memory() const;
  [[nodiscard]] Plans plans_worth_trying(int chains) const;
  void sweep_on_chip(const Chains<Real>& chains, const Update& most, const ResidentRows<Real>& work,
                     uint64_t* accepted, const std::function<void()>& meanwhile);
  void sweep_by_colours(const Chains<Real>& chains, const Update& most, uint64_t step,
                        uint64_t steps, uint64_t* accepted);

  // Calls work(the chains, with their fields in the layout of groups).
  template <class Work>
  void in_groups(const Chains<Real>& chains, const Work& work);
  void launch_colour(const Chains<Real>& grouped, const Pass& pass, int colour,
                     uint64_t* accepted) const;

  Shape shape_;
  RowOrder order_;
  RowKernels<Real> kernels_;
  std::unique_ptr<Plan> plan_;
  DeviceArray<Group<Real>> padded_;
  std::array<SideStream, 4> streams_;
};

}  // namespace phisweep::gpu
