#include "chain/updaters/axis_permutation.hpp"

#include "base/section.hpp"

namespace phisweep {
namespace {

// Null if nothing does.
const char* what_forbids_permuting(const Point& point) {
  std::vector<int> sides = point.lattice().sides();
  std::ranges::sort(sides);
  if (point.shape.chain_version == 1) return "needs chain_version 2";
  if (point.couplings) return "is no symmetry with couplings";
  if (!point.lattice().is_periodic() || point.shape.sums.more.counts[MoreSums::axis_gradients] > 0)
    return "is no symmetry with boundaries, or with a stiffness for each axis";
  if (std::ranges::adjacent_find(sides) == sides.end()) return "needs two sides of equal length";
  return nullptr;
}

void read_axis_permutation(const Section& run, Point& point) {
  const char* const obstacle = what_forbids_permuting(point);
  if (obstacle != nullptr && point.update.axis_permutation > 0)
    run.fail("update.axis_permutation", std::string(obstacle) + "; set it to 0");
  point.may_permute_axes = obstacle == nullptr;
}

}  // namespace

Updater AxisPermutationUpdater::describe() {
  return {.key = "update.axis_permutation",
          .count = &Update::axis_permutation,
          .options = {{"axis_permutation", &Update::axis_permutation}},
          .read = read_axis_permutation};
}

}  // namespace phisweep
