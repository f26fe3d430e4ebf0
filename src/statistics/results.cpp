// A point's results as functions of its series' averages, with their errors and warnings.
#include "statistics/results.hpp"

#include <fmt/format.h>

#include <set>

#include "observables/distribution.hpp"
#include "observables/series_row.hpp"
#include "observables/slow_columns.hpp"
#include "phisweep/errors.hpp"
#include "statistics/analysis.hpp"
#include "statistics/warnings.hpp"

namespace phisweep {
namespace {

// Stands in for a series where only the results' names are wanted.
class NoData final : public Averages {
 public:
  [[nodiscard]] Linearised mean(std::string_view /*column*/, int64_t /*index*/) const override {
    return Estimate::none;
  }
  [[nodiscard]] Linearised variance(std::string_view /*column*/) const override {
    return Estimate::none;
  }
};

// The mean of each measured column, then what the observables derive.
std::vector<Derived> results_of(const Point& point, const Averages& averages) {
  std::vector<Derived> results;
  const std::vector<Column> columns = measured_columns(point);
  for (const Column& column : std::span(columns).subspan(1)) {
    if (!column.has_mean) continue;
    Derived& plain = results.emplace_back(Derived{column.name, {}, column.length > 0});
    for (int64_t index = 0; index < column.width(); ++index) {
      plain.values.push_back(averages.mean(column.name, index));
    }
  }
  for (const auto& observable : point.observables) {
    std::ranges::move(observable->derive(point, averages), std::back_inserter(results));
  }
  return results;
}

Slowest slowest_of(const std::vector<SlowValue>& values, const Analysis& analysis,
                   ErrorMethod method) {
  std::vector<Linearised> means(values.size());
  std::ranges::transform(values, means.begin(), &SlowValue::mean);
  const std::vector<Estimate> estimates = analysis.analyse(means, method);
  Slowest slowest{values[0].column};
  for (size_t number = 0; number < values.size(); ++number) {
    if (estimates[number].tau > slowest.tau) {
      slowest.column = values[number].column;
      slowest.tau = estimates[number].tau;
    }
    if (estimates[number].replicas_disagree && slowest.disagreeing.empty())
      slowest.disagreeing = values[number].column;
  }
  return slowest;
}

Analysis canonical_analysis(const Point& point, const Series& series) {
  if (!point.multicanonical) return {series_columns(point), series, point.schedule().bin};
  return Analysis::weighted(series_columns(point), series, log_weight_column);
}

// Weights would hide the walk across the range, which is the slowest thing in such a series.
Slowest slowest_unweighted(const Point& point, const Series& series, ErrorMethod method) {
  const Analysis analysis(series_columns(point), series);
  std::vector<SlowValue> values = slow_values(point, analysis);
  const char* const variable = column_of(point.multicanonical->variable);
  values.push_back({variable, analysis.mean(variable)});
  return slowest_of(values, analysis, method);
}

Result round_trips(const Point& point, const Series& series) {
  const std::vector<Column> columns = series_columns(point);
  const int64_t place = place_of(columns, column_of(point.multicanonical->variable));
  Crossings crossings(*point.multicanonical, series.replicas);
  series.for_each_row(
      0, series.rows, row_width(columns),
      [&](uint64_t, int replica, const double* row) { crossings.take(replica, row[place]); });
  return {"round_trips", {{std::floor(static_cast<double>(crossings.count) / 2)}}};
}

Summary estimate_all(const Point& point, const Series& series, const std::vector<Derived>& wanted,
                     const Analysis& analysis, ErrorMethod method = {}) {
  Summary summary{analysis.measurements(), {}, {}};
  summary.slowest = point.multicanonical
                        ? slowest_unweighted(point, series, method)
                        : slowest_of(method.plain ? relaxing_values(point, analysis)
                                                  : slow_values(point, analysis),
                                     analysis, method);
  method.slowest_tau = summary.slowest.tau;
  std::vector<Linearised> functions;
  for (const Derived& each : wanted) {
    functions.insert(functions.end(), each.values.begin(), each.values.end());
  }
  const std::vector<Estimate> estimates = analysis.analyse(functions, method);
  auto next = estimates.begin();
  for (const Derived& each : wanted) {
    summary.results.push_back({each.name, {next, next + std::ssize(each.values)}, each.is_array});
    next += std::ssize(each.values);
  }
  if (point.multicanonical) summary.results.push_back(round_trips(point, series));
  return summary;
}

void explain_nulls(Summary& summary, const std::vector<Derived>& wanted) {
  for (size_t number = 0; number < wanted.size(); ++number) {
    const Derived& each = wanted[number];
    for (const Estimate& estimate : summary.results[number].values) {
      if (!std::isnan(estimate.mean)) continue;
      remark(summary, each.if_missing.empty() ? each.name + " is null because it overflows"
                                              : each.if_missing);
    }
  }
}

}  // namespace

std::vector<std::string> scalar_result_names(const Point& point) {
  // The names do not depend on the distances, of which there may be very many.
  Point nearby = point;
  nearby.shape.sums.max_distance = {};
  std::vector<std::string> names;
  for (const Derived& result : results_of(nearby, NoData())) {
    if (!result.is_array) names.push_back(result.name);
  }
  if (point.multicanonical) names.emplace_back("round_trips");
  return names;
}

void require_distinct_names(const Point& point) {
  Point nearby = point;
  nearby.shape.sums.max_distance = {};
  std::set<std::string> names;
  const auto add = [&](const std::string& name) {
    if (names.insert(name).second) return;
    throw InputError(fmt::format(
        "observables: two of them give something named \"{:.80}\"; rename it, or remove one",
        name));
  };
  for (const Column& column : series_columns(nearby)) add(column.name);
  for (const auto& observable : point.observables) {
    for (const Derived& result : observable->derive(nearby, NoData())) add(result.name);
    if (!observable->archive_name().empty()) add(observable->archive_name());
  }
}

Summary summarise(const Point& point, const Series& series) {
  if (series.rows == 0) return {};
  const Analysis analysis = canonical_analysis(point, series);
  const std::vector<Derived> wanted = results_of(point, analysis);
  Summary summary = estimate_all(point, series, wanted, analysis);

  check_equilibrium(summary, point, series);
  check_direction(summary, point);
  check_acceptances(summary, point);
  check_rounding(summary, point, analysis.variance("phi2").value);
  if (series.rows * series.replicas < 2 && point.shape.goal() != Goal::minimum)
    remark(summary, "errors are null: they need two rows");
  if (point.schedule().bin > 1)
    remark(summary, "with bins, tau is null for functions of several means");
  explain_nulls(summary, wanted);
  for (const std::string& note : point.notes) remark(summary, note);
  for (const auto& observable : point.observables) {
    for (const std::string& caveat : observable->caveats(point, summary)) warn(summary, caveat);
    for (const std::string& text : observable->remarks(point, summary)) remark(summary, text);
  }
  return summary;
}

bool meets_targets(const Point& point, const Series& series) {
  const Analysis analysis = canonical_analysis(point, series);
  std::vector<Derived> wanted = results_of(point, analysis);
  std::erase_if(wanted, [&](const Derived& result) {
    return std::ranges::none_of(point.rules.targets,
                                [&](const auto& target) { return target.result == result.name; });
  });
  const Summary summary =
      estimate_all(point, series, wanted, analysis, {.plain = point.shape.chain_version == 1});
  return is_long_enough(summary) && !missed_target(point, summary);
}

}  // namespace phisweep
