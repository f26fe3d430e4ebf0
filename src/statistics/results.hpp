#pragma once

#include "phisweep/point.hpp"

namespace phisweep {

// The names of those of a point's results that are single numbers.
std::vector<std::string> scalar_result_names(const Point& point);

// Throws InputError if two columns or results, or two files of kept fields, have one name.
void require_distinct_names(const Point& point);

}  // namespace phisweep
