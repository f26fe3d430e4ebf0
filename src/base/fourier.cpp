#include "base/fourier.hpp"

#include <fftw3.h>

#include <algorithm>
#include <mutex>

namespace phisweep {
namespace {

std::mutex planner;
// Such a plan depends neither on the clock nor on where arrays lie, and touches none while made.
constexpr unsigned flags = FFTW_ESTIMATE | FFTW_UNALIGNED;

fftw_complex* as_fftw(std::complex<double>* modes) {
  return reinterpret_cast<fftw_complex*>(modes);
}

void destroy(fftw_plan forward, fftw_plan backward) {
  const std::lock_guard lock(planner);
  fftw_destroy_plan(forward);
  fftw_destroy_plan(backward);
}

}  // namespace

RealTransform::RealTransform(std::vector<int> sides) {
  std::reverse(sides.begin(), sides.end());
  const auto rank = static_cast<int>(sides.size());
  double value = 0;
  std::complex<double> mode;
  const std::lock_guard lock(planner);
  forward_ = fftw_plan_dft_r2c(rank, sides.data(), &value, as_fftw(&mode), flags);
  backward_ = fftw_plan_dft_c2r(rank, sides.data(), as_fftw(&mode), &value, flags);
}

RealTransform::~RealTransform() { destroy(forward_, backward_); }

void RealTransform::forward(const double* values, std::complex<double>* modes) const {
  // FFTW's transforms to another array leave real input alone.
  fftw_execute_dft_r2c(forward_, const_cast<double*>(values), as_fftw(modes));
}

void RealTransform::backward(std::complex<double>* modes, double* values) const {
  fftw_execute_dft_c2r(backward_, as_fftw(modes), values);
}

ComplexTransform::ComplexTransform(std::vector<int> sides) {
  std::reverse(sides.begin(), sides.end());
  const auto rank = static_cast<int>(sides.size());
  std::complex<double> value;
  const std::lock_guard lock(planner);
  forward_ =
      fftw_plan_dft(rank, sides.data(), as_fftw(&value), as_fftw(&value), FFTW_FORWARD, flags);
  backward_ =
      fftw_plan_dft(rank, sides.data(), as_fftw(&value), as_fftw(&value), FFTW_BACKWARD, flags);
}

ComplexTransform::~ComplexTransform() { destroy(forward_, backward_); }

void ComplexTransform::in_place(std::complex<double>* values, bool forward) const {
  fftw_execute_dft(forward ? forward_ : backward_, as_fftw(values), as_fftw(values));
}

}  // namespace phisweep
