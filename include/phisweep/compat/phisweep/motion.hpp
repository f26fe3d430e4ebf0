#pragma once

#include "phisweep/compat/names.hpp"
#include "phisweep/detail/chain/motion.hpp"

namespace phisweep {

template <class Loop>
void make_motion_steps(const Loop& loop, const MotionArrays& m, Equation equation,
                       bool by_transforms, uint64_t steps) {
  if (by_transforms && steps > 0) return split_steps(loop, m, steps);
  for (uint64_t step = 0; step < steps; ++step) {
    if (equation == Equation::descent) descend(loop, m);
    if (equation == Equation::wave) leapfrog(loop, m);
    if (equation == Equation::schroedinger) split_step_by_series(loop, m);
  }
}

}  // namespace phisweep
