// The rules that end thermalisation and measuring. They act only at checks, which are fixed rows,
// and on all replicas, so what they decide does not depend on how a run is cut up.
#pragma once

#include "storage/point_store.hpp"

namespace phisweep {

// The number of rows at which the point's chains must wait: at a check, or at their end.
uint64_t next_stop(const PointStore& store);

// Whether all replicas wait at a check.
bool awaits_check(const PointStore& store);
// Whether they are all at their end, with nothing left to decide.
bool is_complete(const PointStore& store);

// For a point that awaits a decision: whether it may end the stage that it is in.
bool passes_check(const PointStore& store);
void record_decision(PointStore& store, bool passed);

// What a chain will do if it passes each check that is ahead.
MeasurementSchedule shortest_schedule(const Point& point, const StoppingDecisions& decisions = {});

}  // namespace phisweep
