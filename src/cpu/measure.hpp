#pragma once

#include "phisweep/backend.hpp"

namespace phisweep::cpu {

// Measures fields as a list of jobs that threads may take in any order.
class Measurer {
 public:
  Measurer(const SumsLayout& layout, const std::vector<Tile>& tiles, InstructionSet instructions);

  [[nodiscard]] int64_t jobs() const { return first_job_.back(); }

  template <class Real>
  void run(int64_t job, const Real* field, const TableView<Real>& tables,
           ExactSum* accumulators) const;

  // Writes the sample once all jobs are done, and clears the accumulators.
  void finish(ExactSum* accumulators, double* sample) const;

 private:
  SumsLayout layout_;
  const std::vector<Tile>& tiles_;
  InstructionSet instructions_;
  std::vector<portable::Phase> waves_;
  std::vector<int64_t> first_job_;  // of each axis's correlations; the tiles come before them
};

}  // namespace phisweep::cpu
