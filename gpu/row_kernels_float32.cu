// Each precision has its own file so that the two compile side by side.
#include "row_kernels.cuh"

namespace phisweep::gpu {

template RowKernels<float> row_kernels_for(const Shape&);

}  // namespace phisweep::gpu
