// What follows from the list of updaters.
#include "chain/updaters/list.hpp"

namespace phisweep {
namespace {

const Updater& first_updater_of(Equation equation) {
  return *std::ranges::find(updaters(), equation, &Updater::equation);
}

}  // namespace

const std::vector<Updater>& updaters() {
  static const std::vector<Updater> all =
      std::apply([](auto... kind) { return std::vector{kind.describe()...}; }, UpdaterList{});
  return all;
}

Goal Shape::goal() const { return first_updater_of(equation).goal; }
bool Shape::has_velocity() const { return first_updater_of(equation).has_velocity; }

int Update::updates_per_step() const {
  int updates = 0;
  for (const Updater& each : updaters()) {
    if (each.count != nullptr)
      updates +=
          this->*each.count * (each.updates_in_pass != nullptr ? this->*each.updates_in_pass : 1);
  }
  return updates;
}

Update most_of(std::span<const Chain> chains) {
  Update most{.local_sweeps = 0};
  for_each_option([&](const Updater&, const char*, auto member) {
    for (const Chain& chain : chains) most.*member = std::max(most.*member, chain.update.*member);
  });
  // A step's reflections grow with their least number and with the spread, so cover both.
  const auto below_mean = [](const Update& update) { return update.overrelaxation_spread / 2 * 2; };
  for (const Chain& chain : chains) {
    const int least = chain.update.overrelaxation - below_mean(chain.update);
    most.overrelaxation = std::max(most.overrelaxation, least + below_mean(most));
    most.backward |= chain.update.backward;
  }
  return most;
}

}  // namespace phisweep
