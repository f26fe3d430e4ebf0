#include "base/fourier.hpp"

#include <fftw3.h>

#include <mutex>

namespace phisweep {
namespace {

std::mutex planner;
// Such a plan depends neither on the clock nor on where arrays lie, and touches none while made.
constexpr unsigned flags = FFTW_ESTIMATE | FFTW_UNALIGNED;

fftw_complex* as_fftw(std::complex<double>* modes) {
  return reinterpret_cast<fftw_complex*>(modes);
}

// FFTW lists the sides slowest first, and lets only one thread make or destroy a plan at a time.
template <class Planner, class... Arguments>
std::shared_ptr<fftw_plan_s> plan(Planner make, const std::vector<int>& sides,
                                  Arguments... arguments) {
  const std::vector<int> reversed(sides.rbegin(), sides.rend());
  const std::lock_guard lock(planner);
  return {make(static_cast<int>(sides.size()), reversed.data(), arguments..., flags),
          [](fftw_plan made) {
            const std::lock_guard again(planner);
            fftw_destroy_plan(made);
          }};
}

}  // namespace

RealTransform::RealTransform(const std::vector<int>& sides) {
  double value = 0;
  std::complex<double> mode;
  forward_ = plan(fftw_plan_dft_r2c, sides, &value, as_fftw(&mode));
  backward_ = plan(fftw_plan_dft_c2r, sides, as_fftw(&mode), &value);
}

void RealTransform::forward(const double* values, std::complex<double>* modes) const {
  // FFTW's transforms to another array leave real input alone.
  fftw_execute_dft_r2c(forward_.get(), const_cast<double*>(values), as_fftw(modes));
}

void RealTransform::backward(std::complex<double>* modes, double* values) const {
  fftw_execute_dft_c2r(backward_.get(), as_fftw(modes), values);
}

ComplexTransform::ComplexTransform(const std::vector<int>& sides) {
  std::complex<double> value;
  forward_ = plan(fftw_plan_dft, sides, as_fftw(&value), as_fftw(&value), FFTW_FORWARD);
  backward_ = plan(fftw_plan_dft, sides, as_fftw(&value), as_fftw(&value), FFTW_BACKWARD);
}

void ComplexTransform::in_place(std::complex<double>* values, bool forward) const {
  fftw_execute_dft((forward ? forward_ : backward_).get(), as_fftw(values), as_fftw(values));
}

}  // namespace phisweep
