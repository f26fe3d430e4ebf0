#include "phisweep/detail/model/potential.hpp"

namespace phisweep {
namespace {

// The potential of a field along the first component.
Polynomial<double> along_first_component(const Action& action) {
  std::array<double, max_components> zeros{};
  Polynomial<double> sum = HigherPotential<double>(action, 1).in_component(
      0, SiteVector<double>{zeros.data(), 1, max_components});
  sum[1] -= action.field;
  sum[2] += action.mass2 / 2;
  sum[4] += action.gamma / 24;
  return sum;
}

// It may have several minima. Each lies where the slope rises through 0, on a geometric grid.
double lowest_minimum(const Polynomial<double>& potential) {
  double best = 0;
  double least = 0;
  for (const double sign : {1.0, -1.0}) {
    const auto rises = [&](double size) { return sign * slope_of(potential, sign * size) > 0; };
    double size = 1e-9;
    for (int point = 0; point < 430; ++point, size *= 1.1) {
      double low = size;
      double high = 1.1 * size;
      if (rises(low) || !rises(high)) continue;
      for (int halving = 0; halving < 52; ++halving)
        (rises((low + high) / 2) ? high : low) = (low + high) / 2;
      const double phi = sign * low;
      const double energy = phi * mean_slope([&](int n) { return potential[n]; }, 0.0, phi);
      if (energy < least - 1e-12 * std::abs(least)) {
        least = energy;
        best = phi;
      }
    }
  }
  return best;
}

}  // namespace

bool has_higher_terms(const Action& action) {
  return action.monomials.count > 0 || std::ranges::any_of(term_facts, [&](const TermFacts& term) {
           return action.*term.coupling != 0;
         });
}

bool has_rotations(const Action& action) {
  return action.monomials.count == 0 && std::ranges::all_of(term_facts, [&](const TermFacts& term) {
           return term.rotates || action.*term.coupling == 0;
         });
}

// A term keeps its sign if an even number of its odd powers is turned. Those are linear equations
// modulo 2, and the component's sign is fixed if they imply that it is not turned.
bool breaks_sign_of(const Action& action, int component) {
  std::array<uint32_t, max_components> basis{};
  const auto reduced = [&](uint32_t odd) {
    while (odd != 0 && basis[std::countr_zero(odd)] != 0) odd ^= basis[std::countr_zero(odd)];
    return odd;
  };
  const auto add = [&](uint32_t odd) {
    if (const uint32_t rest = reduced(odd); rest != 0) basis[std::countr_zero(rest)] = rest;
  };
  if (action.field != 0) add(1);
  for (const auto& [low, high] : action.walls) {
    for (int each = 0; each < max_components; ++each) {
      if (low[each] != 0 || high[each] != 0) add(1U << each);
    }
  }
  for (int number = 0; number < action.monomials.count; ++number) {
    uint32_t odd = 0;
    for (int each = 0; each < max_components; ++each)
      odd |= (action.monomials.powers[number].of(each) & 1U) << each;
    if (action.monomials.coefficients[number] != 0) add(odd);
  }
  return reduced(1U << component) == 0;
}

double classical_field(const Action& action) {
  if (has_higher_terms(action)) return lowest_minimum(along_first_component(action));
  const auto slope = [&](double phi) {
    return phi * (action.mass2 + action.gamma / 6 * phi * phi) - std::abs(action.field);
  };
  double low = 0;
  double high = 1;
  while (slope(high) <= 0 && high < 1e9) high *= 2;
  for (int halving = 0; halving < 80; ++halving) {
    (slope((low + high) / 2) <= 0 ? low : high) = (low + high) / 2;
  }
  return action.field < 0 ? -low : low;
}

CurvatureBound::CurvatureBound(const Action& action) {
  const auto add = [&](double coefficient, int degree) { sizes_[degree] += std::abs(coefficient); };
  add(action.gamma / 24, 4);
  for (const TermFacts& term : term_facts) add(action.*term.coupling / term.divisor, term.degree);
  for (int number = 0; number < action.monomials.count; ++number)
    add(action.monomials.coefficients[number], action.monomials.powers[number].degree());
}

double nonlinear_curvature(const Action& action, double length2) {
  return has_higher_terms(action) ? CurvatureBound(action).at(std::sqrt(length2))
                                  : action.gamma / 2 * length2;
}

double squared_excursion(const Action& action, const Lattice& lattice, double energy) {
  const double phi = classical_field(action);
  const double of_neighbours = 2 * site_couplings<double>(action, lattice).a * action.energy_unit();
  const CurvatureBound bound(action);
  // It is the energy over the curvature that the site meets at that distance.
  const auto is_too_narrow = [&](double variance) {
    const double curvature = of_neighbours + bound.at(std::sqrt(phi * phi + variance));
    return variance * curvature < energy;
  };
  double low = 1e-30;
  double high = 1e30;
  for (int halving = 0; halving < 16; ++halving) {
    const double middle = std::sqrt(low * high);
    (is_too_narrow(middle) ? low : high) = middle;
  }
  return low;
}

TypicalSite<double> typical_site(const Action& action, const Lattice& lattice) {
  const double phi = classical_field(action);
  const double variance = squared_excursion(action, lattice, action.temperature);
  return {phi * phi / lattice.components + variance, variance};
}

template <class Real>
ExtraTerms<Real>::ExtraTerms(const Action& action, const Lattice& lattice)
    : potential(action, action.energy_unit()), rotates(has_rotations(action)) {
  for (int axis = 0; axis < max_dimensions; ++axis) {
    extra_near[axis] = static_cast<Real>(action.extra_stiffness[axis] / action.energy_unit());
    for (const int end : {0, 1}) {
      std::ranges::transform(action.walls[axis][end], walls[axis][end].begin(),
                             [](double value) { return static_cast<Real>(value); });
    }
  }
  const auto [mean2, variance] = typical_site(action, lattice);
  typical = {static_cast<Real>(mean2), static_cast<Real>(variance)};
}

template struct ExtraTerms<float>;
template struct ExtraTerms<double>;

}  // namespace phisweep
