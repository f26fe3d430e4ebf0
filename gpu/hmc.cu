// Runs the trajectories of hmc.hpp with cuFFT.
#include "for_each.cuh"
#include "fourier.cuh"
#include "nonlocal.cuh"

namespace phisweep::gpu {

// Real transforms of all components of all chains.
class Transforms {
 public:
  // cuFFT's rounding can depend on how many transforms a plan makes, so that number follows from
  // the lattice alone, and the arrays are padded to a multiple of it.
  Transforms(const Lattice& lattice, int chains)
      : lattice_(lattice),
        modes_each_(half_spectrum(lattice).volume),
        at_once_(transforms_at_once(lattice)),
        count_(ceil_div(chains * lattice.components, at_once_) * at_once_) {
    modes_.zero(count_ * modes_each_);
    if (lattice.dimensions == 4) other_modes_.zero(count_ * modes_each_);
    // cuFFT stops at three dimensions; along_w() does the fourth.
    const int rank = std::min(lattice.dimensions, 3);
    std::vector<int> sides(lattice.side.rend() - rank, lattice.side.rend());
    for (const auto& [plan, type] : {std::pair{&forward_, CUFFT_D2Z}, {&backward_, CUFFT_Z2D}}) {
      check_fft(cufftPlanMany(plan, rank, sides.data(), nullptr, 1, 0, nullptr, 1, 0, type,
                              at_once_ * lattice.side[3]));
    }
  }
  Transforms(const Transforms&) = delete;
  Transforms& operator=(const Transforms&) = delete;
  ~Transforms() {
    cufftDestroy(forward_);
    cufftDestroy(backward_);
  }

  int64_t padded_values() const { return count_ * lattice_.volume; }
  portable::Phase* modes() const { return modes_.data(); }

  void forward(double* from, const portable::Phase* waves) const {
    for (int64_t first = 0; first < count_; first += at_once_) {
      check_fft(
          cufftExecD2Z(forward_, from + first * lattice_.volume, partial() + first * modes_each_));
    }
    if (lattice_.dimensions == 4) along_w(other_modes_.data(), modes_.data(), waves, -1);
  }

  void backward(double* to, const portable::Phase* waves) const {
    if (lattice_.dimensions == 4) along_w(modes_.data(), other_modes_.data(), waves, 1);
    for (int64_t first = 0; first < count_; first += at_once_) {
      check_fft(
          cufftExecZ2D(backward_, partial() + first * modes_each_, to + first * lattice_.volume));
    }
  }

  // Public because nvcc allows no device lambda in a private function.
  void along_w(const portable::Phase* from, portable::Phase* to, const portable::Phase* waves,
               double sign) const {
    const int side = lattice_.side[3];
    const int64_t stride = modes_each_ / side;
    const portable::Phase* wave = waves + lattice_.side[0] + lattice_.side[1] + lattice_.side[2];
    for_each(1, count_ * modes_each_, [=] __device__(int64_t, int64_t index) {
      const int mode = static_cast<int>(index / stride % side);
      const portable::Phase* line = from + (index - mode * stride);
      portable::Phase sum{};
      for (int w = 0, turn = 0; w < side; ++w, turn = (turn + mode) % side) {
        const auto [real, imaginary] = line[w * stride];
        sum.cos += real * wave[turn].cos - imaginary * sign * wave[turn].sin;
        sum.sin += imaginary * wave[turn].cos + real * sign * wave[turn].sin;
      }
      to[index] = sum;
    });
  }

 private:
  // Where cuFFT's own modes lie.
  cufftDoubleComplex* partial() const {
    return reinterpret_cast<cufftDoubleComplex*>(lattice_.dimensions == 4 ? other_modes_.data()
                                                                          : modes_.data());
  }

  Lattice lattice_;
  int64_t modes_each_;
  int at_once_, count_;
  DeviceArray<portable::Phase> modes_, other_modes_;
  cufftHandle forward_ = 0, backward_ = 0;
};

struct HmcMachine {
  int chains;
  const Transforms& transforms;
  const portable::Phase* waves;

  template <class Work>
  void for_each(int64_t count, const Work& work) const {
    gpu::for_each(chains, count, work);
  }
  void forward(double* from) const { transforms.forward(from, waves); }
  void backward(double* to) const { transforms.backward(to, waves); }
};

template <class Real>
Trajectories<Real>::Trajectories() = default;
template <class Real>
Trajectories<Real>::~Trajectories() = default;

template <class Real>
void Trajectories<Real>::set_chains(std::span<const Chain> chains, const Shape& shape) {
  const Update most = most_of(chains);
  if (most.hmc == 0) return;
  most_steps_ = most.hmc_steps;
  constants_.reserve(chains.size());
  constants_.write(0, hmc_constants(chains, shape.lattice(), shape.precision));
  if (transforms_) return;
  transforms_ = std::make_unique<Transforms>(shape.lattice(), static_cast<int>(chains.size()));
  for (auto* array : {&phi_, &momentum_, &velocity_}) array->zero(transforms_->padded_values());
  rises_.zero(chains.size());
}

template <class Real>
void Trajectories<Real>::run(const Chains<Real>& chains, const portable::Phase* waves,
                             uint64_t step, int number, uint64_t* accepted) {
  const Trajectory<Real> trajectory{chains.lattice,
                                    half_spectrum(chains.lattice),
                                    chains.stencil,
                                    constants_.data(),
                                    chains.constants,
                                    waves,
                                    chains.fields,
                                    phi_.data(),
                                    momentum_.data(),
                                    velocity_.data(),
                                    transforms_->modes(),
                                    rises_.data(),
                                    accepted,
                                    step,
                                    number};
  run_trajectory(HmcMachine{chains.count, *transforms_, waves}, trajectory, most_steps_);
}

template class Trajectories<float>;
template class Trajectories<double>;

}  // namespace phisweep::gpu
