// What may be wrong with a point's results.
#pragma once

#include <optional>

#include "observables/doubts.hpp"

namespace phisweep {

// Whether each replica is at least 50 autocorrelation times long.
bool is_long_enough(const Summary& summary);
// The first of the point's targets that is not met, once they are multiplied by `allowance`.
std::optional<std::string> missed_target(const Point& point, const Summary& summary,
                                         double allowance = 1);

// These add the warnings and remarks that apply.
void check_equilibrium(Summary& summary, const Point& point, const Series& series);
void check_direction(Summary& summary, const Point& point);
void check_acceptances(Summary& summary, const Point& point);
void check_rounding(Summary& summary, const Point& point, double phi2_variance);

}  // namespace phisweep
