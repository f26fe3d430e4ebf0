// What may be wrong with the results of `evolve` and `relax`. These add the warnings that apply.
#pragma once

#include "observables/doubts.hpp"

namespace phisweep {

// `first_rows` holds each replica's row at time 0, and `series` the later ones.
void check_evolution(Summary& summary, const Point& point, std::span<const double> first_rows,
                     const Series& series);

// For a descent that has converged on this field, in so many steps.
void check_minimum(Summary& summary, const Point& point,
                   const std::function<std::vector<double>()>& field, uint64_t steps);

}  // namespace phisweep
