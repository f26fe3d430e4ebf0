#pragma once

#include "phisweep/backend.hpp"

namespace phisweep::cpu {

std::unique_ptr<Subdomain> make_subdomain(const SubdomainPlan& plan, int threads,
                                          InstructionSet instructions);

}  // namespace phisweep::cpu
