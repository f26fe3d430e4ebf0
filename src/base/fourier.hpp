// FFTW's unnormalised transforms of arrays whose first side runs fastest. Several threads may use
// one at a time, each on its own arrays.
#pragma once

#include <complex>
#include <memory>
#include <vector>

struct fftw_plan_s;

namespace phisweep {

class RealTransform {
 public:
  explicit RealTransform(const std::vector<int>& sides);

  void forward(const double* values, std::complex<double>* modes) const;
  // Overwrites the modes.
  void backward(std::complex<double>* modes, double* values) const;

 private:
  std::shared_ptr<fftw_plan_s> forward_, backward_;
};

class ComplexTransform {
 public:
  explicit ComplexTransform(const std::vector<int>& sides);

  // Forward is with exp(-ikx).
  void in_place(std::complex<double>* values, bool forward) const;

 private:
  std::shared_ptr<fftw_plan_s> forward_, backward_;
};

}  // namespace phisweep
