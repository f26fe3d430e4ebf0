#include "driver/simulation_runs.hpp"

#include <fmt/format.h>
#include <omp.h>

#include "base/host.hpp"
#include "base/threads.hpp"
#include "driver/stopping.hpp"
#include "observables/doubts.hpp"
#include "observables/series_row.hpp"
#include "observables/slow_columns.hpp"
#include "statistics/equilibrium.hpp"
#include "statistics/motion_checks.hpp"
#include "statistics/results.hpp"

namespace phisweep {
namespace {

// Columns whose values come from elsewhere.
class GivenColumns final : public Observable {
 public:
  explicit GivenColumns(std::vector<Column> columns) : columns_(std::move(columns)) {}

  [[nodiscard]] std::vector<Column> columns(const Point& /*point*/) const override {
    return columns_;
  }
  void record(const Point& /*point*/, const Sample& /*sample*/,
              std::vector<double>& /*row*/) const override {}

 private:
  std::vector<Column> columns_;
};

// Those that the checks of thermalisation read.
std::vector<std::string> watched_columns(const Point& point) {
  std::vector<std::string> names = relaxing_columns(point);
  names.emplace_back("m");
  return names;
}

Point with_watched_observables(Point point) {
  const std::vector<std::string> names = watched_columns(point);
  const Point whole = point;
  std::erase_if(point.observables, [&](const ObservablePointer& observable) {
    return std::ranges::none_of(observable->columns(whole), [&](const Column& column) {
      return std::ranges::count(names, column.name) > 0;
    });
  });
  return point;
}

RowSink appending_to(std::vector<double>& all) {
  return [&all](std::span<const double> rows) { all.insert(all.end(), rows.begin(), rows.end()); };
}

Series series_of(const Point& point, std::span<const double> rows) {
  return Series::in_memory(rows, rows.size() / (point.replicas * row_width(series_columns(point))),
                           point.replicas);
}

// Takes the schedule's rows from `first` to before `end`, the chains being at the row before.
void take_scheduled(Simulation& simulation, const Point& view, const MeasurementSchedule& schedule,
                    uint64_t first, uint64_t end, const RowSink& sink, const Poll& poll,
                    uint64_t at_once = UINT64_MAX) {
  const auto gap_before = [&](uint64_t row) {
    return row == 0 ? 0 : schedule.step_of(row) - schedule.step_of(row - 1);
  };
  while (first < end) {
    uint64_t rows = 1;
    while (first + rows < end && gap_before(first + rows) == gap_before(first)) ++rows;
    simulation.take_rows(view, rows, gap_before(first), sink, poll, at_once);
    first += rows;
  }
}

// With the help of all threads.
template <class Work>
auto in_parallel(const Work& work) {
  decltype(work()) result{};
  try_in_parallel(omp_get_max_threads(), 1, [&](size_t) { result = work(); });
  return result;
}

// The longest tau of a component of m that no field holds; infinite if one does not turn.
double tau_of_direction(const Point& point, const Summary& summary) {
  double tau = 0;
  for (int component = 0; component < point.lattice().components; ++component) {
    if (point.has_field_along(component) || point.conserves_m()) continue;
    const Estimate& m = summary.find("m")->values[component];
    if (m.replicas_disagree || std::abs(m.mean) > 5 * m.error) return HUGE_VAL;
    tau = std::max(tau, m.tau);
  }
  return tau;
}

}  // namespace

StoppingDecisions settle(Simulation& simulation, const Poll& poll) {
  const Point view = with_watched_observables(simulation.point());
  const std::vector<Column> columns = series_columns(view);
  const int64_t width = row_width(columns);
  // Many replicas may take long to settle, so only what the checks read is kept.
  std::vector<int64_t> places;
  for (const std::string& name : watched_columns(view)) places.push_back(place_of(columns, name));
  std::vector<double> kept;
  const auto keep = [&](std::span<const double> rows) {
    for (size_t row = 0; row < rows.size(); row += width) {
      for (const int64_t place : places) kept.push_back(rows[row + place]);
    }
  };
  const auto read = [&](uint64_t first, std::span<double> rows) {
    const double* value = &kept[first * view.replicas * places.size()];
    for (size_t row = 0; row < rows.size(); row += width) {
      for (const int64_t place : places) rows[row + place] = *value++;
    }
  };
  StoppingDecisions decisions;
  while (decisions.thermalisation == StoppingDecisions::open) {
    const uint64_t check = next_check(view, decisions);
    take_scheduled(simulation, view, view.schedule(), decisions.checked_rows, check, keep, poll);
    const bool passed = in_parallel([&] {
      return is_thermalised(view, {check, view.replicas, read});
    });
    decisions = after_check(view, decisions, passed);
  }
  if (decisions.gave_up != 0) simulation.warnings.push_back(warning_of_cap());
  return decisions;
}

std::vector<double> measure_series(Simulation& simulation, std::optional<uint64_t> measurements,
                                   const std::function<void()>& after_row, const Poll& poll) {
  Point point = simulation.point();
  if (measurements) {
    point.schedule().measurements = *measurements;
    point.schedule().uneven.clear();
    point.rules.targets.clear();
  }
  const double bytes = 8 * static_cast<double>(point.schedule().measurements) * point.replicas *
                       static_cast<double>(row_width(series_columns(point)));
  if (point.rules.targets.empty() && bytes > static_cast<double>(host_free_bytes()) / 3) {
    throw InputError(fmt::format(
        "measurements: the series would take {:.3g} GB, too much to hold; use phisweep.run",
        bytes / 1e9));
  }
  simulation.thermalise(poll);
  StoppingDecisions decisions = simulation.decisions();
  const auto schedule = [&] { return decisions.applied_to(point.schedule()); };
  const uint64_t first = schedule().thermalisation_rows();
  uint64_t end = schedule().rows();
  if (point.ramp && !measurements) {
    if (simulation.steps() >= schedule().steps())
      throw InputError(
          "ramp: has ended; give a number of measurements to go on at its last values");
    end = first + ceil_div(schedule().steps() - simulation.steps(), schedule().interval);
  }

  std::vector<double> rows;
  const auto sink = [&](std::span<const double> more) {
    appending_to(rows)(more);
    if (after_row) after_row();
  };
  for (uint64_t row = first; row < end; end = std::min(end, schedule().rows())) {
    const uint64_t check = next_check(point, decisions);
    const uint64_t pause = std::min(check, end);
    take_scheduled(simulation, simulation.point(), schedule(), std::exchange(row, pause), pause,
                   sink, poll, after_row ? 1 : UINT64_MAX);
    if (row != check) continue;
    decisions =
        after_check(point, decisions,
                    in_parallel([&] { return meets_targets(point, series_of(point, rows)); }));
  }
  return rows;
}

Point with_columns(Point point, const std::vector<Column>& more) {
  point.observables.push_back(std::make_shared<GivenColumns>(more));
  require_distinct_names(point);
  return point;
}

Summary summarise_rows(const Simulation& simulation, std::span<const double> rows,
                       const std::vector<Column>& more) {
  const Point point = with_columns(simulation.point(), more);
  const Series series = series_of(point, rows);
  Summary summary = in_parallel([&] { return summarise(point, series); });
  if (point.shape.goal() == Goal::real_time)
    check_evolution(summary, point, rows.first(rows.size() / series.rows), series);
  if (simulation.decisions().gave_up != 0) warn(summary, warning_of_cap());
  return summary;
}

void require_samples(const Point& point) {
  if (point.multicanonical)
    throw InputError("multicanonical: its fields need weights, and so are no plain samples");
  if (!point.is_stationary()) {
    throw InputError(
        "samples are of an equilibrium, which ramps, log spacing, relax and evolve do not have");
  }
}

uint64_t independent_spacing(Simulation& simulation, const Poll& poll) {
  constexpr double correlation_left = 0.01;
  constexpr uint64_t longest_probe = 1 << 18;  // in steps
  require_samples(simulation.point());
  simulation.thermalise(poll);
  const Point view = with_watched_observables(simulation.point());
  const int rows = std::clamp(8192 / view.replicas, 128, 1024);
  // A longer tau would be known to less than about 20%.
  const double resolved = rows / std::max(20.0, 400.0 / view.replicas);

  for (uint64_t interval = 1, tries_for_m = 2;; interval *= 4) {
    std::vector<double> values;
    simulation.take_rows(view, rows, interval, appending_to(values), poll);
    const Summary summary = in_parallel([&] { return summarise(view, series_of(view, values)); });
    double tau = summary.slowest.tau;
    const double tau_of_m = has_free_sign(view) ? 0 : tau_of_direction(view, summary);
    const bool is_last = 4 * interval * rows > longest_probe;
    if (tau > resolved && !is_last) continue;
    if (tau > resolved) {
      simulation.warnings.push_back(fmt::format(
          "{} is too slow for its tau to be measured, so the samples may be correlated; use a "
          "faster update, or give a spacing",
          summary.slowest.column));
    } else if (tau_of_m <= resolved) {
      tau = std::max(tau, tau_of_m);
    } else if (--tries_for_m > 0 && !is_last) {
      continue;
    } else {
      simulation.warnings.emplace_back(
          "m turns too slowly to follow, so the samples of a replica share its direction; give "
          "each field a random rotation, or use cluster updates");
    }
    // An exponential with this tau falls by a factor of (2 tau - 1)/(2 tau + 1) from row to row.
    const double per_row = std::max((2 * tau - 1) / (2 * tau + 1), correlation_left);
    const double steps =
        static_cast<double>(interval) * portable::log(correlation_left) / portable::log(per_row);
    return static_cast<uint64_t>(std::ceil(steps));
  }
}

}  // namespace phisweep
