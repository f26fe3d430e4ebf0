#include "statistics/warnings.hpp"

#include <fmt/core.h>

#include "couplings/positivity.hpp"
#include "statistics/equilibrium.hpp"

namespace phisweep {
namespace {

// Whether the replicas could all be stuck in the same local minimum, and so agree while wrong.
bool could_all_be_trapped(const Point& point) {
  const Action& action = point.action;
  const TableKinds tables = point.shape.sums.tables;
  const bool convex = action.gamma == 0 || least_curvature(point) >= 0;
  const bool favours_uniform =
      action.stiffness > 0 && action.lambda >= 0 && !tables.links && !tables.field;
  const bool starts_uniform = point.start.kind == Start::Kind::cold && point.start.amplitude != 0;
  return !convex && !point.has_hot_and_cold_starts() && !(favours_uniform && starts_uniform);
}

}  // namespace

bool is_long_enough(const Summary& summary) {
  return static_cast<double>(summary.measurements) >= 50 * longest_tau(summary);
}

std::optional<std::string> missed_target(const Point& point, const Summary& summary) {
  for (const auto& [name, relative_error] : point.rules.targets) {
    const Estimate found = first_of(summary, name);
    if (!(found.error <= relative_error * std::abs(found.mean))) return name;
  }
  return std::nullopt;
}

void check_equilibrium(Summary& summary, const Point& point, const Series& series) {
  if (!point.samples()) return;
  if (!point.schedule().uneven.empty()) {
    return warn(summary, doubt::not_equilibrium,
                "the rows are spaced logarithmically, so read the series step by step, not these "
                "means");
  }
  if (const std::string reason = why_not_thermalised(point, series); !reason.empty()) {
    warn(summary, doubt::not_thermalised,
         reason + "; thermalise for longer, or use a faster update");
  }
  if (const Estimate m = first_of(summary, "m");
      point.action.field != 0 && !point.shape.sums.tables.field &&
      std::copysign(1.0, -point.action.field) * m.mean > 5 * m.error) {
    warn(summary, doubt::metastable,
         "m points against the field, which in equilibrium it never does");
  }
  if (could_all_be_trapped(point)) {
    warn(
        summary, doubt::metastable,
        "no replica began differently, so a trapped field would not show; leave out \"start\", and "
        "use 2 replicas or more");
  }
  for (const char* name : slow_columns) {
    if (!first_of(summary, name).replicas_disagree) continue;
    warn(summary, doubt::replicas_disagree,
         fmt::format("by {}, they are not thermalised, or are stuck in different states", name));
    break;
  }
  if (!is_long_enough(summary)) {
    warn(summary, doubt::short_series,
         "each replica is shorter than 50 tau, so errors may be too small; raise "
         "schedule.measurements");
  }
  if (const Estimate virial = first_of(summary, "virial");
      std::abs(virial.mean - 1) > 5 * virial.error) {
    warn(summary, doubt::virial,
         "it is more than 5 errors from 1, so the chains are not in equilibrium");
  }
  if (const auto name = missed_target(point, summary)) {
    warn(summary, doubt::target_missed,
         fmt::format("the error of {} is above its target; raise schedule.measurements or replicas",
                     *name));
  }
}

void check_acceptances(Summary& summary, const Point& point) {
  const auto rate = [&](const char* name) { return first_of(summary, name).mean; };
  if (point.update.local_sweeps > 0 && (rate("acceptance") < 0.15 || rate("acceptance") > 0.85)) {
    warn(summary, doubt::acceptance, "it is outside 0.15 to 0.85; change update.step");
  }
  if (rate("hmc_acceptance") < 0.4) {
    warn(summary, doubt::acceptance,
         "hmc_acceptance is below 0.4; raise update.hmc_steps, or add Metropolis sweeps");
  }
  if (rate("exchange_acceptance") < 0.05) {
    warn(summary, doubt::acceptance,
         "exchange_acceptance is below 0.05; put the ladder's rungs closer together");
  }
}

// d<phi2>/dmass2 = -V var(phi2)/2T says whether the rounding of mass2 shows in the data.
void check_rounding(Summary& summary, const Point& point, double phi2_variance) {
  const Action& action = point.action;
  const double moved = sampled_mass2(action, point.lattice(), point.shape.precision) - action.mass2;
  const double shift = moved * static_cast<double>(point.lattice().volume) * phi2_variance /
                       (2 * action.temperature);
  if (point.schedule().uneven.empty() && std::abs(shift) > 0.3 * first_of(summary, "phi2").error) {
    warn(summary, doubt::rounding,
         "rounding the couplings to float32 moves mass2 enough to shift phi2 by 0.3 errors "
         "or more; see sampled_mass2, or set \"precision\": \"float64\"");
  }
}

}  // namespace phisweep
