// What an updater or a task may ask of the GPU. cpu/device.hpp describes each member.
#pragma once

#include <optional>

#include "phisweep/backend.hpp"
#include "phisweep/detail/chain/cluster.hpp"
#include "runtime.cuh"

namespace phisweep::gpu {

template <class Work>
__global__ void for_each_kernel(int first_chain, int64_t count, const __grid_constant__ Work work) {
  const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index < count) work(int64_t{first_chain + blockIdx.y}, index);
}

// A thread for each chain and index.
struct ChainLoop {
  int chains;
  int first_chain = 0;
  cudaStream_t stream = nullptr;

  template <class Work>
  void for_each(int64_t count, const Work& work) const {
    constexpr int threads = 128;
    launch(for_each_kernel<Work>,
           Grid{ceil_div<int64_t>(count, threads), threads}.in_rows(chains).in_stream(stream),
           first_chain, count, work);
  }
};

// cuFFT's rounding can depend on how many transforms a plan makes, so that number follows from the
// lattice alone, and arrays are padded to a multiple of it.
class FftPlan {
 public:
  // Of the lattice's first three axes: cuFFT has no more.
  FftPlan(const Lattice& lattice, int cufft_type, int transforms);
  FftPlan(const FftPlan&) = delete;
  FftPlan& operator=(const FftPlan&) = delete;
  ~FftPlan();

  const int at_once;
  int handle = 0;
};

struct Device {
  using Loop = ChainLoop;
  static constexpr bool has_wide_loads = true;

  template <class T>
  using Array = DeviceArray<T>;

  struct Output : DeviceArray<double> {
    explicit Output(std::span<double> values) : DeviceArray(values.size()), host(values) {}
    void finish() const { read(0, host); }

    std::span<double> host;
  };

  class RealFft {
   public:
    RealFft(const Lattice& lattice, int chains);
    // For forward transforms alone, so many at a time.
    RealFft(const Lattice& lattice, int chains, int at_once);

    int64_t padded_values() const { return count_ * lattice_.volume; }
    portable::Phase* modes() const { return modes_.data(); }
    void forward(const Loop& loop, double* from) const;
    void backward(const Loop& loop, double* to) const;

   private:
    Lattice lattice_;
    FftPlan forward_;
    std::optional<FftPlan> backward_;
    int64_t modes_each_, count_;
    DeviceArray<portable::Phase> modes_, waves_;
    DeviceArray<portable::Phase> partial_modes_;  // in 4D, before the transform along w
    DeviceArray<double> aligned_;  // for a batch that starts at an odd value, which cuFFT refuses
  };

  class ComplexFft {
   public:
    ComplexFft(const Lattice& lattice, int chains);

    double* values() const { return values_.data(); }
    void in_place(const Loop& loop, bool forward) const;

   private:
    int64_t volume_;
    FftPlan plan_;
    DeviceArray<double> values_;
  };

  // In two streams, one half fills the card while the other's kernel drains. More parts gain
  // nothing.
  class LoopParts {
   public:
    template <class Work>
    void run(const Loop& loop, int64_t values_each, const Work& work) const {
      const int aside = loop.chains / 2;
      if (aside * values_each < least_values) return work(loop);
      stream_.wait_for_default();
      work(Loop{aside, 0, stream_.get()});
      work(Loop{loop.chains - aside, aside});
      stream_.make_default_wait();
    }

   private:
    static constexpr int64_t least_values = 1 << 20;  // Fewer would wait for their launches.

    SideStream stream_;
  };

  struct ClusterLabeller {
    template <class Real>
    void label_and_flip(const Loop& loop, const ClusterUpdate<Real>& update);

    DeviceArray<uint32_t> bonds_between_boxes;
  };

  static std::shared_ptr<void> allocate(int64_t bytes) {
    const auto array = std::make_shared<DeviceArray<std::byte>>(bytes);
    return {array, array->data()};
  }
  static void copy(void* to, const void* from, int64_t bytes) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault), "copying fields");
    check(cudaStreamSynchronize(nullptr), "copying fields");
  }

  static void wait() { check(cudaDeviceSynchronize(), "waiting for the GPU"); }
};

}  // namespace phisweep::gpu
