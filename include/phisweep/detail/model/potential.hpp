// The terms of a site's potential beyond mass2, gamma and the field. Each is a struct with
//
//   about                           its key, its column and its factor in H
//   density(phi)                    the column's value at a site, phi(c) being component c
//   expand(weight, others2, sum)    adds weight times that, as a polynomial in one component, given
//                                   the sum of the other components' squares
//
// A Number is a float or a double, or several sites' values side by side.
#pragma once

#include <tuple>

#include "phisweep/detail/model/action.hpp"

namespace phisweep {

// Entry n multiplies phi^n. Entry 0 is never used.
template <class Number>
using Polynomial = std::array<Number, max_degree + 1>;

// H has coupling/divisor times the density.
struct TermFacts {
  using Coupling = double Action::*;

  const char *key, *column;
  Coupling coupling;
  double divisor;
  int degree;
  bool rotates;  // whether all of O(N) is a symmetry of it
};

// The components of one site of a field that lies as Lattice describes.
template <class Number, class Stored = Number>
struct SiteVector {
  const Stored* first;
  int64_t spacing;
  int components;

  PHISWEEP_INLINE Number operator()(int component) const { return first[component * spacing]; }
  [[nodiscard]] PHISWEEP_INLINE Number length2_without(int left_out = -1) const {
    Number sum = 0;
    PHISWEEP_ROLLED
    for (int component = 0; component < components; ++component) {
      if (component != left_out) sum += (*this)(component) * (*this)(component);
    }
    return sum;
  }
};

// (|phi|^2)^3
struct Sextic {
  static constexpr TermFacts about{"sextic", "phi6", &Action::sextic, 720, 6, true};

  template <class Phi>
  PHISWEEP_INLINE static auto density(const Phi& phi) {
    const auto length2 = phi.length2_without();
    return length2 * length2 * length2;
  }
  template <class Number>
  PHISWEEP_INLINE static void expand(const Number& weight, const Number& others2,
                                     Polynomial<Number>& sum) {
    const Number mixed = (weight + weight + weight) * others2;
    sum[2] = sum[2] + mixed * others2;
    sum[4] = sum[4] + mixed;
    sum[6] = sum[6] + weight;
  }
};

// The sum of the components' fourth powers.
struct Anisotropy {
  static constexpr TermFacts about{"anisotropy", "component4", &Action::anisotropy, 24, 4, false};

  template <class Phi>
  PHISWEEP_INLINE static auto density(const Phi& phi) {
    decltype(phi(0)) sum = 0;
    for (int component = 0; component < phi.components; ++component) {
      const auto square = phi(component) * phi(component);
      sum += square * square;
    }
    return sum;
  }
  template <class Number>
  PHISWEEP_INLINE static void expand(const Number& weight, const Number& /*others2*/,
                                     Polynomial<Number>& sum) {
    sum[4] = sum[4] + weight;
  }
};

// A new one goes last.
using PotentialTerms = std::tuple<Sextic, Anisotropy>;
inline constexpr int potential_terms = std::tuple_size_v<PotentialTerms>;
// The tuned sweeps know this one term.
inline constexpr int sextic_term = 0;

// Calls visit(term, its number).
template <int Number = 0, class Visit>
constexpr void for_each_term(const Visit& visit) {
  if constexpr (Number < potential_terms) {
    visit(std::tuple_element_t<Number, PotentialTerms>{}, Number);
    for_each_term<Number + 1>(visit);
  }
}

inline constexpr auto term_facts = []<class... Terms>(std::tuple<Terms...>) {
  return std::array{Terms::about...};
}(PotentialTerms{});

// `product` times the powers of all components but one.
template <class Number, class Phi>
PHISWEEP_INLINE Number times_powers(Number product, Powers powers, const Phi& phi,
                                    int left_out = -1) {
  PHISWEEP_ROLLED
  for (int component = 0; powers.digits != 0; ++component, powers.digits >>= 4) {
    if (component == left_out || powers.of(0) == 0) continue;
    const Number value = phi(component);
    PHISWEEP_ROLLED
    for (int count = powers.of(0); count > 0; --count) product = product * value;
  }
  return product;
}

// All those terms, and the monomials, in some unit of energy.
template <class Real>
struct HigherPotential {
  std::array<Real, potential_terms> weights{};
  Monomials<Real> monomials{};

  HigherPotential() = default;
  HigherPotential(const Action& action, double unit)
      : monomials{action.monomials.count, action.monomials.powers} {
    for (int term = 0; term < potential_terms; ++term) {
      const TermFacts& facts = term_facts[term];
      weights[term] = static_cast<Real>(action.*facts.coupling / facts.divisor / unit);
    }
    for (int number = 0; number < monomials.count; ++number) {
      monomials.coefficients[number] =
          static_cast<Real>(action.monomials.coefficients[number] / unit);
    }
  }

  template <class Phi>
  [[nodiscard]] PHISWEEP_INLINE auto energy(const Phi& phi) const {
    using Number = decltype(phi(0));
    Number sum = 0;
    for_each_term([&](auto term, int number) { sum += weights[number] * term.density(phi); });
    for (int number = 0; number < monomials.count; ++number)
      sum += times_powers(Number{monomials.coefficients[number]}, monomials.powers[number], phi);
    return sum;
  }

  // Adds the potential as a polynomial in one component. splat(weight) makes a Number.
  template <class Number, class Phi, class Splat>
  PHISWEEP_INLINE void expand(int component, const Phi& phi, const Number& others2,
                              const Splat& splat, Polynomial<Number>& sum) const {
    for_each_term(
        [&](auto term, int number) { term.expand(splat(weights[number]), others2, sum); });
    PHISWEEP_ROLLED
    for (int number = 0; number < monomials.count; ++number) {
      const Powers powers = monomials.powers[number];
      const int own = powers.of(component);
      if (own == 0) continue;
      const Number factor =
          times_powers(splat(monomials.coefficients[number]), powers, phi, component);
      // With constant indices, a GPU keeps the sum in registers.
      PHISWEEP_UNROLL
      for (int power = 1; power <= max_degree; ++power) {
        if (power == own) sum[power] = sum[power] + factor;
      }
    }
  }

  template <class Phi>
  [[nodiscard]] PHISWEEP_INLINE auto in_component(int component, const Phi& phi) const {
    using Number = decltype(phi(0));
    Polynomial<Number> sum{};
    expand(
        component, phi, phi.length2_without(component), [](Real weight) { return Number{weight}; },
        sum);
    return sum;
  }
};

// (p(next) - p(phi))/(next - phi) by synthetic division, which takes no difference of large
// energies. With next = phi it is the derivative. p(n) is the coefficient of phi^n.
template <class Number, class Coefficient>
PHISWEEP_INLINE Number mean_slope(const Coefficient& p, Number phi, Number next) {
  Number quotient = p(max_degree);
  Number slope = quotient;
  PHISWEEP_UNROLL
  for (int power = max_degree - 1; power > 0; --power) {
    quotient = fma(quotient, phi, p(power));
    slope = fma(slope, next, quotient);
  }
  return slope;
}

template <class Number>
PHISWEEP_INLINE Number slope_of(const Polynomial<Number>& p, Number phi) {
  return mean_slope([&](int power) { return p[power]; }, phi, phi);
}

// Whether the potential has a term of this file, and whether all of O(N) is a symmetry of those.
bool has_higher_terms(const Action& action);
bool has_rotations(const Action& action);

// Whether H changes under every turning of signs that includes this component's.
bool breaks_sign_of(const Action& action, int component);

inline bool interacts(const Action& action) {
  return action.gamma != 0 || has_higher_terms(action);
}

// The uniform field of least energy along the first component.
double classical_field(const Action& action);

// The greatest curvature that the terms beyond mass2 can have where |phi| is at most `length`.
class CurvatureBound {
 public:
  explicit CurvatureBound(const Action& action);

  [[nodiscard]] PHISWEEP_INLINE double at(double length) const {
    double sum = 0;
    for (int degree = max_degree; degree >= 2; --degree)
      sum = sum * length + degree * (degree - 1) * sizes_[degree];
    return sum;
  }

 private:
  Polynomial<double> sizes_{};  // of the coefficients of each degree, added up
};

// That bound where |phi|^2 is `length2`. For the quartic term alone it is gamma/2 length2.
double nonlinear_curvature(const Action& action, double length2);

// The squares of the mean and of the width that one component of one site has, roughly, with the
// rest of the field held.
template <class Real>
struct TypicalSite {
  Real mean2, variance;
};
TypicalSite<double> typical_site(const Action& action, const Lattice& lattice);

// The squared distance from the minimum at which that site has about half this energy.
double squared_excursion(const Action& action, const Lattice& lattice, double energy);

// What an extended model adds to its SiteCouplings, in their units.
template <class Real>
struct ExtraTerms {
  HigherPotential<Real> potential;
  std::array<Real, max_dimensions> extra_near{};
  WallValues<Real> walls{};
  TypicalSite<Real> typical{};
  bool rotates = true;

  ExtraTerms() = default;
  ExtraTerms(const Action& action, const Lattice& lattice);
};

}  // namespace phisweep
