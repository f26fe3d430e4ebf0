// A point's results, and the warnings that go with them.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "statistics/analysis.hpp"

namespace phisweep {
namespace {

// The observables that relax slowest, and that neither vanish by symmetry nor flip with the field.
constexpr std::array slow_observables{"m2", "energy", "phi2"};

void warn(Summary& summary, const std::string& warning) {
  auto& warnings = summary.warnings;
  if (std::find(warnings.begin(), warnings.end(), warning) == warnings.end()) {
    warnings.push_back(warning);
  }
}

void check_sampling(Summary& summary, const std::map<std::string, Analysed>& scalars) {
  const auto measurements = static_cast<double>(summary.measurements);
  for (const char* name : slow_observables) {
    if (const double tau = scalars.at(name).estimate.tau; measurements < 50 * tau) {
      warn(summary, fmt::format("each replica is shorter than 50 tau of {}, so errors may be too "
                                "small; raise schedule.measurements or schedule.interval",
                                name));
      break;
    }
  }
  for (const char* name : slow_observables) {
    if (scalars.at(name).replicas_disagree) {
      warn(summary, fmt::format("replicas disagree on {}: they are not thermalised, or are stuck "
                                "in different states",
                                name));
      break;
    }
  }
  const Estimate& virial = scalars.at("virial").estimate;
  if (std::abs(virial.mean - 1) > 5 * virial.error) {
    warn(summary,
         "virial is more than 5 errors from 1, so the chains are not in equilibrium; "
         "raise schedule.thermalisation");
  }
}

void check_acceptances(Summary& summary, const Point& point) {
  const auto rate = [&](const char* name) {
    const Result* result = summary.find(name);
    return result != nullptr ? result->values[0].mean : Estimate::none;
  };
  if (point.update.local_sweeps > 0 && (rate("acceptance") < 0.15 || rate("acceptance") > 0.85)) {
    warn(summary, "acceptance is outside 0.15 to 0.85; change update.step");
  }
  if (rate("hmc_acceptance") < 0.4) {
    warn(summary, "hmc_acceptance is below 0.4; raise update.hmc_steps, or add Metropolis sweeps");
  }
  if (rate("exchange_acceptance") < 0.05) {
    warn(summary, "exchange_acceptance is below 0.05; put the ladder's rungs closer together");
  }
}

// d<phi2>/dmass2 = -V var(phi2)/2T says whether the rounding of mass2 shows in the data.
void check_rounding(Summary& summary, const Point& point, double phi2_variance, double phi2_error) {
  const Action& action = point.action;
  const double moved = sampled_mass2(action, point.lattice(), point.shape.precision) - action.mass2;
  const double shift = moved * static_cast<double>(point.lattice().volume) * phi2_variance /
                       (2 * action.temperature);
  if (std::abs(shift) > 0.3 * phi2_error) {
    warn(summary,
         "rounding the couplings to float32 moves mass2 enough to shift phi2 by 0.3 errors "
         "or more; see sampled_mass2, or set \"precision\": \"float64\"");
  }
}

}  // namespace

const Result* Summary::find(std::string_view name) const {
  const auto found = std::find_if(results.begin(), results.end(),
                                  [&](const Result& result) { return result.name == name; });
  return found == results.end() ? nullptr : &*found;
}

Summary summarise(const Point& point, const Series& series) {
  Summary summary{series.rows, {}, {}};
  if (series.rows == 0) return summary;
  const std::vector<Column> columns = series_columns(point);
  const Analysis analysis(columns, series);

  std::vector<Derived> wanted;
  for (const Column& column : std::span(columns).subspan(1)) {
    Derived& plain = wanted.emplace_back(Derived{column.name, {}, column.length > 0, ""});
    for (int64_t index = 0; index < column.width(); ++index) {
      plain.values.push_back(analysis.mean(column.name, index));
    }
  }
  for (const auto& observable : point.observables) {
    for (Derived& derived : observable->derive(point, analysis))
      wanted.push_back(std::move(derived));
  }
  std::vector<Linearised> functions;
  for (const Derived& each : wanted) {
    functions.insert(functions.end(), each.values.begin(), each.values.end());
  }
  const std::vector<Analysed> analysed = analysis.analyse(functions);

  std::map<std::string, Analysed> scalars;
  std::vector<std::string> missing;
  auto next = analysed.begin();
  for (const Derived& each : wanted) {
    if (!each.is_array) scalars[each.name] = *next;
    Result& result = summary.results.emplace_back(Result{each.name, {}, each.is_array});
    for (size_t index = 0; index < each.values.size(); ++index, ++next) {
      if (!std::isnan(result.values.emplace_back(next->estimate).mean)) continue;
      missing.push_back(each.if_missing.empty() ? each.name + " is null because it overflows"
                                                : each.if_missing);
    }
  }

  check_sampling(summary, scalars);
  check_acceptances(summary, point);
  check_rounding(summary, point, analysis.variance("phi2").value, scalars["phi2"].estimate.error);
  if (series.rows * series.replicas < 2)
    warn(summary, "errors are null: they need two measurements");
  for (const std::string& warning : missing) warn(summary, warning);
  for (const auto& observable : point.observables) {
    for (const std::string& caveat : observable->caveats(point)) warn(summary, caveat);
  }
  return summary;
}

}  // namespace phisweep
