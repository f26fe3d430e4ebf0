#pragma once

#include "runtime.cuh"

namespace phisweep::gpu {

template <class Work>
__global__ void for_each_kernel(int64_t count, const __grid_constant__ Work work) {
  const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index < count) work(int64_t{blockIdx.y}, index);
}

// Calls work(chain, index) in a thread of its own, for each chain and each index below `count`.
template <class Work>
void for_each(int chains, int64_t count, const Work& work) {
  constexpr int threads = 128;
  launch(for_each_kernel<Work>,
         {.blocks = (count + threads - 1) / threads, .threads = threads, .rows = chains}, count,
         work);
}

}  // namespace phisweep::gpu
