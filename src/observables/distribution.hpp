// What multicanonical runs and the observable `histogram` have in common.
#pragma once

#include "phisweep/observable.hpp"

namespace phisweep {

inline constexpr const char* log_weight_column = "log_weight";

const char* column_of(Variable variable);

// W of a field with these sums; 0 for a point that is not multicanonical.
double log_weight_of(const Point& point, const double* sums);

// Counts the walks from the outer tenth at one end of a range to that at the other.
class Crossings {
 public:
  Crossings(const Multicanonical& range, int walkers)
      : low_(range.from + (range.to - range.from) / 10),
        high_(range.to - (range.to - range.from) / 10),
        last_ends_(walkers) {}

  void take(int walker, double variable) {
    const int end = static_cast<int>(variable > high_) - static_cast<int>(variable < low_);
    if (end == 0) return;
    count += static_cast<uint64_t>(end == -last_ends_[walker]);
    last_ends_[walker] = end;
  }

  uint64_t count = 0;

 private:
  double low_, high_;
  std::vector<int> last_ends_;  // -1 or 1, and 0 before the first
};

// Saves the canonical density of a variable, in so many bins, or with 0 in as many as suit the
// rows.
void save_distribution(const Point& point, const FinishedChains& chains, Variable variable,
                       int bins);

// Gives a multicanonical point, which has its other observables, its measure() and its columns.
void add_weight_observable(Point& point);

}  // namespace phisweep
