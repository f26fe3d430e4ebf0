#pragma once

#include <optional>

#include "base/fourier.hpp"
#include "chain/shells.hpp"
#include "cpu/team.hpp"

namespace phisweep::cpu {

// Runs the reductions of chain/reductions.hpp that a shape needs. Several teams may use one at a
// time, each on its own chains.
class Reducer {
 public:
  explicit Reducer(const Shape& shape);

  void set_chains(std::span<const Chain> chains);

  // Adds to the accumulators of the team's chains. The arrays are those of all chains.
  template <class Real>
  void run(Team team, const Real* fields, const Real* velocities,
           const ChainConstants<Real>* constants, ExactSum* accumulators) const;

 private:
  Shape shape_;
  bool by_rows_;
  std::vector<portable::Phase> waves_;
  std::vector<Action> actions_;
  std::optional<ShellTable> shells_;
  std::optional<RealTransform> transform_;
};

}  // namespace phisweep::cpu
