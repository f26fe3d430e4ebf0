#include "config/scan.hpp"

#include <fmt/format.h>

#include <map>

#include "base/json_text.hpp"
#include "phisweep/errors.hpp"

namespace phisweep {

void form_ladders(std::vector<Point>& points) {
  std::map<std::string, std::vector<size_t>> ladders;
  for (size_t number = 0; number < points.size(); ++number) {
    if (points[number].exchange.empty()) continue;
    // Sorted keys, since the products of a scan may write them in any order.
    auto others = nlohmann::json::parse(points[number].settings);
    others["action"].erase(points[number].exchange);
    ladders[others.dump()].push_back(number);
  }
  for (const auto& [others, rungs] : ladders) {
    Shape shape = points[rungs[0]].shape;
    if (rungs.size() < 2 || rungs.size() > max_rungs) {
      throw InputError(fmt::format(
          "exchange: needs 2 to {0} points that differ only in {1}, and {2} has {3}; put {1} in "
          "\"scan\", or remove \"exchange\"",
          max_rungs, points[rungs[0]].exchange, points[rungs[0]].id, rungs.size()));
    }
    for (const size_t number : rungs) {
      if (points[number].couplings &&
          points[number].couplings->identity != points[rungs[0]].couplings->identity) {
        throw InputError(
            "exchange: a rotating frame depends on the stiffness, so the rungs would not share "
            "their tables");
      }
      const Point& bottom = points[rungs[0]];
      if (points[number].shape.sums.more != shape.sums.more ||
          points[number].action.monomials.powers != bottom.action.monomials.powers) {
        throw InputError(fmt::format(
            "exchange: the values of {} must differ in their numbers alone", bottom.exchange));
      }
      shape.extended |= points[number].shape.extended;
      shape.wide |= points[number].shape.wide;
      shape.clusters |= points[number].shape.clusters;
    }
    for (size_t rung = 0; rung < rungs.size(); ++rung) {
      points[rungs[rung]].shape = shape;
      points[rungs[rung]].rung = {static_cast<int>(rung), static_cast<int>(rungs.size()), rungs[0]};
    }
  }
}

}  // namespace phisweep
