// Sweeps chains whose lattice has a RowOrder. A chain either stays in the shared memory of one
// block or of a cluster of them, a slab to each, or is swept in global memory with a launch for
// each colour. All ways give the same bits, so a short timing chooses among them.
#pragma once

#include <functional>

#include "chain/row_sweep.hpp"
#include "kernels.cuh"
#include "row_plan.cuh"

namespace phisweep::gpu {

// The two kernels whose threads have one width, as in DeviceRows.
template <class Real>
struct RowKernel {
  void (*on_chip)(Chains<Real>, DeviceRows, ResidentRows<Real>, int, uint64_t*);
  void (*by_colour)(Chains<Real>, DeviceRows, Pass, int,
                    uint64_t*);  // may be null unless the width is 1
  int width;
  int most_threads, colour_threads;  // of a block of each
};
// All that can sweep a shape, the narrowest first.
template <class Real>
using RowKernels = std::vector<RowKernel<Real>>;

// These are in row_kernels.cuh.
template <Covered Has>
RowKernels<float> uniform_row_kernels(const Shape& shape);
template <Covered Has, bool Backward, class Real>
RowKernels<Real> general_row_kernels(const Shape& shape);

// Besides the field, shared memory holds a barrier for each colour.
inline constexpr int row_barrier_bytes = 8 * max_row_colours;

template <class Real>
class RowSweeper {
 public:
  // It begins with the plan that works on any card, and for sweep_colour().
  RowSweeper(const Shape& shape, RowOrder order);
  // Times trial sweeps of the chains' fields, which must be zero and are left so.
  void choose_plan(const Chains<Real>& chains, ChainConstants<Real> example);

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

    RowKernel<Real> kernel;
  };
  using Plans = std::vector<std::unique_ptr<Plan>>;

  [[nodiscard]] Plans plans_on_chip(int slabs) const;
  [[nodiscard]] std::unique_ptr<Plan> plan_in_global_memory(const RowKernel<Real>& kernel) const;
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
