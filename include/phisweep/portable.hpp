// What lets one piece of source give the same bits on the host and on the device.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define PHISWEEP_INLINE __host__ __device__ __forceinline__
#else
#define PHISWEEP_INLINE inline
#endif

// A loop over lanes is unrolled into a thread's registers on the device, and left to the
// vectoriser on the host.
#if defined(__CUDA_ARCH__)
#define PHISWEEP_UNROLL _Pragma("unroll")
#define PHISWEEP_ROLLED _Pragma("unroll 1")
#define PHISWEEP_EACH_LANE _Pragma("unroll")
#elif defined(__CUDACC__)
#define PHISWEEP_UNROLL
#define PHISWEEP_ROLLED
#define PHISWEEP_EACH_LANE
#else
#define PHISWEEP_UNROLL _Pragma("GCC unroll 16")
#define PHISWEEP_ROLLED
#define PHISWEEP_EACH_LANE
#endif

namespace phisweep {

// The build turns contraction off, so the only fused operations are these calls.
using std::fma;

template <class Integer>
constexpr Integer ceil_div(Integer numerator, Integer denominator) {
  return (numerator + denominator - 1) / denominator;
}

// The upper word of (high, low) << Shift.
template <int Shift>
PHISWEEP_INLINE uint32_t funnel_left(uint32_t high, uint32_t low) {
#ifdef __CUDA_ARCH__
  return __funnelshift_l(low, high, Shift);
#else
  return high << Shift | low >> (32 - Shift);
#endif
}

}  // namespace phisweep
