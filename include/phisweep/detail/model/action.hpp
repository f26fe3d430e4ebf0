// The model. Configurations have the weight exp(-H/temperature), with
//
//   H = sum_x [ stiffness/2 |grad phi|^2 + mass2/2 |phi|^2 + gamma/24 (|phi|^2)^2
//               + lambda/2 |Laplacian phi|^2 - field phi_1 ]
//
// A model that has more is called extended: the terms of potential.hpp, a stiffness for each axis,
// or the boundaries of boundary.hpp.
#pragma once

#include <numbers>
#include <string_view>

#include "phisweep/detail/base/portable_math.hpp"
#include "phisweep/detail/model/lattice.hpp"

namespace phisweep {

inline constexpr int max_degree = 8;
inline constexpr int max_monomials = 32;

// The product of each component to its own power.
struct Powers {
  uint64_t digits = 0;  // four bits for each component

  [[nodiscard]] constexpr int of(int component) const {
    return static_cast<int>(digits >> 4 * component & 15);
  }
  [[nodiscard]] constexpr int degree() const {
    int sum = 0;
    for (uint64_t rest = digits; rest != 0; rest >>= 4) sum += static_cast<int>(rest & 15);
    return sum;
  }
  bool operator==(const Powers&) const = default;
};

template <class Real>
struct Monomials {
  int count = 0;
  std::array<Powers, max_monomials> powers{};
  std::array<Real, max_monomials> coefficients{};

  bool operator==(const Monomials&) const = default;
};

// The ghosts of Dirichlet boundaries, as [axis][low or high end][component].
template <class Real>
using WallValues = std::array<std::array<std::array<Real, max_components>, 2>, max_dimensions>;

struct Action {
  double stiffness = 1;
  double mass2 = 0;
  double gamma = 0;
  double lambda = 0;
  double field = 0;
  double temperature = 1;
  double sextic = 0;
  double anisotropy = 0;
  // Of each axis, beyond `stiffness`, which is the least. dispersion() leaves it out.
  std::array<double, max_dimensions> extra_stiffness{};
  Monomials<double> monomials{};
  WallValues<double> walls{};

  // H of a plane wave with K = sum 4 sin^2(k/2) is dispersion(K)/2 times its squared norm.
  [[nodiscard]] constexpr double dispersion(double k) const { return mass2 + kinetic(k); }
  [[nodiscard]] constexpr double kinetic(double k) const { return k * (stiffness + lambda * k); }
  // The unit of energy in SiteCouplings.
  [[nodiscard]] constexpr double energy_unit() const { return temperature * std::numbers::ln2; }
  [[nodiscard]] constexpr bool is_isotropic() const {
    return extra_stiffness == decltype(extra_stiffness){};
  }
  [[nodiscard]] constexpr bool has_wall_values() const { return walls != decltype(walls){}; }

  bool operator==(const Action&) const = default;
};

// The keys that every run file has. They are hashed in this order into a chain's random key.
inline constexpr std::array<std::pair<std::string_view, double Action::*>, 6> action_parameters{
    {{"stiffness", &Action::stiffness},
     {"mass2", &Action::mass2},
     {"gamma", &Action::gamma},
     {"lambda", &Action::lambda},
     {"field", &Action::field},
     {"temperature", &Action::temperature}}};

// Whether the model has more than the H above.
bool is_extended(const Action& action, const Lattice& lattice);

double largest_wall_value(const Action& action);

// from + share (to - from), in every coupling. Both must have the same powers and walls.
Action between(const Action& from, const Action& to, double share);

// An axis's own modes: plane waves, or standing ones between walls. Mode n has
// k = 2 pi (n + shift)/period, which rises from n = 0 up to `last`.
struct AxisModes {
  double shift = 0, period;
  int last;

  PHISWEEP_INLINE AxisModes(const Lattice& lattice, int axis)
      : period(lattice.side[axis]), last(lattice.side[axis] / 2) {
    const AxisEnds& ends = lattice.ends[axis];
    if (ends.boundary == Boundary::antiperiodic) {
      shift = 0.5;
      last = (lattice.side[axis] - 1) / 2;
    } else if (ends.has_walls()) {
      shift = ends.boundary == Boundary::dirichlet ? 1 : 0;
      period = 2 * (period + shift);
      last = lattice.side[axis] - 1;
    }
  }
};

// The least dispersion among the lattice's modes.
double softest_mode(const Action& action, const Lattice& lattice);

// Bounds on the kinetic energy of a mode, from below and on its size, which hold with links too.
double least_kinetic(const Action& action, const Lattice& lattice);
double stiffest_mode(const Action& action, const Lattice& lattice);

// K of the plane wave with mode numbers n, from the lattice's lowest_waves().
PHISWEEP_INLINE double wave_number2(const Lattice& lattice, const portable::Phase* waves,
                                    const Coordinates& n) {
  double k = 0;
  PHISWEEP_UNROLL
  for (int axis = 0; axis < max_dimensions; ++axis) {
    if (axis >= lattice.dimensions) break;
    k += 2 - 2 * waves[n[axis]].cos;
    waves += lattice.side[axis];
  }
  return k;
}

// The kinetic energy of that plane wave.
PHISWEEP_INLINE double kinetic_of_wave(const Action& action, const Lattice& lattice,
                                       const portable::Phase* waves, const Coordinates& n) {
  double energy = action.kinetic(wave_number2(lattice, waves, n));
  PHISWEEP_UNROLL
  for (int axis = 0; axis < max_dimensions; ++axis) {
    if (axis >= lattice.dimensions) break;
    energy += action.extra_stiffness[axis] * (2 - 2 * waves[n[axis]].cos);
    waves += lattice.side[axis];
  }
  return energy;
}

// Given the rest of the field, one component of one site has the energy
//
//   (a + 2 quartic |other components|^2) phi^2 + quartic phi^4 - b phi,
//
// b being local_field() below. Energies are in units of temperature ln 2: the weight is 2^-energy.
template <class Real>
struct SiteCouplings {
  Real a, quartic;
  Real near, diagonal;
  std::array<Real, max_dimensions> two_step;
  Real field;
};

template <class Real>
SiteCouplings<Real> site_couplings(const Action& action, const Lattice& lattice);

// The mass2 that the couplings stand for once they are rounded to `precision`.
double sampled_mass2(const Action& action, const Lattice& lattice, Precision precision);
// The whole action that they stand for.
Action sampled_action(const Action& action, const Lattice& lattice, Precision precision);

// The coefficient b above: the weighted sum of a site's neighbours, plus the external field.
// site[hop(axis, distance)] is a neighbour's value, and hops can be added.
template <class Stencil, class Real, class Site, class Hop>
PHISWEEP_INLINE Real local_field(Stencil stencil, const SiteCouplings<Real>& couplings,
                                 int component, const Site& site, const Hop& hop) {
  const decltype(hop(0, 1)) here{};
  const auto pair = [&](auto centre, int axis, int distance) {
    return site[centre + hop(axis, distance)] + site[centre + hop(axis, -distance)];
  };
  Real near = pair(here, 0, 1);
  PHISWEEP_UNROLL
  for (int axis = 1; axis < max_dimensions; ++axis) {
    if (axis < stencil.dimensions) near += pair(here, axis, 1);
  }
  Real b = fma(couplings.near, near, component == 0 ? couplings.field : Real{0});
  if (!stencil.wide) return b;

  b = fma(couplings.two_step[0], pair(here, 0, 2), b);
  PHISWEEP_UNROLL
  for (int axis = 1; axis < max_dimensions; ++axis) {
    if (axis >= stencil.dimensions) break;
    b = fma(couplings.two_step[axis], pair(here, axis, 2), b);
    PHISWEEP_UNROLL
    for (int other = 0; other < axis; ++other) {
      b = fma(couplings.diagonal, pair(hop(axis, 1), other, 1) + pair(hop(axis, -1), other, 1), b);
    }
  }
  return b;
}

// Adds to `a` what another component of the same site contributes through the quartic term.
template <class Real>
PHISWEEP_INLINE Real with_other_component(Real a, Real quartic, Real other) {
  return fma(2 * quartic * other, other, a);
}

// The change of a phi^2 + quartic phi^4 - b phi on going to next = phi + shift. Factored, it stays
// accurate when the energy itself is large.
template <class Real>
PHISWEEP_INLINE Real energy_change(Real a, Real quartic, Real b, Real phi, Real shift, Real next) {
  return shift * fma(next + phi, fma(quartic, fma(next, next, phi * phi), a), -b);
}

}  // namespace phisweep
