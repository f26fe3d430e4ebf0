#include "config/readers.hpp"

#include <fmt/format.h>

#include "config/scan.hpp"

namespace phisweep {
namespace {

// The number that a key names. It may be an entry of a list, as in stiffness.2.
Json& place_in(Json& action, const std::string& key) {
  try {
    return at_path(action, key);
  } catch (const InputError& error) {
    throw InputError(fmt::format("ramp.{}", error.what()));
  }
}

// A dotted key must lead to a number that the action has.
void require_entry(const Section& run, const std::string& key) {
  Json action = run["action"].json();
  const bool is_coupling = key.starts_with("stiffness.") || key.ends_with(".coefficient");
  if (is_coupling && action.value(key.substr(0, key.find('.')), Json()).is_array() &&
      place_in(action, key).is_number())
    return;
  run.fail(
      "ramp." + key,
      "is no entry of a list in the action, as stiffness.0 or monomials.0.coefficient would be");
}

std::vector<Ramp::Coupling> ramped_couplings(const Section& run) {
  const Value given = run["ramp"];
  KeyRule rule = rule_of("ramp");
  for (auto item = given.json().begin(); given.json().is_object() && item != given.json().end();
       ++item) {
    if (item.key().find('.') == std::string::npos) continue;
    require_entry(run, item.key());
    rule.keys.emplace_back(rule_of("ramp_ends")).name = item.key();
  }
  const Section ramp(given, rule);
  if (ramp.json().empty())
    ramp.expected(R"(a coupling with its two ends, as {"mass2": [0.5, -1.5]})");
  std::vector<Ramp::Coupling> couplings;
  const std::vector<KeyRule>& of_action = rule_of("action").keys;
  for (const auto& item : ramp.json().items()) {
    const std::vector<Value> ends = ramp[item.key()].list();
    // Each end must be a value that the key itself may have.
    const auto own = std::ranges::find(of_action, item.key(), &KeyRule::name);
    const auto number = [&](const Value& end) {
      return own == of_action.end() ? end.number() : Value(end.json(), end.path(), *own).number();
    };
    couplings.push_back({item.key(), number(ends[0]), number(ends[1])});
  }
  return couplings;
}

}  // namespace

void start_ramp(const Section& run, Point& point) {
  const Section action = run.section("action");
  for (const auto& [key, first, last] : ramped_couplings(run)) {
    Json& given = place_in(action.json(), key);
    if (given.is_array())
      run.fail(
          "ramp." + key,
          fmt::format("moves one number, and the action has a list; name an entry, as {}.0", key));
    if (!given.is_null() && Value(given, "action." + key).number() != first) {
      point.notes.push_back(
          fmt::format("action.{} has no effect, as its ramp begins at {}; for a quench, start from "
                      "an equilibrium",
                      key, first));
    }
    given = first;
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
    place_in(last["action"], coupling.key) = coupling.last;
  if (point.couplings && point.couplings->rotates &&
      std::ranges::any_of(ramp.couplings,
                          [](const auto& each) { return each.key.starts_with("stiffness"); }))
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
