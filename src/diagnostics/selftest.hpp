// Checks a machine's back ends against each other and against exact results.
#pragma once

#include "parallel/communicator.hpp"
#include "parallel/process_grid.hpp"
#include "phisweep/point.hpp"

namespace phisweep {

// Runs a few steps of the point on both, and says what differs. Empty if all bits agree.
std::string difference_between(const Point& point, const Backend& one, const Backend& other);

// Run files that between them take every path through the kernels. The thorough set has every
// combination of shape, stencil, precision and generator.
std::vector<std::string> kernel_cases(bool thorough);
// The same with couplings, and for those runs of relax and evolve that need no FFT.
std::vector<std::string> coupled_kernel_cases(bool thorough);
// The same for extended models, and for dynamics.
std::vector<std::string> extended_kernel_cases(bool thorough);
// Some of all those, with a shape that is weighted.
std::vector<std::string> weighted_kernel_cases(bool thorough);
// Those that measure `modulation`.
std::vector<std::string> modulated_kernel_cases();

struct SplitCase {
  Point point;
  Split split;
};
// Those of the cases above that have several tiles, on various grids of ranks.
std::vector<SplitCase> split_cases(bool thorough);

// Like difference_between(), for a whole lattice on one back end and a split one on the other. The
// ranks are threads, and `through` may wrap their communicators.
using CommunicatorWrapper = std::function<std::unique_ptr<Communicator>(Communicator&)>;
std::string difference_when_split(const SplitCase& each, const Backend& whole, const Backend& split,
                                  const CommunicatorWrapper& through = {});

struct Check {
  std::string name;
  bool passed;
  std::string detail;
};

// `gpus` holds the tuned and the general kernels, or nothing.
void selftest(const std::vector<const Backend*>& gpus, int threads,
              const std::function<void(const Check&)>& report);

}  // namespace phisweep
