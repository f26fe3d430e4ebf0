// Compiles stochastic dynamics for the GPU.
#include "chain/langevin_steps.hpp"
#include "device.cuh"

namespace phisweep {

int gpu::Device::LoopParts::count_for(int chains, int64_t) {
  return std::min(chains, getenv("PARTS") ? atoi(getenv("PARTS")) : 1);
}
int gpu::Device::LoopParts::streams_for(int) {
  return getenv("STREAMS") ? atoi(getenv("STREAMS")) : 2;
}

template class Langevin<gpu::Device, float>;
template class Langevin<gpu::Device, double>;

}  // namespace phisweep
