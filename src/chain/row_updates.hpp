// Metropolis hits and reflections, as a sweep by rows makes them.
#pragma once

#include "phisweep/backend.hpp"

namespace phisweep {

// 1/x within 0.3%, for a positive normal x, with the same bits everywhere and no division.
template <class Real>
PHISWEEP_INLINE Real rough_reciprocal(Real x) {
  using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
  // Negating the exponent gives a first guess, which Newton's method improves.
  constexpr auto negated = static_cast<Bits>(sizeof(Real) == 4 ? 0x7EF311C7 : 0x7FDE6238E0000000);
  const auto guess = std::bit_cast<Real>(negated - std::bit_cast<Bits>(x));
  return guess * fma(-x, guess, Real{2});
}

// The centre c of a reflection solves b = c (curvature + 4 quartic c^2), as in Reflection. With
// c = g b/curvature that is g + t g^3 = 1, whose root is near 1 - t/(1 + 3t).
template <class Real>
struct ReflectionCentre {
  Real twice_inverse;  // 2/curvature
  Real bend;           // t/b^2

  ReflectionCentre() = default;
  PHISWEEP_INLINE ReflectionCentre(Real a, Real quartic) {
    constexpr Real fluctuations = 12 * std::numbers::log2e;
    const Real inverse = 1 / (a + std::sqrt(fma(a, a, fluctuations * quartic)));
    twice_inverse = 2 * inverse;
    bend = 4 * quartic * inverse * inverse * inverse;
  }

  [[nodiscard]] PHISWEEP_INLINE Real reflected(Real phi, Real b) const {
    const Real t = bend * b * b;
    const Real g = fma(-t, rough_reciprocal(fma(Real{3}, t, Real{1})), Real{1});
    return fma(twice_inverse * b, g, -phi);
  }
};

PHISWEEP_INLINE uint32_t high_product(uint32_t one, uint32_t other) {
#ifdef __CUDA_ARCH__
  return __umulhi(one, other);
#else
  return static_cast<uint32_t>(uint64_t{one} * other >> 32);
#endif
}

// Philox2x32-10 (Salmon, Moraes, Dror and Shaw 2011) with key 0, at half the cost of Philox4x32.
// It turns each lane's two words from a counter into random ones.
template <size_t Lanes>
PHISWEEP_INLINE void short_philox(std::array<uint32_t, Lanes>& first,
                                  std::array<uint32_t, Lanes>& second) {
  constexpr uint32_t multiplier = 0xD256D193U;
  constexpr uint32_t key_step = 0x9E3779B9U;
  PHISWEEP_EACH_LANE
  for (uint32_t round = 0; round < 10; ++round) {
    PHISWEEP_EACH_LANE
    for (size_t lane = 0; lane < Lanes; ++lane) {
      const uint32_t low = multiplier * first[lane];
      first[lane] = high_product(multiplier, first[lane]) ^ (round * key_step) ^ second[lane];
      second[lane] = low;
    }
  }
}

// Sites of an extended model with one component, whose energy may also have sextic phi^6.
template <class Real, int Lanes, bool MayHaveSextic>
struct ScalarSites : Sites<Real, Lanes> {
  Real sextic;
  std::array<Real, Lanes> softness;  // as in GroupTerms

  [[nodiscard]] PHISWEEP_INLINE Real change(int lane, Real quartic, Real shift, Real next) const {
    const Real present = this->phi[lane];
    const Real square = present * present;
    const Real next_square = next * next;
    const Real even = MayHaveSextic
                          ? fma(fma(sextic, square + next_square, quartic), square + next_square,
                                fma(-sextic * square, next_square, this->a[lane]))
                          : fma(quartic, square + next_square, this->a[lane]);
    return shift * fma(next + present, even, -this->b[lane]);
  }
};

// Accept tests as in accept.hpp. The quick form, for a GPU, has no branch: it decides by a word's
// leading bits alone, and notes how close it came to a tie. A warp that came too close repeats its
// groups in the exact form.
template <class Real, int Lanes, bool Exact>
struct RowTest {
  float closest = 1;

  // Moves each site to next[lane] if the test allows it, and returns the number that moved.
  template <class AnySites, class Streams>
  PHISWEEP_INLINE int move(AnySites& sites, Real quartic, const std::array<Real, Lanes>& next,
                           const Words<Lanes>& words, const Streams& streams) {
    std::array<Real, Lanes> change;
    std::array<float, Lanes> excess;
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < Lanes; ++lane) {
      change[lane] = sites.change(lane, quartic, next[lane] - sites.phi[lane], next[lane]);
    }
    if constexpr (Exact) {
      test_moves(change, words, streams, excess);
    } else {
      PHISWEEP_EACH_LANE
      for (int lane = 0; lane < Lanes; ++lane) {
        excess[lane] = rough_excess(change[lane], words[lane]);
        closest = std::fmin(closest, std::abs(excess[lane]));
      }
    }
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
};

// A rule updates site j of each lane's group, after start_group(). Each lane of each row is a cell,
// and `origin` names their streams.
template <class Real, int Lanes, class Streams>
class RowMetropolis {
 public:
  PHISWEEP_INLINE RowMetropolis(const ChainConstants<Real>& chain, const StreamOrigin& origin)
      : options_(chain.metropolis()), streams_(origin) {}

  PHISWEEP_INLINE void start_group(int /*number*/, int /*groups_of_lane*/) {}

  template <bool Uniform, class AnySites, class Test>
  PHISWEEP_INLINE int update(int /*j*/, AnySites& sites, Test& test) {
    int accepted = 0;
    int hit = 0;
    PHISWEEP_ROLLED
    do {
      Words<Lanes> words;
      streams_.draw(words);
      std::array<Real, Lanes> next;
      PHISWEEP_EACH_LANE
      for (int lane = 0; lane < Lanes; ++lane)
        next[lane] = sites.phi[lane] + options_.proposal.shift(words[lane]);
      accepted += test.move(sites, options_.quartic, next, words, streams_);
    } while (++hit < options_.hits);
    return accepted;
  }

 private:
  Metropolis<Real> options_;
  Streams streams_;
};

// What all reflections of a pass share.
template <class Real>
struct ReflectionPass {
  Real quartic;
  ReflectionCentre<Real> uniform_centre;
  PhiloxWords first_counter{};  // of short_philox

  PHISWEEP_INLINE explicit ReflectionPass(const ChainConstants<Real>& chain)
      : quartic(chain.couplings.quartic),
        uniform_centre(chain.row_terms.well.a, chain.row_terms.well.quartic) {}
  PHISWEEP_INLINE void start(Key key, const Pass& pass) {
    first_counter = philox(counter_at(0, pass, 0), key);
  }
};

// A reflection needs only the 16 bits that lead its accept test, so one short Philox serves a
// group.
template <class Real, int Lanes>
class RowReflection {
 public:
  PHISWEEP_INLINE RowReflection(const ReflectionPass<Real>& pass, const StreamOrigin& origin)
      : pass_(pass), origin_(origin) {}

  PHISWEEP_INLINE void start_group(int number, int groups_of_lane) {
    origin_.drawn = 4 * number;
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < Lanes; ++lane) {
      const uint32_t group = (origin_.counter[0] + lane) * groups_of_lane + number;
      bits_[0][lane] = pass_.first_counter[0] + group;
      bits_[1][lane] = pass_.first_counter[1];
    }
    short_philox(bits_[0], bits_[1]);
  }

  template <bool Uniform, class AnySites, class Test>
  PHISWEEP_INLINE int update(int j, AnySites& sites, Test& test) {
    ++origin_.drawn;
    Words<Lanes> words;
    std::array<Real, Lanes> next;
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < Lanes; ++lane) {
      words[lane] = bits_[j / 2][lane] << (j % 2 * 16);  // The test goes by the upper half.
      const QuarticWell<Real> well = sites.well(lane, pass_.quartic);
      const ReflectionCentre<Real> centre =
          Uniform ? pass_.uniform_centre : ReflectionCentre<Real>(well.a, well.quartic);
      Real pull = sites.b[lane];
      if constexpr (std::is_same_v<AnySites, ScalarSites<Real, Lanes, true>> ||
                    std::is_same_v<AnySites, ScalarSites<Real, Lanes, false>>)
        pull *= sites.softness[lane];
      next[lane] = centre.reflected(sites.phi[lane], pull);
    }
    test.move(sites, pass_.quartic, next, words, origin_);
    return 0;
  }

 private:
  ReflectionPass<Real> pass_;
  StreamOrigin origin_;
  std::array<Words<Lanes>, 2> bits_{};
};

}  // namespace phisweep
