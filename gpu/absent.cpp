// Stands in for the CUDA back end in a build without it.
#include "phisweep/backend.hpp"

namespace phisweep {

GpuSearch find_gpu(GpuKernels /*kernels*/, int /*turn*/) {
  return {nullptr,
          "this build has no CUDA support, which needs a new build with CUDA Toolkit 12 or later"};
}

}  // namespace phisweep
