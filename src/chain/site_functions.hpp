// The sums over sites that observables ask of a back end. A site function says what one site adds
// to them, and the same one runs on the GPU, on the CPU, and on a field that the host has read.
//
// Its `site` has these members, psi being phi_1 + i phi_2:
//
//   dimensions                 a constant
//   ends(axis)                 the lattice's AxisEnds
//   coordinate(axis)
//   centred(axis)              the coordinate, from the lattice's centre
//   psi()
//   transported(axis, sign)    psi of a nearest neighbour, parallel-transported to the site as if
//                              the lattice were periodic
//   may_have_links             a constant
//   angle(offset, axis)        the angle of the link that leaves a site nearby
//   phase(offset)              the phase of psi there, from -pi to pi. Without links it may be any
//                              rising function of the phase that keeps opposite values pi apart
//   speed2()                   the squared velocity of the wave equation
//   for_each_component(visit)  calls visit(SiteEnergy)
#pragma once

#include <tuple>

#include "phisweep/detail/chain/sums.hpp"
#include "phisweep/detail/model/force.hpp"

namespace phisweep {

// Two numbers that the observable gives with its request.
using SumOptions = decltype(SumsLayout::Extra::options);

// What a site function may redefine.
struct SiteFunction {
  static constexpr int least_dimensions = 1;
  static constexpr bool follows_links = false;
  // Whether only `relax` and `evolve` use it, so that it is not compiled for float32.
  static constexpr bool only_in_motion = false;

  // An observable may ask for several passes over the lattice, each with its own sums. This gives a
  // pass its options from the sums of the one before.
  PHISWEEP_INLINE static void refine(SumOptions& /*options*/, const ExactSum* /*before*/) {}
};

// conj(one) * other.
PHISWEEP_INLINE Complex<double> overlap(const Complex<double>& one, const Complex<double>& other) {
  return {one.re * other.re + one.im * other.im, one.re * other.im - one.im * other.re};
}

template <class Site>
PHISWEEP_INLINE int link_factor(const Site& site, int axis, int sign) {
  return site.ends(axis).factor(site.coordinate(axis), sign);
}

// It is 0 beyond a wall.
template <class Site>
PHISWEEP_INLINE Complex<double> neighbour(const Site& site, int axis, int sign) {
  return site.transported(axis, sign) * static_cast<double>(link_factor(site, axis, sign));
}

template <class Site>
PHISWEEP_INLINE Complex<double> difference_across(const Site& site, int axis) {
  return neighbour(site, axis, 1) + neighbour(site, axis, -1) * -1.0;
}

// With Dirichlet ghosts of 0.
template <class Site>
PHISWEEP_INLINE Complex<double> covariant_laplacian(const Site& site, int dimensions) {
  Complex<double> sum{};
  PHISWEEP_UNROLL
  for (int axis = 0; axis < max_dimensions; ++axis) {
    if (axis >= dimensions) break;
    const double own = site.ends(axis).mirrors_at(site.coordinate(axis)) - 2;
    sum = sum + (neighbour(site, axis, 1) + neighbour(site, axis, -1) + site.psi() * own);
  }
  return sum;
}

// The winding of psi's phase around each plaquette that lies within a radius of the z axis.
struct VortexSums : SiteFunction {
  enum Sum { plaquettes, vortices, net_charge };  // the last is of the x-y planes
  enum Option { radius, spacing };
  static constexpr int least_dimensions = 2;
  static constexpr bool follows_links = true;
  static constexpr int count(int /*dimensions*/) { return 3; }

  template <class Site, class Sums>
  PHISWEEP_INLINE static void add(const Site& site, const Action& /*action*/,
                                  const SumOptions& options, Sums& sums) {
    if (std::isfinite(options[radius])) {
      const double x = options[spacing] * site.centred(0) + options[spacing] / 2;
      const double y = options[spacing] * site.centred(1) + options[spacing] / 2;
      if (std::sqrt(x * x + y * y) > options[radius]) return;
    }
    PHISWEEP_UNROLL
    for (int other = 1; other < Site::dimensions; ++other) {
      PHISWEEP_UNROLL
      for (int one = 0; one < other; ++one) {
        if (link_factor(site, one, 1) * link_factor(site, other, 1) == 0) continue;
        const double charge = charge_of(site, one, other);
        sums[plaquettes] += 1;
        sums[vortices] += std::abs(charge);
        if (other == 1) sums[net_charge] += charge;
      }
    }
  }

 private:
  template <class Site>
  PHISWEEP_INLINE static double charge_of(const Site& site, int one, int other) {
    constexpr double turn = 2 * std::numbers::pi;
    const auto wrapped = [](double angle) {
      if constexpr (Site::may_have_links) {
        return std::remainder(angle, turn);
      } else {
        // The same, since two phases differ by a turn at most.
        return angle - turn * std::rint(angle * (1 / turn));
      }
    };
    const auto angle = [&](const Coordinates& from, int axis) {
      // The two links that a plaquette has along an axis cross its boundary together.
      const double own = site.angle(from, axis);
      return link_factor(site, axis, 1) < 0 ? own + std::numbers::pi : own;
    };
    const auto phase_change = [&](const Coordinates& from, int axis) {
      return wrapped(site.phase(moved(from, axis, 1)) - site.phase(from) - angle(from, axis));
    };
    const auto around = [&](const auto& on_link) {
      return on_link({}, one) + on_link(moved({}, one, 1), other) -
             on_link(moved({}, other, 1), one) - on_link({}, other);
    };
    return std::rint((around(phase_change) + wrapped(around(angle))) * (1 / turn));
  }
};

// For each axis, the first and second derivative of H when all its links are turned by one angle.
// H holds -stiffness/2 psi* D^2 psi + lambda/2 |D^2 psi|^2, and the angle only changes D^2.
struct TwistSums : SiteFunction {
  static constexpr bool follows_links = true;
  static constexpr int count(int dimensions) { return 2 * dimensions; }

  template <class Site, class Sums>
  PHISWEEP_INLINE static void add(const Site& site, const Action& action,
                                  const SumOptions& /*options*/, Sums& sums) {
    Complex<double> of_lambda{};
    if (action.lambda != 0) of_lambda = covariant_laplacian(site, Site::dimensions) * action.lambda;
    PHISWEEP_UNROLL
    for (int axis = 0; axis < Site::dimensions; ++axis) {
      const Complex<double> response =
          site.psi() * (-(action.stiffness + action.extra_stiffness[axis]) / 2) + of_lambda;
      // The derivatives of D^2 psi are -i times the first of these, and minus the second.
      const Complex<double> across = difference_across(site, axis);
      const Complex<double> both = neighbour(site, axis, 1) + neighbour(site, axis, -1);
      sums[2 * axis] += overlap(response, across).im;
      sums[2 * axis + 1] += action.lambda * overlap(across, across).re - overlap(response, both).re;
    }
  }
};

// L_z = sum psi* (-i)(x d/dy - y d/dx) psi / 2, with central differences, in the frame at rest.
struct AngularMomentumSum : SiteFunction {
  static constexpr int least_dimensions = 2;
  static constexpr int count(int /*dimensions*/) { return 1; }

  template <class Site, class Sums>
  PHISWEEP_INLINE static void add(const Site& site, const Action& /*action*/,
                                  const SumOptions& /*options*/, Sums& sums) {
    const Complex<double> d_angle = difference_across(site, 1) * (0.5 * site.centred(0)) +
                                    difference_across(site, 0) * (-0.5 * site.centred(1));
    sums[0] += overlap(site.psi(), d_angle).im / 2;
  }
};

// Twice the kinetic energy of the wave equation.
struct SpeedSum : SiteFunction {
  static constexpr bool only_in_motion = true;
  static constexpr int count(int /*dimensions*/) { return 1; }

  template <class Site, class Sums>
  PHISWEEP_INLINE static void add(const Site& site, const Action& /*action*/,
                                  const SumOptions& /*options*/, Sums& sums) {
    sums[0] += site.speed2();
  }
};

// The extent of a field that `relax` moves, and how far it is from dH/dphi = mu phi. At a fixed
// norm a first pass finds mu, because a residual that was expanded in mu would cancel to noise.
struct RelaxationSums : SiteFunction {
  enum Sum { moment, residual2, phi2, virial };
  enum Option { spacing, mu };
  static constexpr bool only_in_motion = true;
  static constexpr int count(int /*dimensions*/) { return 4; }

  PHISWEEP_INLINE static void refine(SumOptions& options, const ExactSum* before) {
    const double norm = before[phi2].value();
    options[mu] = norm > 0 ? before[virial].value() / norm : 0;
  }

  template <class Site, class Sums>
  PHISWEEP_INLINE static void add(const Site& site, const Action& action, const SumOptions& options,
                                  Sums& sums) {
    double radius2 = 0;
    PHISWEEP_UNROLL
    for (int axis = 0; axis < Site::dimensions; ++axis) {
      const double x = options[spacing] * site.centred(axis);
      radius2 += x * x;
    }
    site.for_each_component([&](const SiteEnergy& own) {
      const double slope = action.energy_unit() * own.slope();
      const double residual = slope - options[mu] * own.phi;
      sums[moment] += own.phi * own.phi * radius2;
      sums[residual2] += residual * residual;
      sums[phi2] += own.phi * own.phi;
      sums[virial] += own.phi * slope;
    });
  }
};

// Kinds of sums that have reductions of their own.
struct ShellPower {      // the structure factor in each shell of |k|
  enum Option { axes };  // as in ShellTable
};
struct ProfileSums {};  // the sum of each component at each x
struct Overlaps {};     // of the field with each of the chain's reference fields
// Along the axis that is its option: each component's sum in each slice, then |phi|^2's, then H's.
struct SliceSums {};
struct ModeSums {};  // as [SumsLayout::waves][component][real or imaginary part]
// Over the maps of a lens, whose halos' part is the chain's references; then the shells of kappa.
struct LensSums {
  enum Sum { convergence, convergence2, deflection2, shear2, shells };
  enum Option { weight, spacing };
};
// Of the strongest mode. Its amplitudes are as [component][real or imaginary part].
struct ModulationSums {
  enum Sum { waves, alignment = max_dimensions, amplitudes };
};

using ExtraKinds =
    std::tuple<ShellPower, ProfileSums, Overlaps, LensSums, VortexSums, TwistSums,
               AngularMomentumSum, SpeedSum, RelaxationSums, SliceSums, ModeSums, ModulationSums>;
static_assert(std::tuple_size_v<ExtraKinds> <= SumsLayout::extra_kinds);

// The index of SumsLayout::extras.
template <class Kind>
inline constexpr int kind_of = []<class... Kinds>(std::tuple<Kinds...>) {
  const std::array matches{std::is_same_v<Kind, Kinds>...};
  return static_cast<int>(std::find(matches.begin(), matches.end(), true) - matches.begin());
}(ExtraKinds{});

}  // namespace phisweep
