#include "chain/updaters/cluster.hpp"

#include "base/section.hpp"

namespace phisweep {
namespace {

// Clusters triple the memory of a field, which the largest lattices cannot spare.
constexpr int64_t max_automatic_cluster_volume = 1 << 30;

void read_cluster(const Section& run, Point& point) {
  Shape& shape = point.shape;
  const int64_t volume = point.lattice().volume;
  const bool links = shape.sums.tables.links;
  const bool asked = point.update.cluster > 0;
  if (asked && (links || volume > max_cluster_volume)) {
    run.fail("update.cluster", std::string(links ? "reflecting a cluster does not respect links"
                                                 : "needs fewer than 2^32 - 1 sites") +
                                   "; set it to 0, and use overrelaxation");
  }
  shape.clusters = asked || (point.automatic_mix && !shape.wide && !links && !shape.weighted &&
                             volume <= max_automatic_cluster_volume);
}

MemoryNeed cluster_memory(const Shape& shape) {
  return {shape.clusters ? 8 * shape.lattice().volume : 0};
}

}  // namespace

Updater ClusterUpdater::describe() {
  return {.key = "update.cluster",
          .count = &Update::cluster,
          .options = {{"cluster", &Update::cluster}},
          .read = read_cluster,
          .memory = cluster_memory};
}

}  // namespace phisweep
