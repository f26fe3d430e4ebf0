#pragma once

#include "kernels.cuh"
#include "phisweep/detail/chain/motion.hpp"

namespace phisweep::gpu {

// Runs the steps of motion.hpp, and holds the device memory that they need.
class Mover {
 public:
  Mover(const Shape& shape, int chains);
  Mover(const Mover&) = delete;
  Mover& operator=(const Mover&) = delete;
  ~Mover();

  void set_chains(std::span<const Chain> chains);
  void make_steps(const Chains<double>& chains, const portable::Phase* waves, uint64_t steps);
  // Of all chains' packed fields.
  void transform(int chains, bool forward) const;

  DeviceArray<std::byte> velocities;

 private:
  Shape shape_;
  bool by_transforms_;
  int at_once_;
  int plan_ = 0;
  DeviceArray<MotionConstants> constants_;
  DeviceArray<double> work_, totals_;
  DeviceArray<ExactSum> sums_;
};

}  // namespace phisweep::gpu
