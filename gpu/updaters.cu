// Compiles all updaters for the GPU.

#include "chain/updaters/list.hpp"
#include "device.cuh"

namespace phisweep {

template class UpdaterSet<gpu::Device, float>;
template class UpdaterSet<gpu::Device, double>;

}  // namespace phisweep
