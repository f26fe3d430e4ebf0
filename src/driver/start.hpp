#pragma once

#include "phisweep/point.hpp"

namespace phisweep {

// Gives a chain of an ensemble the state that a replica has at step 0. `file` holds its field, or
// is empty.
void start_chain(const Point& point, int replica, const std::filesystem::path& file,
                 Ensemble& ensemble, int chain);

}  // namespace phisweep
