// Pilots are short chains that choose what a run file left open. A point's result depends only on
// its own model, seed, precision, generator and update. Results are empty if they are told to stop.
#pragma once

#include "phisweep/point.hpp"

namespace phisweep {

class PointStore;

// The update of each point: its mix of passes, and their options.
std::vector<Update> tune(
    const std::vector<const Point*>& points, const EnsembleFactory& factory,
    const std::function<bool()>& should_stop = [] { return false; });

// The mass2 at which each point has its number of particles.
std::vector<double> tune_mass2(const std::vector<const Point*>& points,
                               const EnsembleFactory& factory,
                               const std::function<bool()>& should_stop);

// Gives multicanonical points of one shape, whose updates are tuned, their weights. It depends on
// their starts too. Returns false if it was told to stop.
bool tune_weights(std::span<PointStore* const> stores, const EnsembleFactory& factory,
                  const std::function<bool()>& should_stop);

}  // namespace phisweep
