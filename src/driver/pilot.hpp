#pragma once

#include <functional>

#include "phisweep/point.hpp"

namespace phisweep {

// The update of each point, with what its run file left open filled in by pilot chains. A point's
// result depends on nothing but its own model, seed, precision, generator and update. There are
// none if it is told to stop.
std::vector<Update> tune(
    const std::vector<const Point*>& points, const EnsembleFactory& factory,
    const std::function<bool()>& should_stop = [] { return false; });

// The mass2 at which each point has its number of particles. The same holds for it.
std::vector<double> tune_mass2(const std::vector<const Point*>& points,
                               const EnsembleFactory& factory,
                               const std::function<bool()>& should_stop);

}  // namespace phisweep
