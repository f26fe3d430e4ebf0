#include "phisweep/detail/model/action.hpp"

#include <algorithm>
#include <limits>

#include "phisweep/detail/model/potential.hpp"

namespace phisweep {
namespace {

// The sum of the weights of a site's neighbours.
template <class Real>
double total_weight(const SiteCouplings<Real>& couplings, const Action& action, int d) {
  double total = 2.0 * d * couplings.near + 2.0 * d * (d - 1) * couplings.diagonal;
  for (const Real weight : couplings.two_step) total += 2.0 * weight;
  for (const double extra : action.extra_stiffness)
    total += 2.0 * static_cast<Real>(extra / action.energy_unit());
  return total;
}

double wave_number2(const AxisModes& modes, int mode) {
  const double sine = std::sin(std::numbers::pi * (mode + modes.shift) / modes.period);
  return 4 * sine * sine;
}

// The least dispersion over the modes of the axes up to `axis`, the others contributing k.
double softest_from(const Action& action, const Lattice& lattice, int axis, double k) {
  const AxisModes modes(lattice, axis);
  const double extra = action.extra_stiffness[axis];
  double least = std::numeric_limits<double>::infinity();
  if (axis > 0) {
    // Unless the dispersion curves upwards and falls at first, it is least at an end.
    const bool inner = action.lambda > 0 && action.stiffness + extra < 0;
    for (int mode = 0; mode <= modes.last; mode += inner ? 1 : std::max(modes.last, 1)) {
      const double own = wave_number2(modes, mode);
      least = std::min(least, softest_from(action, lattice, axis - 1, k + own) + extra * own);
    }
    return least;
  }
  // The dispersion is a parabola in K: only the two modes around its vertex can be the lowest.
  std::array candidates{0, modes.last};
  if (action.lambda > 0) {
    const double wanted =
        std::clamp(-(action.stiffness + extra) / (2 * action.lambda) - k, 0.0, 4.0);
    const int below = static_cast<int>(
        std::asin(std::sqrt(wanted) / 2) * modes.period / std::numbers::pi - modes.shift);
    candidates = {below, below + 1};
  }
  for (const int mode : candidates) {
    const double own = wave_number2(modes, mode);
    least = std::min(least, action.dispersion(k + own) + extra * own);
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

bool is_extended(const Action& action, const Lattice& lattice) {
  return has_higher_terms(action) || !action.is_isotropic() || !lattice.is_periodic();
}

double largest_wall_value(const Action& action) {
  double largest = 0;
  for (const auto& ends : action.walls) {
    for (const auto& wall : ends) {
      for (const double value : wall) largest = std::max(largest, std::abs(value));
    }
  }
  return largest;
}

Action between(const Action& from, const Action& to, double share) {
  Action action = from;
  const auto move = [&](double& one, double other) {
    if (one != other) one = (1 - share) * one + share * other;
  };
  for (const auto& [key, member] : action_parameters) move(action.*member, to.*member);
  for (const TermFacts& term : term_facts) move(action.*term.coupling, to.*term.coupling);
  for (int axis = 0; axis < max_dimensions; ++axis)
    move(action.extra_stiffness[axis], to.extra_stiffness[axis]);
  for (int number = 0; number < action.monomials.count; ++number)
    move(action.monomials.coefficients[number], to.monomials.coefficients[number]);
  return action;
}

double least_kinetic(const Action& action, const Lattice& lattice) {
  const auto extremes = kinetic_extremes(action, lattice);
  return *std::min_element(extremes.begin(), extremes.end());
}

double stiffest_mode(const Action& action, const Lattice& lattice) {
  const auto extremes = kinetic_extremes(action, lattice);
  double extra = 0;
  for (const double stiffness : action.extra_stiffness) extra += 4 * stiffness;
  return std::max(std::abs(extremes[1]), std::abs(extremes[2])) + extra;
}

double softest_mode(const Action& action, const Lattice& lattice) {
  double highest = 0;
  for (int axis = 0; axis < lattice.dimensions; ++axis) {
    const AxisModes modes(lattice, axis);
    highest += wave_number2(modes, modes.last);
  }
  const bool has_vertex = action.lambda > 0 && action.stiffness < 0;
  if (!has_vertex && action.is_isotropic() && lattice.is_periodic())
    return std::min(action.dispersion(0), action.dispersion(highest));
  // Beyond this the search takes long, and the modes are so dense that the vertex is a close bound.
  constexpr int64_t most_rows = 1 << 21;
  if (has_vertex && lattice.volume / lattice.side[0] > most_rows) {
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
  couplings.a = static_cast<Real>(
      (action.mass2 / action.energy_unit() + total_weight(couplings, action, d)) / 2);
  return couplings;
}

template SiteCouplings<float> site_couplings(const Action&, const Lattice&);
template SiteCouplings<double> site_couplings(const Action&, const Lattice&);

double sampled_mass2(const Action& action, const Lattice& lattice, Precision precision) {
  if (precision == Precision::float64) return action.mass2;
  const auto couplings = site_couplings<float>(action, lattice);
  return (2.0 * couplings.a - total_weight(couplings, action, lattice.dimensions)) *
         action.energy_unit();
}

Action sampled_action(const Action& action, const Lattice& lattice, Precision precision) {
  if (precision == Precision::float64) return action;
  const auto couplings = site_couplings<float>(action, lattice);
  const double unit = action.energy_unit();
  const double lambda = -unit / 2 * couplings.diagonal;
  // The rounding of an extended model's terms is relative, and so does not show.
  Action sampled = action;
  sampled.stiffness = unit * couplings.near - 4 * lattice.dimensions * lambda;
  sampled.mass2 = sampled_mass2(action, lattice, precision);
  sampled.gamma = 24 * unit * couplings.quartic;
  sampled.lambda = lambda;
  sampled.field = unit * couplings.field;
  return sampled;
}

}  // namespace phisweep
