#pragma once

#include "storage/point_store.hpp"

namespace phisweep {

// Consecutive replicas of one point.
struct ReplicaRange {
  PointStore* store;
  int first_replica, replicas;
  int first_chain = 0;  // its place among the chains of a batch, which the batch sets

  [[nodiscard]] const Point& point() const { return store->point(); }
  [[nodiscard]] Position position() const { return store->state.chains[first_replica].position; }
};

// Points that must advance together: a ladder's rungs in order, or any other point alone.
using Ladder = std::vector<PointStore*>;
std::vector<Ladder> ladders_of(std::vector<PointStore>& stores);
std::vector<Ladder> ladders_of(const std::vector<ReplicaRange>& batch);

// Rolls rungs back to a common checkpoint, in case a run was killed after saving only some of them.
void align_rungs(const Ladder& ladder);

// Divides the chains that can go on into batches that fit the back end. A ladder's rungs are
// consecutive ranges, with the same replicas.
std::vector<std::vector<ReplicaRange>> plan_batches(std::vector<PointStore>& stores,
                                                    const EnsembleFactory& factory);

}  // namespace phisweep
