#pragma once

#include "kernels.cuh"

namespace phisweep::gpu {

// Copies of links in which the sites of one colour lie together, as a round reads them. In the
// lattice's order a warp's every load would take 32 requests to the L2 cache.
class LinksByColour {
 public:
  // The same constants on the device, pointing at the copies.
  const ChainConstants<float>* sort(std::span<const Chain> chains,
                                    std::vector<ChainConstants<float>> constants,
                                    const Lattice& lattice);

 private:
  std::map<std::weak_ptr<const Tables>, DeviceArray<Complex<float>>, std::owner_less<>> copies_;
  DeviceArray<ChainConstants<float>> constants_;
};

bool has_coupled_tile_kernel(const Shape& shape, const Lattice& memory);
// Any links must be sorted by colour.
void sweep_coupled_tiles(const Chains<float>& chains, const TileRange& range, const Pass& pass,
                         uint64_t* accepted);

}  // namespace phisweep::gpu
