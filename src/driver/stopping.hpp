// The rules that end thermalisation and measuring. They are applied only at checks, which come at
// fixed rows and see all replicas, so their decisions do not depend on batches or interruptions.
#pragma once

#include "storage/point_store.hpp"

namespace phisweep {

// The number of rows at the next check; UINT64_MAX if there is none.
uint64_t next_check(const Point& point, const StoppingDecisions& decisions);
StoppingDecisions after_check(const Point& point, StoppingDecisions decisions, bool passed);

// The number of rows at which the point's chains must wait: at a check, or at their end.
uint64_t next_pause(const PointStore& store);

// Whether all replicas wait at a check.
bool awaits_check(const PointStore& store);
// Whether they are all at their end, with nothing left to decide.
bool is_complete(const PointStore& store);

// Whether a descent waits at a check, with a residual that passes it.
bool seems_converged(PointStore& store);

// Does nothing unless all of a ladder's rungs await a check. They pass or fail it together, and
// fail it in any case unless they `may_pass`.
void apply_check(const std::vector<PointStore*>& rungs, bool may_pass = true);

// The schedule that results if every remaining check is passed.
MeasurementSchedule shortest_schedule(const Point& point, const StoppingDecisions& decisions = {});

}  // namespace phisweep
