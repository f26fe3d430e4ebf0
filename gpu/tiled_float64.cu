// Each precision has its own file so that the two compile side by side.
#include "tiled.cuh"

namespace phisweep::gpu {

template void sweep_tiles(const Chains<double>&, const TileRange&, const Pass&, uint64_t*,
                          cudaStream_t);

}  // namespace phisweep::gpu
