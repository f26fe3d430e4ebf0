#pragma once

#include <optional>

#include "base/fourier.hpp"
#include "cpu/team.hpp"
#include "phisweep/detail/chain/hmc.hpp"

namespace phisweep::cpu {

// The cluster updates and trajectories of an ensemble, with the memory that they need.
template <class Real>
class NonlocalUpdates {
 public:
  explicit NonlocalUpdates(const Shape& shape) : shape_(shape) {}

  void set_chains(std::span<const Chain> chains);
  // Teams with different chains may call this at the same time.
  void make_step(const Team& team, const ChainConstants<Real>* constants, Real* fields,
                 uint64_t step, uint64_t* accepted_trajectories);

 private:
  Shape shape_;
  std::vector<Chain> chains_;
  std::vector<uint32_t> parents_;
  std::vector<Real> directions_;
  std::optional<RealTransform> transform_;
  std::vector<HmcConstants> hmc_;
  std::vector<portable::Phase> waves_, modes_;
  std::vector<double> phi_, momentum_, velocity_;
  std::vector<ExactSum> rises_;
};

}  // namespace phisweep::cpu
