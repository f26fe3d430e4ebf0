// The kernels are spread over files that compile side by side.
#include "row_kernels.cuh"

namespace phisweep::gpu {

template RowKernels<float> uniform_row_kernels<Covered::boundaries>(const Shape&);

}  // namespace phisweep::gpu
