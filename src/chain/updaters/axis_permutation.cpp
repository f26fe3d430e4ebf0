#include "chain/updaters/axis_permutation.hpp"

#include "base/section.hpp"

namespace phisweep {
namespace {

// Null if nothing does.
const char* what_forbids_permuting(const Point& point) {
  if (point.shape.chain_version == 1) return "needs chain_version 2";
  if (point.couplings) return "is no symmetry with couplings";
  if (first_equal_axes(point.action, point.lattice()) == Coordinates{0, 1, 2, 3})
    return "needs two sides of equal length, with the same boundary and stiffness";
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
