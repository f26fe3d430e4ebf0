// Random numbers. Every word is a function of a chain's key and of where and when it is used, so no
// generator state is ever stored or shared.
#pragma once

#ifdef __CUDACC__
#define QUALIFIERS static __forceinline__ __host__ __device__
#include <curand_philox4x32_x.h>
#undef QUALIFIERS
#else
#include <Random123/philox.h>
#endif

#include "phisweep/detail/base/portable_math.hpp"

namespace phisweep {

enum class Generator { hybrid_taus, philox };

using Key = std::array<uint32_t, 2>;
using PhiloxWords = std::array<uint32_t, 4>;

// Philox4x32-10: cuRAND's in CUDA code, Random123's elsewhere.
PHISWEEP_INLINE PhiloxWords philox(const PhiloxWords& counter, Key key) {
#ifdef __CUDACC__
  const uint4 words =
      curand_Philox4x32_10({counter[0], counter[1], counter[2], counter[3]}, {key[0], key[1]});
  return {words.x, words.y, words.z, words.w};
#else
  const auto words =
      philox4x32_R(10, {{counter[0], counter[1], counter[2], counter[3]}}, {{key[0], key[1]}});
  return {words.v[0], words.v[1], words.v[2], words.v[3]};
#endif
}

// What a random number is for. It is part of the counter, so no two uses share a number. There is
// room for 16, and a new one goes last.
enum class Purpose : uint32_t {
  start,
  metropolis,
  reflection,
  direction,
  bond,
  flip,
  momentum,
  trajectory,
  exchange,
  velocity,
  disorder,
  axes,
  noise,
  weight
};

inline constexpr uint64_t max_steps = uint64_t{1} << 40;
inline constexpr int max_passes = 1 << 12;

// One application of an updater to the lattice: number `index` of its kind within a step.
struct Pass {
  uint64_t step;
  Purpose purpose;
  int index;
  bool backward = false;  // whether it is for the chains whose Update says so

  // Of `count` phases or colours, the one that it takes at this turn.
  [[nodiscard]] constexpr int in_turn(int turn, int count) const {
    return backward ? count - 1 - turn : turn;
  }
};

// `cell` is a site or a cell, or 0 for a number that the whole chain shares.
// Philox's counter holds 40 bits each of cell and step, 12 of pass, 4 each of purpose and
// component, and leaves the lowest 28 bits of its last word to number the draws.
PHISWEEP_INLINE PhiloxWords counter_at(uint64_t cell, const Pass& pass, int component) {
  return {static_cast<uint32_t>(cell), static_cast<uint32_t>(pass.step),
          static_cast<uint32_t>(cell >> 32 | pass.step >> 32 << 8) |
              static_cast<uint32_t>(pass.index) << 16 | static_cast<uint32_t>(pass.purpose) << 28,
          static_cast<uint32_t>(component) << 28};
}

// In (0, 1), from 52 bits.
PHISWEEP_INLINE double uniform(uint32_t high, uint32_t low) {
  return (static_cast<double>((uint64_t{high} << 32 | low) >> 12) + 0.5) * 0x1p-52;
}

PHISWEEP_INLINE double gaussian(const PhiloxWords& words) {
  return std::sqrt(-2 * portable::log(uniform(words[0], words[1]))) *
         portable::phase(uniform(words[2], words[3])).cos;
}

template <int Lanes>
using Words = std::array<uint32_t, Lanes>;

// Where the random streams of several cells begin, one for each lane. Every lane draws in every
// round, even if its cell has no site then, so a site's numbers do not depend on how cells are
// grouped.
struct StreamOrigin {
  Key key;
  PhiloxWords counter;  // of lane 0
  uint32_t spacing;     // cells from one lane to the next
  uint32_t drawn = 0;

  [[nodiscard]] PHISWEEP_INLINE PhiloxWords block(int lane, uint32_t number) const {
    return philox({counter[0] + lane * spacing, counter[1], counter[2], counter[3] | number}, key);
  }

  // 32 more random bits, for an accept test that the last word could not decide. The stream does
  // not advance.
  [[nodiscard]] PHISWEEP_INLINE uint32_t spare(int lane) const {
    return block(lane, 1U << 27 | drawn)[0];
  }
};

// The bit sequence x[n + Degree] = x[n + Tap] ^ x[n], read in steps of Shift bits. A state is 32
// consecutive bits, the oldest highest; holding them all saves a step its masks.
template <int Degree, int Tap, int Shift>
struct Tausworthe {
  static constexpr int surplus = 32 - Degree;

  // The set bit keeps the sequence from being all zeros.
  PHISWEEP_INLINE static uint32_t seeded(uint32_t seed) {
    const uint32_t z = (seed | 128) >> surplus << surplus;
    return z | (z << Tap ^ z) >> Degree;
  }
  PHISWEEP_INLINE static uint32_t advanced(uint32_t z) {
#ifdef __CUDA_ARCH__
    return __funnelshift_l(z << (surplus + Tap) ^ z << surplus, z, Shift);
#else
    return z << Shift | (z << Tap ^ z) >> (Degree - Shift);
#endif
  }
};

// L'Ecuyer's three Tausworthe generators combined with a linear congruential one (Howes and
// Thomas, GPU Gems 3, chapter 37), each stream seeded by four words of Philox.
template <int Lanes>
class HybridTaus {
 public:
  PHISWEEP_INLINE explicit HybridTaus(const StreamOrigin& origin) : origin_(origin) {
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < Lanes; ++lane) {
      const PhiloxWords seed = origin.block(lane, 0);
      first_[lane] = First::seeded(seed[0]);
      second_[lane] = Second::seeded(seed[1]);
      third_[lane] = Third::seeded(seed[2]);
      congruential_[lane] = seed[3];
    }
  }

  PHISWEEP_INLINE void draw(Words<Lanes>& words) {
    ++origin_.drawn;
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < Lanes; ++lane) {
      first_[lane] = First::advanced(first_[lane]);
      second_[lane] = Second::advanced(second_[lane]);
      third_[lane] = Third::advanced(third_[lane]);
      congruential_[lane] = 1664525U * congruential_[lane] + 1013904223U;
      words[lane] = first_[lane] ^ second_[lane] ^ third_[lane] ^ congruential_[lane];
    }
  }

  [[nodiscard]] PHISWEEP_INLINE uint32_t spare(int lane) const { return origin_.spare(lane); }

 private:
  using First = Tausworthe<31, 13, 12>;
  using Second = Tausworthe<29, 2, 4>;
  using Third = Tausworthe<28, 3, 17>;

  StreamOrigin origin_;
  Words<Lanes> first_, second_, third_, congruential_;
};

template <int Lanes>
class Philox {
 public:
  PHISWEEP_INLINE explicit Philox(const StreamOrigin& origin) : origin_(origin) {}

  PHISWEEP_INLINE void draw(Words<Lanes>& words) {
    if (origin_.drawn % 4 == 0) {
      PHISWEEP_EACH_LANE
      for (int lane = 0; lane < Lanes; ++lane) {
        const PhiloxWords block = origin_.block(lane, origin_.drawn / 4);
        words[lane] = block[0];
        waiting_[0][lane] = block[1];
        waiting_[1][lane] = block[2];
        waiting_[2][lane] = block[3];
      }
    } else {
      words = waiting_[0];
      waiting_[0] = waiting_[1];
      waiting_[1] = waiting_[2];
    }
    ++origin_.drawn;
  }

  [[nodiscard]] PHISWEEP_INLINE uint32_t spare(int lane) const { return origin_.spare(lane); }

 private:
  StreamOrigin origin_;
  std::array<Words<Lanes>, 3> waiting_{};
};

// Names a generator as a type: typename Family::template Streams<Lanes>.
template <template <int> class Kind>
struct GeneratorFamily {
  template <int Lanes>
  using Streams = Kind<Lanes>;
};

// Calls work(GeneratorFamily<...>{}).
template <class Work>
decltype(auto) with_generator(Generator generator, Work&& work) {
  return generator == Generator::hybrid_taus ? work(GeneratorFamily<HybridTaus>{})
                                             : work(GeneratorFamily<Philox>{});
}

}  // namespace phisweep
