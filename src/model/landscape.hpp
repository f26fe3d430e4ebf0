// Searches of the potential of one site, over all its components.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "phisweep/detail/model/potential.hpp"

namespace phisweep {

// Whether a site's potential grows in every direction, with `curvature` in place of mass2. If not,
// this is the key of a term that is to blame, and it is empty if that is the quadratic one.
std::optional<std::string> term_that_unbounds(Action action, int components, double curvature);

// The potential of a site, with mass2 and the field.
double site_potential(const Action& action, std::span<const double> phi);

// The uniform field of least energy, for a bounded potential. Unlike classical_field() it may point
// in any direction.
std::vector<double> lowest_uniform_field(const Action& action, int components);

}  // namespace phisweep
