// The GPU's Fourier transforms, by cuFFT.
#include "cufft_library.cuh"
#include "device.cuh"
#include "phisweep/detail/chain/hmc.hpp"

namespace phisweep::gpu {
namespace {

void check_fft(cufftResult result) {
  if (result == CUFFT_SUCCESS) return;
  throw std::runtime_error(result == CUFFT_ALLOC_FAILED
                               ? "cuFFT is out of GPU memory"
                               : "cuFFT failed with code " + std::to_string(result));
}

cufftDoubleComplex* as_cufft(void* values) { return static_cast<cufftDoubleComplex*>(values); }

// cuFFT wants real values aligned like complex ones.
bool is_aligned(const double* values) {
  return reinterpret_cast<uintptr_t>(values) % sizeof(cufftDoubleComplex) == 0;
}

void copy_unless_same(double* to, const double* from, int64_t count) {
  if (to == from) return;
  check(cudaMemcpyAsync(to, from, count * sizeof(double), cudaMemcpyDeviceToDevice),
        "aligning a transform");
}

// The transform along the fourth axis, as a plain sum. `count` is of all modes, and `stride` is
// from one w to the next.
void transform_along_w(const Lattice& lattice, const portable::Phase* waves, int64_t count,
                       int64_t stride, const portable::Phase* from, portable::Phase* to,
                       double sign) {
  const int side = lattice.side[3];
  const portable::Phase* wave = waves + lattice.side[0] + lattice.side[1] + lattice.side[2];
  ChainLoop{1}.for_each(count, [=] __device__(int64_t, int64_t index) {
    const int mode = static_cast<int>(index / stride % side);
    const portable::Phase* line = from + (index - mode * stride);
    portable::Phase sum{};
    for (int w = 0, turn = 0; w < side; ++w, turn += turn + mode < side ? mode : mode - side) {
      const auto [real, imaginary] = line[w * stride];
      sum.cos += real * wave[turn].cos - imaginary * sign * wave[turn].sin;
      sum.sin += imaginary * wave[turn].cos + real * sign * wave[turn].sin;
    }
    to[index] = sum;
  });
}

}  // namespace

FftPlan::FftPlan(const Lattice& lattice, int cufft_type, int transforms) : at_once(transforms) {
  const int rank = std::min(lattice.dimensions, 3);
  std::vector<int> sides(lattice.side.rend() - rank, lattice.side.rend());
  check_fft(cufft().plan_many(&handle, rank, sides.data(), nullptr, 1, 0, nullptr, 1, 0,
                              static_cast<cufftType>(cufft_type), at_once * lattice.side[3]));
}

FftPlan::~FftPlan() { cufft().destroy(handle); }

Device::RealFft::RealFft(const Lattice& lattice, int chains)
    : RealFft(lattice, chains, transforms_at_once(lattice)) {
  backward_.emplace(lattice, CUFFT_Z2D, forward_.at_once);
}

Device::RealFft::RealFft(const Lattice& lattice, int chains, int at_once)
    : lattice_(lattice),
      forward_(lattice, CUFFT_D2Z, at_once),
      modes_each_(half_spectrum(lattice).volume),
      count_(ceil_div(chains * lattice.components, forward_.at_once) * forward_.at_once),
      waves_(lowest_waves(lattice)) {
  modes_.zero(count_ * modes_each_);
  if (lattice.dimensions == 4) partial_modes_.zero(count_ * modes_each_);
  if (count_ > at_once && at_once * lattice.volume % 2 != 0)
    aligned_.reserve(at_once * lattice.volume);
}

void Device::RealFft::forward(const Loop& /*loop*/, double* from) const {
  portable::Phase* const to = (lattice_.dimensions == 4 ? partial_modes_ : modes_).data();
  for (int64_t first = 0; first < count_; first += forward_.at_once) {
    double* const own = from + first * lattice_.volume;
    double* const input = is_aligned(own) ? own : aligned_.data();
    copy_unless_same(input, own, forward_.at_once * lattice_.volume);
    check_fft(cufft().real_to_complex(forward_.handle, input, as_cufft(to + first * modes_each_)));
  }
  if (to == modes()) return;
  transform_along_w(lattice_, waves_.data(), count_ * modes_each_, modes_each_ / lattice_.side[3],
                    to, modes(), -1);
}

void Device::RealFft::backward(const Loop& /*loop*/, double* to) const {
  portable::Phase* const from = (lattice_.dimensions == 4 ? partial_modes_ : modes_).data();
  if (from != modes())
    transform_along_w(lattice_, waves_.data(), count_ * modes_each_, modes_each_ / lattice_.side[3],
                      modes(), from, 1);
  for (int64_t first = 0; first < count_; first += backward_->at_once) {
    double* const own = to + first * lattice_.volume;
    double* const output = is_aligned(own) ? own : aligned_.data();
    check_fft(
        cufft().complex_to_real(backward_->handle, as_cufft(from + first * modes_each_), output));
    copy_unless_same(own, output, backward_->at_once * lattice_.volume);
  }
}

Device::ComplexFft::ComplexFft(const Lattice& lattice, int chains)
    : volume_(lattice.volume), plan_(lattice, CUFFT_Z2Z, transforms_at_once(lattice)) {
  values_.zero(2 * volume_ * ceil_div(chains, plan_.at_once) * plan_.at_once);
}

void Device::ComplexFft::in_place(const Loop& loop, bool forward) const {
  for (int64_t first = 0; first < loop.chains; first += plan_.at_once) {
    cufftDoubleComplex* const own = as_cufft(values()) + first * volume_;
    check_fft(cufft().complex_to_complex(plan_.handle, own, own,
                                         forward ? CUFFT_FORWARD : CUFFT_INVERSE));
  }
}

}  // namespace phisweep::gpu
