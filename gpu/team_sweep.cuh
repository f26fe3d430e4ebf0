// How a team of threads sweeps a region, whichever kernel holds it.
#pragma once

#include "kernels.cuh"
#include "phisweep/detail/chain/regions.hpp"

namespace phisweep::gpu {

// Lane 0 gets the sum. The order is the one that sums.hpp fixes.
template <class T>
__device__ __forceinline__ T warp_sum(T value) {
#pragma unroll
  for (int distance = warp_lanes / 2; distance > 0; distance /= 2) {
    value += __shfl_down_sync(~0U, value, distance);
  }
  return value;
}

__device__ __forceinline__ void count_accepted(uint64_t* counter, uint64_t accepted) {
  accepted = warp_sum(accepted);
  if (threadIdx.x % warp_lanes == 0 && accepted > 0) {
    atomicAdd(reinterpret_cast<unsigned long long*>(counter), accepted);
  }
}

inline int threads_for(int cells, int lanes) {
  return ceil_div(cells, lanes * warp_lanes) * warp_lanes;
}

// The usual team is a block. `Threads` is its size where the compiler may know it, else 0.
template <int Threads = 0>
struct BlockTeam {
  static constexpr int most_threads = Threads > 0 ? Threads : 1024;
  __device__ static int size() { return Threads > 0 ? Threads : blockDim.x; }
  __device__ static int rank() {
    if (Threads > 0) __builtin_assume(threadIdx.x < unsigned{Threads + (Threads == 0)});
    return threadIdx.x;
  }
  __device__ static int number() { return blockIdx.x; }
  __device__ static void sync() { __syncthreads(); }
};

// Each thread takes `Lanes` cells. Making one seeds the streams and reads no site, so it can
// overlap with the loading of a tile.
template <class Family, int Lanes, class Real, class Region, class Team = BlockTeam<>>
class TeamSweep {
 public:
  __device__ __forceinline__ TeamSweep(const Region& region, const ChainConstants<Real>& chain,
                                       int tile, const Pass& pass)
      : region_(region),
        chain_(chain),
        purpose_(pass.purpose),
        cells_(region, Team::rank(), Team::size()),
        streams_({chain.key,
                  counter_at(uint64_t{max_cells} * tile + Team::rank(), pass, region.component),
                  static_cast<uint32_t>(Team::size())}) {}

  // Returns the thread's accepted Metropolis hits, after a barrier.
  __device__ __forceinline__ int run(int sweeps, bool backward = false) {
    if (purpose_ == Purpose::metropolis) return repeat(chain_.metropolis(), sweeps, backward);
    repeat(chain_.reflection(), sweeps, backward);
    return 0;
  }

 private:
  template <class Rule>
  __device__ __forceinline__ int repeat(const Rule& rule, int sweeps, bool backward) {
    int accepted = 0;
    for (int sweep = 0; sweep < sweeps; ++sweep) {
#pragma unroll 1
      for (int turn = 0; turn < region_.rounds(); ++turn) {
        const int round = backward ? region_.rounds() - 1 - turn : turn;
        accepted +=
            cells_.update(region_, round, [&](auto& sites) { return rule(sites, streams_); });
        if (backward || region_.ends_colour(round)) Team::sync();
      }
    }
    return accepted;
  }

  const Region& region_;
  const ChainConstants<Real>& chain_;
  Purpose purpose_;
  CellGroup<Region, Lanes> cells_;
  typename Family::template Streams<Lanes> streams_;
};

}  // namespace phisweep::gpu
