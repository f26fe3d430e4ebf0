// Stands in for the CUDA back end in a build without it.
#include "phisweep/backend.hpp"

namespace phisweep {

GpuSearch find_gpu(GpuKernels /*kernels*/, int /*turn*/) {
  return {nullptr, "this build has no CUDA support"};
}

}  // namespace phisweep
