#pragma once

#include "phisweep/point.hpp"

namespace phisweep {

inline constexpr size_t max_rungs = 1024;

// Joins the points that have `exchange`, and differ only in its key, into ladders. They get a
// common shape, so that they can run together. Throws InputError for a ladder of one rung.
void form_ladders(std::vector<Point>& points);

}  // namespace phisweep
