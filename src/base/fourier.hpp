#pragma once

#include <complex>
#include <vector>

struct fftw_plan_s;

namespace phisweep {

// FFTW's unnormalised transform of a real array whose first side runs fastest. Several threads may
// use one at a time, each on its own arrays.
class RealTransform {
 public:
  explicit RealTransform(std::vector<int> sides);
  RealTransform(const RealTransform&) = delete;
  RealTransform& operator=(const RealTransform&) = delete;
  ~RealTransform();

  void forward(const double* values, std::complex<double>* modes) const;
  // Overwrites the modes.
  void backward(std::complex<double>* modes, double* values) const;

 private:
  fftw_plan_s *forward_, *backward_;
};

// The same for a complex array.
class ComplexTransform {
 public:
  explicit ComplexTransform(std::vector<int> sides);
  ComplexTransform(const ComplexTransform&) = delete;
  ComplexTransform& operator=(const ComplexTransform&) = delete;
  ~ComplexTransform();

  // Forward is with exp(-ikx).
  void in_place(std::complex<double>* values, bool forward) const;

 private:
  fftw_plan_s *forward_, *backward_;
};

}  // namespace phisweep
