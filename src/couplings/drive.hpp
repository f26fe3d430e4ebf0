// How a formula changes with the time, as far as the choice of a time step must know.
#pragma once

#include "couplings/coupling.hpp"

namespace phisweep {

// Estimates it from the formula's values at sites and times that are spread over the whole run.
Drive survey_drive(const std::function<double(int64_t site, double time)>& value_at, Table table,
                   int64_t sites, double duration);

}  // namespace phisweep
