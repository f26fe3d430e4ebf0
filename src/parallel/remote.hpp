// Remote calls: a leader calls the methods of ensembles that its helpers hold.
#pragma once

#include "parallel/messages.hpp"
#include "parallel/process_grid.hpp"

namespace phisweep {

// Without a split, it stands for whole chains on one helper. With a split, every helper and the
// leader hold a subdomain, and each call is made on all of them. A helper holds one ensemble at a
// time, so making another there ends this one.
std::unique_ptr<Ensemble> remote_ensemble(Messenger& messenger, const std::vector<int>& helpers,
                                          const Backend& backend, const Shape& shape,
                                          std::span<const Chain> chains,
                                          const std::optional<Split>& split = {});

// Carries out the leader's calls, until it calls release_helper().
void serve(Messenger& messenger, int leader, const Backend& backend,
           const std::function<void()>& while_waiting);
void release_helper(Messenger& messenger, int helper);

}  // namespace phisweep
