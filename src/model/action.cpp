#include "phisweep/detail/model/action.hpp"

#include <algorithm>
#include <limits>

namespace phisweep {
namespace {

// The sum of the weights with which local_field() takes the neighbours.
template <class Real>
double total_weight(const SiteCouplings<Real>& couplings, int d) {
  double total = 2.0 * d * couplings.near + 2.0 * d * (d - 1) * couplings.diagonal;
  for (const Real weight : couplings.two_step) total += 2.0 * weight;
  return total;
}

double wave_number2(int mode, int side) {
  const double sine = std::sin(std::numbers::pi * mode / side);
  return 4 * sine * sine;
}

// The least dispersion over the modes of the axes up to `axis`, the others contributing k.
double softest_from(const Action& action, const Lattice& lattice, int axis, double k) {
  const int side = lattice.side[axis];
  double least = std::numeric_limits<double>::infinity();
  if (axis > 0) {
    for (int mode = 0; mode <= side / 2; ++mode) {
      least =
          std::min(least, softest_from(action, lattice, axis - 1, k + wave_number2(mode, side)));
    }
    return least;
  }
  // The dispersion is a parabola in K: only the two modes around its vertex can be the lowest.
  const double wanted = std::clamp(-action.stiffness / (2 * action.lambda) - k, 0.0, 4.0);
  const int below = static_cast<int>(std::asin(std::sqrt(wanted) / 2) * side / std::numbers::pi);
  for (const int mode : {below, below + 1}) {
    least = std::min(least, action.dispersion(k + wave_number2(mode, side)));
  }
  return least;
}

// At both ends of K's range, and at the parabola's vertex.
std::array<double, 3> kinetic_extremes(const Action& action, const Lattice& lattice) {
  const double highest = 4.0 * lattice.dimensions;
  const double vertex = action.lambda == 0 ? 0 : -action.stiffness / (2 * action.lambda);
  return {0, action.kinetic(highest), action.kinetic(std::clamp(vertex, 0.0, highest))};
}

}  // namespace

double least_kinetic(const Action& action, const Lattice& lattice) {
  const auto extremes = kinetic_extremes(action, lattice);
  return *std::min_element(extremes.begin(), extremes.end());
}

double stiffest_mode(const Action& action, const Lattice& lattice) {
  const auto extremes = kinetic_extremes(action, lattice);
  return std::max(std::abs(extremes[1]), std::abs(extremes[2]));
}

double softest_mode(const Action& action, const Lattice& lattice) {
  double highest = 0;
  for (const int side : lattice.sides()) highest += wave_number2(side / 2, side);
  if (action.lambda <= 0 || action.stiffness >= 0) {
    return std::min(action.dispersion(0), action.dispersion(highest));
  }
  // Beyond this the search takes long, and the modes are so dense that the vertex is a close bound.
  constexpr int64_t most_rows = 1 << 21;
  if (lattice.volume / lattice.side[0] > most_rows) {
    return action.dispersion(std::min(-action.stiffness / (2 * action.lambda), highest));
  }
  return softest_from(action, lattice, lattice.dimensions - 1, 0);
}

template <class Real>
SiteCouplings<Real> site_couplings(const Action& action, const Lattice& lattice) {
  const int d = lattice.dimensions;
  const auto scaled = [&](double energy) {
    return static_cast<Real>(energy / action.energy_unit());
  };
  SiteCouplings<Real> couplings{};
  couplings.quartic = scaled(action.gamma / 24);
  couplings.field = scaled(action.field);
  couplings.near = scaled(action.stiffness + 4 * d * action.lambda);
  couplings.diagonal = scaled(-2 * action.lambda);
  for (int axis = 0; axis < d; ++axis) {
    // On a side of 2, two steps lead back to the site itself, so the term belongs in `a`.
    if (lattice.side[axis] > 2) couplings.two_step[axis] = scaled(-action.lambda);
  }
  // A uniform field feels mass2 alone. Fixing `a` by that, from the rounded weights, keeps their
  // rounding out of mass2. On sides above 2 it is d stiffness + mass2/2 + d (2d + 1) lambda.
  couplings.a =
      static_cast<Real>((action.mass2 / action.energy_unit() + total_weight(couplings, d)) / 2);
  return couplings;
}

template SiteCouplings<float> site_couplings(const Action&, const Lattice&);
template SiteCouplings<double> site_couplings(const Action&, const Lattice&);

double sampled_mass2(const Action& action, const Lattice& lattice, Precision precision) {
  if (precision == Precision::float64) return action.mass2;
  const auto couplings = site_couplings<float>(action, lattice);
  return (2.0 * couplings.a - total_weight(couplings, lattice.dimensions)) * action.energy_unit();
}

Action sampled_action(const Action& action, const Lattice& lattice, Precision precision) {
  if (precision == Precision::float64) return action;
  const auto couplings = site_couplings<float>(action, lattice);
  const double unit = action.energy_unit();
  const double lambda = -unit / 2 * couplings.diagonal;
  return {.stiffness = unit * couplings.near - 4 * lattice.dimensions * lambda,
          .mass2 = sampled_mass2(action, lattice, precision),
          .gamma = 24 * unit * couplings.quartic,
          .lambda = lambda,
          .field = unit * couplings.field,
          .temperature = action.temperature};
}

}  // namespace phisweep
