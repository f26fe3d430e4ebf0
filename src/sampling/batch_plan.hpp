#pragma once

#include "storage/point_store.hpp"

namespace phisweep {

// Consecutive replicas of one point.
struct Member {
  PointStore* store;
  int first_replica, replicas;

  [[nodiscard]] Position position() const { return store->state.chains[first_replica].position; }
};

// The points that must advance together: each ladder's rungs in order, and each other point alone.
std::vector<std::vector<PointStore*>> ladders_of(std::vector<PointStore>& stores);

// Takes rungs back to a common checkpoint, if a run was killed between writing theirs.
void align_rungs(const std::vector<PointStore*>& ladder);

// Divides all that is left to do into batches that fit the back end. A ladder's rungs are
// consecutive members, with the same replicas.
std::vector<std::vector<Member>> plan_batches(std::vector<PointStore>& stores,
                                              const Backend& backend);

}  // namespace phisweep
