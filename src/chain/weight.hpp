// The W of multicanonical sampling, which gives fields the weight exp(-H/temperature + W(x)).
#pragma once

#include <vector>

namespace phisweep {

// Its slope is linear between evenly spaced knots, which is exact for a Gaussian peak. It is
// constant outside their range, and 0 at the lowest knot.
class Weight {
 public:
  Weight(double from, double to, std::vector<double> slopes);

  struct Local {
    double value;
    double slope;   // outside the range, that at its nearest end
    double spread;  // about the root of the curvature, but never 0
  };
  [[nodiscard]] Local at(double x) const;

  [[nodiscard]] const std::vector<double>& slopes() const { return slopes_; }
  // For each knot: x, W and the slope.
  [[nodiscard]] std::vector<double> table() const;

 private:
  double from_, spacing_;
  std::vector<double> slopes_, values_, spreads_;
};

}  // namespace phisweep
