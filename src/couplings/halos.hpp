#pragma once

#include "base/section.hpp"
#include "phisweep/detail/model/lens.hpp"

namespace phisweep {

std::vector<Halo> read_halos(const Value& list);

}  // namespace phisweep
