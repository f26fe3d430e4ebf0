// Learns the W that makes a histogram flat, from where some walkers go.
#pragma once

#include <span>

#include "chain/weight.hpp"
#include "observables/distribution.hpp"

namespace phisweep {

// It corrects each slope by the counts on either side of its knot, with a gain that falls as they
// add up. Local corrections reach a depth of exp(-1000) as soon as one of exp(-10).
class WeightSearch {
 public:
  explicit WeightSearch(const Multicanonical& range);

  // Takes each walker's variable after one more step.
  void take(std::span<const double> variables);
  [[nodiscard]] bool is_done() const { return is_done_; }
  // Its address never changes.
  [[nodiscard]] const Weight& weight() const { return weight_; }

 private:
  void place_knots();
  void correct_slopes();
  [[nodiscard]] bool has_converged() const;

  Multicanonical range_;
  Weight weight_;
  uint64_t steps_ = 0;
  bool is_done_ = false;
  std::vector<double> last_variables_, squared_moves_;  // of each walker, before there are knots
  // For the intervals between the knots: the visits since the last correction, those of all time
  // with the early ones fading, and those since the steps last doubled.
  std::vector<double> counts_, evidence_, recent_counts_;
  Crossings crossings_;  // since the steps last doubled
};

}  // namespace phisweep
