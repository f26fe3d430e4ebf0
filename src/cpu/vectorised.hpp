// Compiles a piece of code once for each instruction set, and picks one at run time.
#pragma once

#include "phisweep/backend.hpp"

namespace phisweep::cpu {

#ifdef __x86_64__
// Flattening inlines all that `work` calls, so no function with wider instructions is ever shared
// with the rest of the program.
#ifdef __clang__
#define PHISWEEP_AVX512 "avx512f,avx512vl,avx512dq,avx512bw,fma,bmi2"
#else
#define PHISWEEP_AVX512 "avx512f,avx512vl,avx512dq,avx512bw,fma,bmi2,prefer-vector-width=512"
#endif

template <class Work>
[[gnu::target(PHISWEEP_AVX512), gnu::flatten, gnu::noinline]] auto with_avx512(const Work& work) {
  return work();
}

template <class Work>
[[gnu::target("avx2,fma,bmi2"), gnu::flatten, gnu::noinline]] auto with_avx2(const Work& work) {
  return work();
}
#endif

// A build for one machine has only that machine's instructions.
#ifdef PHISWEEP_ONLY_INSTRUCTIONS
inline constexpr InstructionSet only_instructions = InstructionSet::PHISWEEP_ONLY_INSTRUCTIONS;

template <class Work>
auto vectorised(InstructionSet /*instructions*/, const Work& work) {
  if constexpr (only_instructions == InstructionSet::avx512)
    return with_avx512(work);
  else
    return with_avx2(work);
}

template <class Work>
auto scalar(InstructionSet /*instructions*/, const Work& work) {
  return with_avx2(work);
}
#else
template <class Work>
[[gnu::noinline]] auto vectorised([[maybe_unused]] InstructionSet instructions, const Work& work) {
#ifdef __x86_64__
  if (instructions == InstructionSet::avx512) return with_avx512(work);
  if (instructions == InstructionSet::avx2) return with_avx2(work);
#endif
  return work();
}

// For code that needs fused multiply-adds, and gains nothing from wider vectors.
template <class Work>
[[gnu::noinline]] auto scalar([[maybe_unused]] InstructionSet instructions, const Work& work) {
#ifdef __x86_64__
  if (instructions != InstructionSet::portable) return with_avx2(work);
#endif
  return work();
}
#endif

}  // namespace phisweep::cpu
