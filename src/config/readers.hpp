// Each reads or checks one part of a point's settings, and throws InputError for a mistake.
#pragma once

#include "base/section.hpp"
#include "chain/updater.hpp"

namespace phisweep {

// As the run file gives it. With `mass2_is_free` it may be left out.
Action read_action(const Section& section, const Lattice& lattice, bool mass2_is_free);

// Sets the lattice's boundaries, and returns the values of its walls.
WallValues<double> read_boundaries(const Value& value, Lattice& lattice);

// A number for the first component, or a list with one for each.
std::vector<double> read_components(const Value& value, const Lattice& lattice);

// The sums that the keys of an action, and the lattice's boundaries, ask for.
MoreSums more_sums_for(const Section& action, const Lattice& lattice);

// Gives the action the first values of the run's ramp, before it is read.
void start_ramp(const Section& run, Point& point);
// For a point that has its model.
void read_ramp(const Section& run, Point& point);

// For a point that has its model, and not yet its updates.
void read_multicanonical(const Section& run, Point& point);
// Whether that section, or a histogram, has the variable that the observable `modulation` gives.
bool asks_for_modulation2(const Section& run);
// Once the point has its schedule and its observables.
void finish_multicanonical(const Section& run, Point& point);

// The action of the same continuum model on a lattice of spacing 1.
Action in_lattice_units(Action action, const Point& point);

void require_bounded(const Section& run, const Point& point);
void require_representable(const Section& run, const Point& point);

// The equation of motion whose section a run file has, such as `relax`; null if it samples.
const Updater* equation_in(const Json& settings);

// The same, unless it is stochastic.
const Updater* deterministic_equation_in(const Json& settings);

// Reads that section, or else `update`, for a point that has its model and start.
void read_updaters(const Section& run, Point& point);

// Sets the point's measurement schedule and stopping rules from the `schedule` of a run file.
void read_schedule(const Section& run, Point& point);

// An equation of motion sets its own schedule. The first takes the run file's away, after a look at
// its keys. Once there is a new one, the second notes those keys that it overrules.
Json take_schedule(const Section& run);
void note_overruled(const Json& written, const Section& run, Point& point);

// Once the point has its observables.
void require_known_targets(const Point& point);

}  // namespace phisweep
