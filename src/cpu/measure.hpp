#pragma once

#include "phisweep/backend.hpp"

namespace phisweep::cpu {

// Makes the sums of sums.hpp, as a list of jobs that threads may take in any order.
class Measurer {
 public:
  // Leaves the standard sums of a lattice that is swept by rows to the Reducer.
  Measurer(const Shape& shape, const std::vector<Tile>& tiles, InstructionSet instructions);
  // For a subdomain, whose jobs are its tiles alone.
  Measurer(const SumsLayout& layout, const SubdomainLayout& subdomain,
           const std::vector<Tile>& tiles, InstructionSet instructions);

  [[nodiscard]] int64_t jobs() const { return first_job_.back(); }

  template <class Real>
  void run(int64_t job, const Real* field, const ChainConstants<Real>& chain,
           ExactSum* accumulators) const;

  template <class Real>
  void sum_lines(int axis, const Lines& lines, int64_t partial, const Real* values,
                 ExactSum* accumulators) const;

 private:
  SumsLayout layout_;
  SumsLayout tile_layout_;  // with the lattice in which the tiles lie
  const std::vector<Tile>& tiles_;
  InstructionSet instructions_;
  bool sums_sites_ = true;
  std::vector<portable::Phase> waves_;
  std::vector<int64_t> first_job_;  // of each axis's correlations; the tiles come before them
};

// Writes the sample once all jobs are done, and clears the accumulators.
void finish_sample(const SumsLayout& layout, InstructionSet instructions, ExactSum* accumulators,
                   double* sample);

}  // namespace phisweep::cpu
