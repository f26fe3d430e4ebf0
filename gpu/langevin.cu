// Compiles stochastic dynamics for the GPU.
#include "chain/langevin_steps.hpp"
#include "device.cuh"

namespace phisweep {

template class Langevin<gpu::Device, float>;
template class Langevin<gpu::Device, double>;

}  // namespace phisweep
