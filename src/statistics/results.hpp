// A point's results as functions of its series' averages.
#pragma once

#include "statistics/analysis.hpp"

namespace phisweep {

// The mean of each measured column, then what the observables derive.
std::vector<Derived> results_of(const Point& point, const Averages& averages);

std::vector<std::string> scalar_result_names(const Point& point);

}  // namespace phisweep
