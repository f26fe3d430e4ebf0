// Each precision has its own file so that the two compile side by side.
#include "row_kernels.cuh"

namespace phisweep::gpu {

template OnChipKernel<double> on_chip_kernel_for(const Shape&);
template ColourKernel<double> colour_kernel_for(const Shape&);

}  // namespace phisweep::gpu
