// The updates that act on a whole lattice at once. Each holds the device memory that it needs.
#pragma once

#include <memory>

#include "kernels.cuh"
#include "phisweep/detail/chain/hmc.hpp"

namespace phisweep::gpu {

template <class Real>
class Clusters {
 public:
  void update(const Chains<Real>& chains, uint64_t step, int number);

 private:
  DeviceArray<uint32_t> parents_, crossing_;
  DeviceArray<Real> directions_;
};

class Transforms;

template <class Real>
class Trajectories {
 public:
  Trajectories();
  ~Trajectories();

  void set_chains(std::span<const Chain> chains, const Shape& shape);
  void run(const Chains<Real>& chains, const portable::Phase* waves, uint64_t step, int number,
           uint64_t* accepted);

 private:
  int most_steps_ = 0;
  std::unique_ptr<Transforms> transforms_;
  DeviceArray<HmcConstants> constants_;
  DeviceArray<double> phi_, momentum_, velocity_;
  DeviceArray<ExactSum> rises_;
};

}  // namespace phisweep::gpu
