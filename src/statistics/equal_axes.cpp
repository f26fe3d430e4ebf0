#include "statistics/equal_axes.hpp"

#include <fmt/format.h>

#include "model/soft_waves.hpp"
#include "phisweep/observable.hpp"

namespace phisweep {
namespace {

struct AxisResult {
  std::string name;
  Estimate estimate;
};

// The results that show a preferred direction best. Those that a point lacks are NaN.
std::vector<AxisResult> results_along(int axis, const Summary& summary) {
  const auto entry = [&](const std::string& name, size_t index) {
    const Result* result = summary.find(name);
    if (result == nullptr || index >= result->values.size()) return AxisResult{};
    return AxisResult{result->is_array ? fmt::format("{}[{}]", name, index) : name,
                      result->values[index]};
  };
  return {entry("modulation_direction", axis), entry(on_axis("gradient2", axis), 0),
          entry(on_axis("correlation", axis), 1), entry(on_axis("lowest_mode", axis), 0)};
}

// The errors add, since what one axis gains the others lose.
bool differ(const Estimate& one, const Estimate& other) {
  return std::abs(one.mean - other.mean) >
         4 * (one.error + other.error) + 1e-9 * std::abs(one.mean);
}

}  // namespace

std::string why_axes_disagree(const Point& point, const Summary& summary) {
  if (point.couplings || summary.measurements < 20 * point.schedule().bin) return "";
  const Coordinates first_equal = first_equal_axes(point.action, point.lattice());
  for (int axis = 1; axis < point.lattice().dimensions; ++axis) {
    for (int other = 0; other < axis; ++other) {
      if (first_equal[other] != first_equal[axis]) continue;
      const std::vector<AxisResult> one = results_along(other, summary);
      const std::vector<AxisResult> two = results_along(axis, summary);
      for (size_t number = 0; number < one.size(); ++number) {
        if (!differ(one[number].estimate, two[number].estimate)) continue;
        return fmt::format("{} and {} should be equal, but the field keeps a direction",
                           one[number].name, two[number].name);
      }
    }
  }
  return "";
}

}  // namespace phisweep
