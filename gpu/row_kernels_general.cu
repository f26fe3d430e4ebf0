// The kernels are spread over files that compile side by side.
#include "row_kernels.cuh"

namespace phisweep::gpu {

template RowKernels<float> general_row_kernels<Covered::none, false, float>(const Shape&);
template RowKernels<double> general_row_kernels<Covered::none, false, double>(const Shape&);

}  // namespace phisweep::gpu
