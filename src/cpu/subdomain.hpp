#pragma once

#include "phisweep/backend.hpp"

namespace phisweep::cpu {

std::unique_ptr<LatticeBlock> make_block(const BlockPlan& plan, int threads,
                                         InstructionSet instructions);

}  // namespace phisweep::cpu
