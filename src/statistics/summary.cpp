// A point's results, and the warnings that go with them.
#include "observables/series_row.hpp"
#include "statistics/equilibrium.hpp"
#include "statistics/results.hpp"
#include "statistics/warnings.hpp"

namespace phisweep {
namespace {

Summary estimate_all(const std::vector<Derived>& wanted, const Analysis& analysis) {
  std::vector<Linearised> functions;
  for (const Derived& each : wanted) {
    functions.insert(functions.end(), each.values.begin(), each.values.end());
  }
  const std::vector<Estimate> estimates = analysis.analyse(functions);
  Summary summary{analysis.measurements(), {}, {}};
  auto next = estimates.begin();
  for (const Derived& each : wanted) {
    summary.results.push_back({each.name, {next, next + std::ssize(each.values)}, each.is_array});
    next += std::ssize(each.values);
  }
  return summary;
}

void explain_nulls(Summary& summary, const std::vector<Derived>& wanted) {
  for (size_t number = 0; number < wanted.size(); ++number) {
    const Derived& each = wanted[number];
    for (const Estimate& estimate : summary.results[number].values) {
      if (!std::isnan(estimate.mean)) continue;
      warn(summary,
           each.if_missing.empty() ? each.name + " is null because it overflows" : each.if_missing);
    }
  }
}

}  // namespace

Summary summarise(const Point& point, const Series& series) {
  if (series.rows == 0) return {};
  const Analysis analysis(series_columns(point), series, point.schedule().bin);
  const std::vector<Derived> wanted = results_of(point, analysis);
  Summary summary = estimate_all(wanted, analysis);

  check_equilibrium(summary, point, series);
  check_acceptances(summary, point);
  check_rounding(summary, point, analysis.variance("phi2").value);
  if (series.rows * series.replicas < 2 && point.shape.goal() != Goal::minimum)
    warn(summary, "errors are null: they need two rows");
  if (point.schedule().bin > 1)
    warn(summary, "with bins, tau is null for functions of several means");
  explain_nulls(summary, wanted);
  for (const auto& observable : point.observables) {
    for (const std::string& caveat : observable->caveats(point, summary)) warn(summary, caveat);
  }
  return summary;
}

bool meets_targets(const Point& point, const Series& series) {
  const Analysis analysis(series_columns(point), series, point.schedule().bin);
  std::vector<std::string> names(slow_columns.begin(), slow_columns.end());
  for (const auto& target : point.rules.targets) names.push_back(target.result);
  std::vector<Derived> wanted = results_of(point, analysis);
  std::erase_if(wanted, [&](const Derived& result) {
    return std::find(names.begin(), names.end(), result.name) == names.end();
  });
  const Summary summary = estimate_all(wanted, analysis);
  return is_long_enough(summary) && !missed_target(point, summary);
}

}  // namespace phisweep
