#pragma once

#include "config/section.hpp"
#include "phisweep/lens.hpp"

namespace phisweep {

std::vector<Halo> read_halos(const Value& list);

}  // namespace phisweep
