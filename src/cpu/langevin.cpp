// Compiles stochastic dynamics for the CPU.
#include "chain/langevin_steps.hpp"
#include "cpu/device.hpp"

namespace phisweep {

template class Langevin<cpu::Device, float>;
template class Langevin<cpu::Device, double>;

}  // namespace phisweep
