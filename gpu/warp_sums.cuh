#pragma once

#include <array>

#include "runtime.cuh"

namespace phisweep::gpu {

// The tree of additions of sums.hpp, for all of a warp's sums at once: each level halves the sums
// that a lane keeps. Lane n ends with the total of sums[n / (32 / Count)].
template <int Distance = warp_lanes / 2, size_t Count>
__device__ __forceinline__ double warp_sums(const std::array<double, Count>& sums) {
  static_assert(std::has_single_bit(Count) && Count <= 2 * Distance);
  const bool upper = (threadIdx.x & Distance) != 0;
  std::array<double, (Count + 1) / 2> kept;
#pragma unroll
  for (size_t number = 0; number < kept.size(); ++number) {
    const double low = sums[number];
    const double high = sums[number + Count / 2];
    kept[number] = (upper ? high : low) + __shfl_xor_sync(~0U, upper ? low : high, Distance);
  }
  if constexpr (Distance == 1) {
    return kept[0];
  } else {
    return warp_sums<Distance / 2>(kept);
  }
}

}  // namespace phisweep::gpu
