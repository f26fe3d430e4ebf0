#pragma once

#include <optional>
#include <string>

#include "phisweep/detail/model/potential.hpp"

namespace phisweep {

// Whether a site's potential grows in every direction, with `curvature` in place of mass2. If not,
// this is the key of a term that is to blame, and it is empty if that is the quadratic one.
std::optional<std::string> term_that_unbounds(Action action, int components, double curvature);

}  // namespace phisweep
