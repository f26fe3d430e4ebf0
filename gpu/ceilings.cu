// What the card can do at best, for `phisweep bench` to compare with.
#include "base/stopwatch.hpp"
#include "chain/ceiling.hpp"
#include "kernels.cuh"

namespace phisweep::gpu {
namespace {

constexpr int lanes = 4;

__global__ void hits_kernel(Metropolis<float> rule, int* accepted) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  accepted[thread] = hits_without_lattice<lanes>(rule, thread);
}

template <class Work>
double seconds_of(const Work& work) {
  constexpr int repeats = 10;
  work();
  check(cudaDeviceSynchronize(), "measuring a ceiling");
  const Stopwatch time;
  for (int repeat = 0; repeat < repeats; ++repeat) work();
  check(cudaDeviceSynchronize(), "measuring a ceiling");
  return time.seconds() / repeats;
}

}  // namespace

double copy_rate(int64_t bytes) {
  DeviceArray<std::byte> memory;
  memory.zero(2 * bytes);
  return 2 * static_cast<double>(bytes) / seconds_of([&] {
           check(cudaMemcpyAsync(memory.data() + bytes, memory.data(), bytes,
                                 cudaMemcpyDeviceToDevice),
                 "measuring a ceiling");
         });
}

double register_hit_rate() {
  const Grid grid{64 * device_attribute(cudaDevAttrMultiProcessorCount), 256};
  const int64_t threads = grid.blocks * grid.threads;
  const DeviceArray<int> accepted(threads);
  const Metropolis<float> rule = ceiling_rule();
  return static_cast<double>(threads * lanes * rule.hits) /
         seconds_of([&] { launch(hits_kernel, grid, rule, accepted.data()); });
}

}  // namespace phisweep::gpu
