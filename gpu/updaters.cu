// Compiles all updaters for the GPU.

// nvcc 12.0 garbles what nlohmann_json declares for ranges.
#define JSON_HAS_RANGES 0

#include "chain/updaters/list.hpp"
#include "device.cuh"

namespace phisweep {

template class UpdaterSet<gpu::Device, float>;
template class UpdaterSet<gpu::Device, double>;

}  // namespace phisweep
