// The rules of a run, for a Simulation: when it is thermalised, and how long it is measured.
#pragma once

#include "driver/simulation.hpp"

namespace phisweep {

// Steps until the checks of thermalisation pass or reach their cap, counting from the present step.
StoppingDecisions settle(Simulation& simulation, const Poll& poll);

// Thermalises, and gives the rows of the point's schedule or so many evenly spaced ones, as
// [row][replica][place]. `after_row`, if there is one, sees the fields of each.
std::vector<double> measure_series(Simulation& simulation, std::optional<uint64_t> measurements,
                                   const std::function<void()>& after_row, const Poll& poll);

// The point with further columns. Throws InputError if one of their names is taken.
Point with_columns(Point point, const std::vector<Column>& more);
// For rows that hold the point's columns, and then `more`.
Summary summarise_rows(const Simulation& simulation, std::span<const double> rows,
                       const std::vector<Column>& more);

// Thermalises, and finds the steps after which a field's correlation with an earlier one is 1%.
// What casts doubt on that is added to the warnings.
uint64_t independent_spacing(Simulation& simulation, const Poll& poll);
// Throws InputError unless the point's fields are samples of one equilibrium.
void require_samples(const Point& point);

}  // namespace phisweep
