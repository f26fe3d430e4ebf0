// Macros and helpers that let one function compile for CPU and GPU, and give the same bits on both.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define PHISWEEP_INLINE __host__ __device__ __forceinline__
#define PHISWEEP_CALLED __host__ __device__ __noinline__  // too long to copy into each caller
#define PHISWEEP_APART PHISWEEP_CALLED  // so long that the host must not copy it either
#define PHISWEEP_WORK __device__        // marks a lambda that a back end runs
#else
#define PHISWEEP_INLINE inline
#define PHISWEEP_CALLED
#define PHISWEEP_APART __attribute__((noinline))
#define PHISWEEP_WORK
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

// 1 if a result of arithmetic, other than zero, is negative. The GPU's NaN has no sign.
PHISWEEP_INLINE int count_negative(float result) {
#ifdef __CUDA_ARCH__
  return static_cast<int>(__float_as_uint(result) >> 31);
#else
  return static_cast<int>(result < 0);
#endif
}

// `value` if any bit of `mask` is set in `bits`, else 0. Left to itself the GPU's compiler spends
// three instructions on this, not one.
PHISWEEP_INLINE int if_bit(uint32_t bits, uint32_t mask, int value) {
#ifdef __CUDA_ARCH__
  asm("{.reg .pred p; .reg .b32 t; and.b32 t, %1, %2; setp.ne.b32 p, t, 0; selp.b32 %0, %0, 0, p;}"
      : "+r"(value)
      : "r"(bits), "r"(mask));
  return value;
#else
  return (bits & mask) != 0 ? value : 0;
#endif
}

// Returns its argument, but forces the GPU's compiler to keep it in a register instead of computing
// it again in every round of a loop. All threads of a warp must call it.
PHISWEEP_INLINE int held(int value) {
#ifdef __CUDA_ARCH__
  return __shfl_sync(~0U, value, static_cast<int>(threadIdx.x));
#else
  return value;
#endif
}

}  // namespace phisweep
