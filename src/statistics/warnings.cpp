#include "statistics/warnings.hpp"

#include <fmt/format.h>

#include "observables/standard.hpp"
#include "statistics/equal_axes.hpp"
#include "statistics/equilibrium.hpp"
#include "statistics/kept_waves.hpp"
#include "statistics/trapping.hpp"

namespace phisweep {
namespace {

constexpr double least_taus_in_replica = 50;
// Fewer rows than this, in all replicas together, give an error that is itself 15% uncertain.
constexpr uint64_t least_rows = 25;

void check_length(Summary& summary, const Series& series) {
  if (!is_long_enough(summary)) {
    warn(summary, doubt::short_series,
         fmt::format("each replica is shorter than 50 tau of {}, so errors may be too small; raise "
                     "schedule.measurements",
                     summary.slowest.column));
  } else if (series.rows * series.replicas < least_rows) {
    warn(summary, doubt::short_series,
         "there are too few bins to estimate errors from; lower schedule.bin");
  }
}

void check_virial(Summary& summary, const Point& point) {
  constexpr double allowed_for_time_step = 0.002;
  const Estimate virial = first_of(summary, "virial");
  const double excess = std::abs(virial.mean - 1) - 5 * virial.error;
  if (point.motion.dt == 0 && excess > 0) {
    warn(summary, doubt::virial,
         "it is more than 5 errors from 1, so the chains are not in equilibrium");
  } else if (excess > allowed_for_time_step) {
    warn(summary, doubt::virial,
         "it is more than 0.2% and 5 errors from 1, so the chains are not in equilibrium, or "
         "dynamics.dt is too long");
  }
}

void check_round_trips(Summary& summary, const Point& point) {
  const double trips = first_of(summary, "round_trips").mean;
  if (!(trips < std::max(20, point.replicas))) return;
  warn(summary, doubt::round_trips,
       "there are fewer than 20, or than one for each replica, so the weights of the phases are "
       "unsure; raise schedule.measurements or multicanonical.pilot_steps, or narrow the range to "
       "the peaks");
}

void check_targets(Summary& summary, const Point& point, const Series& series) {
  const auto name = missed_target(point, summary);
  if (!name) return;
  // Chain version 1 stops by the plain method's errors, which are often a little smaller.
  if (point.shape.chain_version == 1 && !missed_target(point, summary, 1.15) &&
      meets_targets(point, series)) {
    return remark(summary, fmt::format("the error of {} is up to 15% above its target", *name));
  }
  warn(summary, doubt::target_missed,
       fmt::format("the error of {} is above its target; raise schedule.measurements or replicas",
                   *name));
}

}  // namespace

bool is_long_enough(const Summary& summary) {
  return static_cast<double>(summary.measurements) >= least_taus_in_replica * summary.slowest.tau;
}

std::optional<std::string> missed_target(const Point& point, const Summary& summary,
                                         double allowance) {
  for (const auto& [name, relative_error] : point.rules.targets) {
    const Estimate found = first_of(summary, name);
    if (!(found.error <= allowance * relative_error * std::abs(found.mean))) return name;
  }
  return std::nullopt;
}

void check_equilibrium(Summary& summary, const Point& point, const Series& series) {
  if (!point.samples() || point.ramp) return;
  if (!point.schedule().uneven.empty()) {
    return warn(summary, doubt::not_equilibrium,
                "the rows are spaced logarithmically, so read the series step by step, not these "
                "means");
  }
  if (const std::string reason = why_not_thermalised(point, series); !reason.empty()) {
    warn(summary, doubt::not_thermalised,
         reason + "; thermalise for longer, or use a faster update");
  }
  const std::string trap = point.multicanonical ? "" : why_maybe_trapped(point, summary);
  if (!trap.empty()) warn(summary, doubt::metastable, trap);
  if (!summary.slowest.disagreeing.empty()) {
    warn(summary, doubt::replicas_disagree,
         fmt::format("by {}, they are not thermalised, or are stuck in different states",
                     summary.slowest.disagreeing));
    if (const std::string waves = describe_kept_waves(point, series); !waves.empty())
      remark(summary, waves);
  }
  if (const std::string reason = why_axes_disagree(point, summary); !reason.empty()) {
    warn(summary, doubt::axes_disagree,
         reason + "; average such results over the equal axes, or set update.axis_permutation");
  }
  check_length(summary, series);
  check_round_trips(summary, point);
  check_virial(summary, point);
  check_targets(summary, point, series);
}

void check_direction(Summary& summary, const Point& point) {
  if (!point.is_stationary() || point.conserves_m()) return;
  const auto is_slow = [&](const Estimate& m) {
    return static_cast<double>(summary.measurements) < least_taus_in_replica * m.tau ||
           std::abs(m.mean) > 5 * m.error;
  };
  for (int component = 0; component < point.lattice().components; ++component) {
    if (point.has_field_along(component) || !is_slow(summary.find("m")->values[component]))
      continue;
    remark(summary,
           "m is 0 by symmetry where no field acts, but here it turns too slowly to show that; "
           "use abs_m");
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
  if (point.is_stationary() && std::abs(shift) > 0.3 * first_of(summary, "phi2").error) {
    warn(summary, doubt::rounding,
         "rounding the couplings to float32 moves mass2 enough to shift phi2 by 0.3 errors "
         "or more; see sampled_mass2, or set \"precision\": \"float64\"");
  }
}

}  // namespace phisweep
