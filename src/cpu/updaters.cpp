// Compiles all updaters for the CPU.
#include "chain/updaters/list.hpp"
#include "cpu/device.hpp"

namespace phisweep {

template class UpdaterSet<cpu::Device, float>;
template class UpdaterSet<cpu::Device, double>;

}  // namespace phisweep
