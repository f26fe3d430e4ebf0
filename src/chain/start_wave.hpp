// The stripes or the spiral with which a replica begins.
#pragma once

#include "phisweep/point.hpp"

namespace phisweep {

// With a table of mass2, the action of the site where the potential is deepest.
Action deepest_action(const Point& point);

class StartWave {
 public:
  // For a replica whose start is_modulated().
  StartWave(const Point& point, int replica);

  [[nodiscard]] double amplitude() const { return amplitude_; }
  // The components beyond these are 0.
  [[nodiscard]] int components() const { return is_spiral_ ? 2 : 1; }
  [[nodiscard]] double at(int component, int64_t site) const;

 private:
  Lattice lattice_;
  bool is_spiral_;
  double amplitude_;
  std::vector<std::vector<Complex<double>>> factors_;  // of each axis, at each coordinate
};

}  // namespace phisweep
