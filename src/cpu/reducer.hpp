#pragma once

#include <optional>

#include "chain/field_lens.hpp"
#include "chain/modulation_sums.hpp"
#include "cpu/device.hpp"

namespace phisweep::cpu {

// Runs the reductions of chain/reductions.hpp that a shape needs. Several teams may use one at a
// time, each on its own chains.
class Reducer {
 public:
  Reducer(const Shape& shape, int most_chains);

  void set_chains(std::span<const Chain> chains);

  // Adds to the accumulators of the team's chains. The arrays are those of all chains.
  template <class Real>
  void run(Team team, const Real* fields, const Real* velocities,
           const ChainConstants<Real>* constants, ExactSum* accumulators);

  std::vector<double> references;  // of each chain in turn

 private:
  Shape shape_;
  bool by_rows_;
  std::vector<portable::Phase> waves_;
  std::vector<Action> actions_;
  std::optional<ShellTable> shells_;
  std::optional<RealTransform> transform_;
  std::optional<LensMeasurer<Device>> lens_;
  std::optional<ModulationMeasurer<Device>> modulation_;
};

}  // namespace phisweep::cpu
