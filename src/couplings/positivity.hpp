#pragma once

#include "phisweep/point.hpp"

namespace phisweep {

// A lower bound on the eigenvalues of H's quadratic part, which is exact without couplings.
double least_curvature(const Point& point);

// Whether H is sure to be convex, and so to have one minimum.
bool is_convex(const Point& point);

// Whether those eigenvalues are all above 0.
bool is_positive_definite(const Point& point);

}  // namespace phisweep
