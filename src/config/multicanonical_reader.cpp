#include <fmt/format.h>

#include "config/readers.hpp"
#include "observables/catalogue.hpp"
#include "observables/distribution.hpp"

namespace phisweep {
namespace {

// These follow a field through time, or average stored fields without their weights.
constexpr std::array unweighted_observables{"condensate_fraction", "dynamic_structure_factor",
                                            "maps", "two_time"};

bool is_of_type(const Json& observable, std::string_view type) {
  return observable["type"].get<std::string>() == type;
}

}  // namespace

void read_multicanonical(const Section& run, Point& point) {
  if (!run.has("multicanonical")) return;
  const Section section = run.section("multicanonical");
  const auto refuse = [&](const char* key) {
    if (run.has(key)) section.fail(fmt::format("cannot be combined with {}", key));
  };
  refuse("ramp");
  refuse("particles");
  if (const Updater* equation = equation_in(run.json())) refuse(equation->key);
  if (point.shape.chain_version == 1) section.fail("needs chain_version 2");
  const auto variable = static_cast<Variable>(section["variable"].choice());
  const double from = section["from"].number();
  const double to = section["to"].number();
  if (!(to - from > 1e-9 * std::max({std::abs(from), std::abs(to), 1e-20})))
    section.fail("to", "must be above multicanonical.from");
  if (from < 0 && variable != Variable::m && variable != Variable::energy)
    section.fail("from", fmt::format("{} is never negative; give 0 or more", column_of(variable)));

  // By default a pilot makes a few hundred billion updates at most.
  const int64_t values = point.lattice().values();
  const Value steps = section["pilot_steps"];
  const Value replicas = section["pilot_replicas"];
  point.multicanonical = {
      variable, from, to,
      steps.is_automatic() ? std::clamp<uint64_t>((1 << 29) / values, 1 << 13, 1 << 17)
                           : steps.count(),
      replicas.is_automatic() ? static_cast<int>(std::clamp<int64_t>((1 << 25) / values, 4, 64))
                              : replicas.small_count()};
  point.shape.weighted = true;
  // The sweep for links updates both parts of psi in one go, which it cannot do backward.
  point.shape.extended |= point.shape.sums.tables.links;
}

bool asks_for_modulation2(const Section& run) {
  const auto names_it = [](const Json& section) {
    return section.is_object() && section.contains("variable") && section["variable"].is_string() &&
           lower_case(section["variable"].get<std::string>()) == "modulation2";
  };
  const Json& observables = run["observables"].json();
  return names_it(run.json().value("multicanonical", Json())) ||
         (observables.is_array() && std::ranges::any_of(observables, names_it));
}

void finish_multicanonical(const Section& run, Point& point) {
  if (asks_for_modulation2(run) && !has_modulation(point))
    run.fail("observables", "the variable modulation2 needs the observable modulation; enable it");
  if (!point.multicanonical) return;
  if (point.schedule().bin > 1)
    run.fail("schedule.bin", "multicanonical rows each have their own weight; raise the interval");
  if (!point.schedule().uneven.empty())
    run.fail("schedule.spacing", "multicanonical sampling is for equilibrium; leave it out");
  for (const Json& observable : run["observables"].json()) {
    for (const char* type : unweighted_observables) {
      if (is_of_type(observable, type))
        run.fail("observables", fmt::format("{} cannot be combined with multicanonical", type));
    }
    if (is_of_type(observable, "snapshots"))
      point.notes.emplace_back("snapshots are multicanonical; weight each by exp(-log_weight)");
  }
  add_weight_observable(point);
}

}  // namespace phisweep
