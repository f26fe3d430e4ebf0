#pragma once

#include <optional>

#include "base/fourier.hpp"
#include "cpu/team.hpp"
#include "phisweep/detail/chain/motion.hpp"

namespace phisweep::cpu {

// Runs the steps of motion.hpp, and holds the memory that they need.
class Mover {
 public:
  Mover(const Shape& shape, int chains);

  void set_chains(std::span<const Chain> chains) {
    constants_ = motion_constants(chains, shape_.lattice());
  }
  void make_steps(const Team& team, const ChainConstants<double>* chains, double* fields,
                  uint64_t steps);
  // Of a chain's packed field.
  void transform(int64_t chain, bool forward);

  std::vector<double> velocities;

 private:
  Shape shape_;
  std::optional<ComplexTransform> transform_;
  std::vector<portable::Phase> waves_;
  std::vector<MotionConstants> constants_;
  std::vector<Complex<double>> work_;
  std::vector<double> totals_;
  std::vector<ExactSum> sums_;
};

}  // namespace phisweep::cpu
