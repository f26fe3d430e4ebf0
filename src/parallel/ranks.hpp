// A run on several ranks.
#pragma once

#include "parallel/placement.hpp"

namespace phisweep {

// All ranks call it, with the same run and folder. What goes wrong before any chain runs is thrown
// on all of them; a later failure aborts the communicator. Only rank 0 has progress, and an
// outcome.
std::optional<Outcome> execute_on_ranks(const Run& run, const Backend& backend,
                                        const RunOptions& options, const Resources& resources,
                                        Communicator& communicator);

}  // namespace phisweep
