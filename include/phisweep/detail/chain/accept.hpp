// The Metropolis test, from half a random word.
//
// A move is accepted when a 48-bit uniform number is below portable::exp2(-change). The word's
// upper 16 bits lead that number, and with any rough exponential they decide all but one test in
// 30,000. Only such a near tie draws the other 32 bits and takes the portable exponential, so no
// decision depends on a machine's own.
#pragma once

#include "phisweep/detail/base/random.hpp"

namespace phisweep {

// A test closer than this needs the other 32 bits: 2^-16, and an eighth more for the error of
// rough_exp2.
inline constexpr float near_tie = 0x1.2p-16F;

// 2^x within 1e-6 where that is below 2, and 2 or more elsewhere.
PHISWEEP_INLINE float rough_exp2(float x) {
#ifdef __CUDA_ARCH__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  x = x > -60 ? x : -60;
  x = x < 2 ? x : 2;
  constexpr float rounder = 0x1.8p23F;  // Adding it leaves the nearest integer in the low bits.
  const float rounded = x + rounder;
  // Chebyshev's interpolant of 2^t for |t| <= 1/2.
  const float t = x - (rounded - rounder);
  const float high_orders = fma(fma(0.00133908634F, t, 0.00967603192F), t, 0.0555035711F);
  const float series = fma(fma(fma(high_orders, t, 0.240221075F), t, 0.693147188F), t, 1.00000008F);
  return std::bit_cast<float>(std::bit_cast<uint32_t>(series) +
                              (std::bit_cast<uint32_t>(rounded) << 23));
#endif
}

// The test with all 48 bits. `change` is that of the energy; NaN is rejected.
PHISWEEP_INLINE bool accepts(double change, uint32_t word, uint32_t spare) {
  if (change <= 0) return true;
  const auto number = static_cast<double>(uint64_t{word >> 16} << 32 | spare);
  return change < 60 && (number + 0.5) * 0x1p-48 < portable::exp2(-change);
}

// The uniform number less the acceptance probability, both roughly.
template <class Real>
PHISWEEP_INLINE float rough_excess(Real change, uint32_t word) {
  return fma(static_cast<float>(word), 0x1p-32F, -rough_exp2(-static_cast<float>(change)));
}

// Tests one move in each lane. excess[lane] is the uniform number less the acceptance probability,
// and is negative exactly where accepts() holds.
template <class Real, size_t Lanes, class Streams>
PHISWEEP_INLINE void test_moves(const std::array<Real, Lanes>& change,
                                const std::array<uint32_t, Lanes>& words, const Streams& streams,
                                std::array<float, Lanes>& excess) {
  int ties = 0;
  PHISWEEP_EACH_LANE
  for (size_t lane = 0; lane < Lanes; ++lane) {
    excess[lane] = rough_excess(change[lane], words[lane]);
    ties |= static_cast<int>(std::abs(excess[lane]) < near_tie);
  }
  if (ties == 0) [[likely]] {
    return;
  }
  PHISWEEP_EACH_LANE
  for (size_t lane = 0; lane < Lanes; ++lane) {
    if (std::abs(excess[lane]) <= near_tie) {
      excess[lane] = accepts(change[lane], words[lane], streams.spare(lane)) ? -1 : 1;
    }
  }
}

}  // namespace phisweep
