// The updates of single sites. They work on several independent sites side by side: a CPU puts
// those in vector lanes, and a GPU thread interleaves them to hide latency.
#pragma once

#include <limits>
#include <type_traits>

#include "phisweep/detail/chain/accept.hpp"
#include "phisweep/detail/model/potential.hpp"

namespace phisweep {

// The value of phi in a lane that has no site to update. No move from it is accepted.
template <class Real>
inline constexpr Real no_site = std::numeric_limits<Real>::quiet_NaN();

// The energy a phi^2 + quartic phi^4, from which a reflection takes its centre.
template <class Real>
struct QuarticWell {
  Real a, quartic;

  // The well that pulls a typical site as this one does with sextic phi^6 added. Its quartic is
  // never negative.
  [[nodiscard]] PHISWEEP_INLINE QuarticWell with_sextic(Real sextic,
                                                        const TypicalSite<Real>& site) const {
    const Real both = quartic + sextic * (15 * site.variance + Real{1.5} * site.mean2);
    const Real negative = both < 0 ? both : 0;
    return {a - 45 * sextic * site.variance * site.variance +
                negative * (6 * site.variance + 2 * site.mean2),
            both - negative};
  }
};

// One component of each site, with the energy a phi^2 + quartic phi^4 - b phi.
template <class Real, int Lanes>
struct Sites {
  std::array<Real, Lanes> phi, a, b;

  PHISWEEP_INLINE void clear() {
    for (int lane = 0; lane < Lanes; ++lane) phi[lane] = a[lane] = b[lane] = no_site<Real>;
  }
  [[nodiscard]] PHISWEEP_INLINE Real change(int lane, Real quartic, Real shift, Real next) const {
    return energy_change(a[lane], quartic, b[lane], phi[lane], shift, next);
  }
  [[nodiscard]] PHISWEEP_INLINE QuarticWell<Real> well(int lane, Real quartic) const {
    return {a[lane], quartic};
  }
};

// The same for an extended model, where each site has all its own coefficients.
template <class Real, int Lanes>
struct PolynomialSites : Sites<Real, Lanes> {
  std::array<std::array<Real, Lanes>, max_degree - 2> higher;  // of phi^3 and above
  TypicalSite<Real> typical;

  PHISWEEP_INLINE void clear() {
    Sites<Real, Lanes>::clear();
    higher = {};
  }
  PHISWEEP_INLINE void set_energy(int lane, const Polynomial<Real>& energy) {
    this->b[lane] = -energy[1];
    this->a[lane] = energy[2];
    PHISWEEP_UNROLL
    for (int power = 3; power <= max_degree; ++power) higher[power - 3][lane] = energy[power];
  }
  [[nodiscard]] PHISWEEP_INLINE Real change(int lane, Real /*quartic*/, Real shift,
                                            Real next) const {
    const auto own = [&](int power) { return coefficient(lane, power); };
    return shift * mean_slope(own, this->phi[lane], next);
  }
  [[nodiscard]] PHISWEEP_INLINE QuarticWell<Real> well(int lane, Real /*quartic*/) const {
    return QuarticWell<Real>{this->a[lane], coefficient(lane, 4)}.with_sextic(coefficient(lane, 6),
                                                                              typical);
  }

 private:
  [[nodiscard]] PHISWEEP_INLINE Real coefficient(int lane, int power) const {
    return power > 2 ? higher[power - 3][lane] : (power == 2 ? this->a[lane] : -this->b[lane]);
  }
};

// Proposes phi + shift(lane, word) in each lane, and returns the number of moves accepted.
template <class Real, int Lanes, class Streams, class Shift, template <class, int> class Kind>
PHISWEEP_INLINE int try_moves(Kind<Real, Lanes>& sites, Real quartic, Streams& streams,
                              Shift shift_of) {
  Words<Lanes> words;
  streams.draw(words);
  std::array<Real, Lanes> next;
  std::array<Real, Lanes> change;
  PHISWEEP_EACH_LANE
  for (int lane = 0; lane < Lanes; ++lane) {
    const Real phi = sites.phi[lane];
    const Real shift = shift_of(lane, words[lane]);
    next[lane] = phi + shift;
    change[lane] = sites.change(lane, quartic, shift, next[lane]);
  }
  std::array<float, Lanes> excess;
  test_moves(change, words, streams, excess);
  int accepted = 0;
  PHISWEEP_EACH_LANE
  for (int lane = 0; lane < Lanes; ++lane) {
    const Real proposed = next[lane];
    const Real present = sites.phi[lane];
    sites.phi[lane] = excess[lane] < 0 ? proposed : present;
    accepted += count_negative(excess[lane]);
  }
  return accepted;
}

// A shift drawn evenly from the odd multiples of step/2^15 between -step and step, using bits 1 to
// 15 of a word. Bit 0 of HybridTaus is weak, and the upper half belongs to the accept test.
template <class Real>
class Proposal {
 public:
  Proposal() = default;
  explicit Proposal(double step) {
    // With 15 significant bits `offset_` is exact, and so is the symmetry of the shifts.
    int exponent = 0;
    const double digits = std::round(std::ldexp(std::frexp(step, &exponent), 15));
    unit_ = static_cast<Real>(std::ldexp(digits, exponent - 30));
    offset_ = -(integer_base + 0x8000) * unit_;
  }

  [[nodiscard]] PHISWEEP_INLINE Real shift(uint32_t word) const {
    return fma(std::bit_cast<Real>(odd_base_ | (word & 0xFFFF)), unit_, offset_);
  }

 private:
  using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
  // Its lowest mantissa bit stands for 1, which saves a conversion from integer.
  static constexpr Real integer_base = 1 / std::numeric_limits<Real>::epsilon();

  // A member rather than a constant, so that the GPU keeps it in a register and saves an
  // instruction.
  Bits odd_base_ = std::bit_cast<Bits>(integer_base + 1);
  Real unit_{}, offset_{};
};

template <class Real>
struct Metropolis {
  Real quartic;
  Proposal<Real> proposal;
  int hits;

  template <int Lanes, class Streams, template <class, int> class Kind>
  PHISWEEP_INLINE int operator()(Kind<Real, Lanes>& sites, Streams& streams) const {
    int accepted = 0;
    int hit = 0;
    do {
      accepted += try_moves(sites, quartic, streams,
                            [this](int, uint32_t word) { return proposal.shift(word); });
    } while (++hit < hits);
    return accepted;
  }
};

// Overrelaxation: phi -> 2 centre - phi, with an accept test. Any centre that does not depend on
// phi is valid; the nearer it is to the site's mean, the more moves are accepted.
template <class Real>
struct Reflection {
  Real quartic;

  // The mean of the Gaussian that best fits the weight solves b = c (curvature + 4 quartic c^2).
  // This takes one fixed-point step towards it and one of Newton's.
  [[nodiscard]] PHISWEEP_INLINE Real centre(Real a, Real b) const {
    constexpr Real fluctuations = 12 * std::numbers::log2e;
    const Real curvature = a + std::sqrt(fma(a, a, fluctuations * quartic));  // > 0 for any a
    const Real square = curvature * curvature;
    const Real guess = b * square / fma(4 * quartic * b, b, square * curvature);
    const Real bend = 4 * quartic * guess * guess;
    return fma(2 * bend, guess, b) / fma(Real{3}, bend, curvature);
  }

  template <int Lanes, class Streams, template <class, int> class Kind>
  PHISWEEP_INLINE int operator()(Kind<Real, Lanes>& sites, Streams& streams) const {
    return try_moves(sites, quartic, streams, [&](int lane, uint32_t) {
      const QuarticWell<Real> well = sites.well(lane, quartic);
      return 2 * (Reflection{well.quartic}.centre(well.a, sites.b[lane]) - sites.phi[lane]);
    });
  }
};

}  // namespace phisweep
