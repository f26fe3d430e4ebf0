#include "config/readers.hpp"

#include <fmt/format.h>

namespace phisweep {
namespace {

std::vector<Ramp::Coupling> ramped_couplings(const Section& run) {
  const Section ramp = run.section("ramp");
  if (ramp.json().empty())
    ramp.expected(R"(a coupling with its two ends, as {"mass2": [0.5, -1.5]})");
  std::vector<Ramp::Coupling> couplings;
  for (const auto& item : ramp.json().items()) {
    const std::vector<Value> ends = ramp[item.key()].list();
    // Each end must be a value that the key itself may have.
    const KeyRule& rule = *std::ranges::find(rule_of("action").keys, item.key(), &KeyRule::name);
    const auto number = [&](int end) {
      return Value(ends[end].json(), ends[end].path(), rule).number();
    };
    couplings.push_back({item.key(), number(0), number(1)});
  }
  return couplings;
}

}  // namespace

void start_ramp(const Section& run, Point& point) {
  const Section action = run.section("action");
  for (const auto& [key, first, last] : ramped_couplings(run)) {
    if (action.has(key) && action[key].json().is_array())
      run.fail("ramp." + key, "moves one number, and the action has a list; give it one too");
    if (action.has(key) && action[key].number() != first) {
      point.notes.push_back(
          fmt::format("action.{} has no effect, as its ramp begins at {}; for a quench, start from "
                      "an equilibrium",
                      key, first));
    }
    action.get(key, first).json() = first;
  }
}

void read_ramp(const Section& run, Point& point) {
  if (const Updater* equation = deterministic_equation_in(run.json()))
    run.fail("ramp", fmt::format("cannot be combined with {}", equation->key));
  if (run.has("particles")) run.fail("ramp", "cannot be combined with particles; give mass2");
  if (point.shape.chain_version == 1) run.fail("ramp", "needs chain_version 2");
  Ramp ramp{ramped_couplings(run), {}};
  Json last = {{"action", run.json()["action"]}};
  for (const Ramp::Coupling& coupling : ramp.couplings)
    last["action"][coupling.key] = coupling.last;
  if (point.couplings && point.couplings->rotates && run.json()["ramp"].contains("stiffness"))
    run.fail("ramp.stiffness", "cannot move, since a rotating frame depends on it");
  // H is linear in the couplings, so it is bounded between two ends where it is.
  try {
    const Section at_end({last, ""}, rule_of("run"));
    Point end = point;
    end.action =
        in_lattice_units(read_action(at_end.section("action"), point.lattice(), false), point);
    end.action.walls = point.action.walls;
    point.shape.wide |= end.action.lambda != 0;
    point.shape.extended |= is_extended(end.action, point.lattice());
    end.shape = point.shape;
    require_bounded(at_end, end);
    require_representable(at_end, end);
    ramp.last = end.action;
  } catch (const InputError& error) {
    run.fail("ramp", fmt::format("at its end, {}", error.what()));
  }
  if (point.shape.wide && point.shape.sums.tables.links &&
      std::ranges::count(point.lattice().side, 2) > 0)
    run.fail("ramp.lambda", "links with lambda need every side to be 3 or more");
  point.ramp = std::make_shared<const Ramp>(std::move(ramp));
}

}  // namespace phisweep
