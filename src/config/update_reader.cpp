#include "config/readers.hpp"

#include <fmt/format.h>

namespace phisweep {
namespace {

Update read_update(const Section& section) {
  Update update;
  for_each_option([&]<class Number>(const Updater&, const char* key, Number Update::*member) {
    const Value value = section[key];
    if (value.is_automatic()) return;
    update.*member =
        static_cast<Number>(std::is_integral_v<Number> ? value.small_count() : value.number());
  });
  return update;
}

}  // namespace

const Updater* equation_in(const Json& settings) {
  const Updater* found = nullptr;
  for (const Updater& updater : updaters()) {
    if (updater.equation == Equation::sampling || !settings.contains(updater.key)) continue;
    if (found != nullptr && std::string_view(found->key) != updater.key) {
      throw InputError(
          fmt::format("{}: cannot be combined with {}; start it from that run's field.npy",
                      updater.key, found->key));
    }
    found = &updater;
  }
  return found;
}

const Updater* deterministic_equation_in(const Json& settings) {
  const Updater* equation = equation_in(settings);
  return equation != nullptr && equation->is_deterministic() ? equation : nullptr;
}

void read_updaters(const Section& run, Point& point) {
  const Value update = run["update"];
  if (const Updater* equation = equation_in(run.json())) {
    if (!update.is_automatic()) {
      if (!equation->is_deterministic())
        update.fail(
            fmt::format("cannot be combined with {}, which takes its place", equation->key));
      (void)read_update(run.section("update"));
      point.notes.push_back(
          fmt::format("update has no effect, as {} follows an equation instead", equation->key));
    }
    update.json() = "auto";
    point.update = {.local_sweeps = 0, .step = 1};  // no update, and nothing to tune
    return equation->read(run, point);
  }
  point.automatic_mix = update.is_automatic();
  if (!point.automatic_mix) point.update = read_update(run.section("update"));
  bool ergodic = false;
  for (const Updater& updater : updaters()) {
    if (updater.equation != Equation::sampling) continue;
    if (updater.read != nullptr) updater.read(run, point);
    ergodic |= updater.ergodic && updater.is_used(point.shape, point.update);
  }
  if (ergodic) return;
  run.fail("update.local_sweeps",
           "the other updates alone cannot reach every field; make it 1 or more, or add hmc");
}

}  // namespace phisweep
