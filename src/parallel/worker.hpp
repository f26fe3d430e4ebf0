#pragma once

#include "parallel/communicator.hpp"
#include "phisweep/run.hpp"

namespace phisweep {

std::vector<const Point*> points_numbered(const std::vector<Point>& points,
                                          const std::vector<int>& numbers);

// Leads and helps as the dispatcher says, until it is told to leave. A failure ends all ranks.
void work_for_dispatcher(Communicator& communicator, const std::vector<Point>& points,
                         const Backend& backend, int64_t bytes, const RunOptions& options);

}  // namespace phisweep
