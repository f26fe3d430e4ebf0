#include "driver/stopping.hpp"

#include "observables/series_row.hpp"
#include "statistics/equilibrium.hpp"

namespace phisweep {
namespace {

constexpr uint64_t no_check = UINT64_MAX;
constexpr uint64_t first_thermalisation_check = 128;  // in intervals
constexpr uint64_t first_residual_check = 4;
constexpr uint64_t first_measurement_check = 256;  // in stored rows

bool is_thermalising(const Point& point, const StoppingDecisions& decisions) {
  return point.rules.automatic_thermalisation &&
         decisions.thermalisation == StoppingDecisions::open;
}

bool has_converged(const Point& point, const Series& last_row) {
  const std::vector<Column> columns = series_columns(point);
  std::vector<double> row(row_width(columns));
  last_row.read(0, row);
  return row[place_of(columns, "residual")] <= point.rules.residual;
}

// Whether the point may stop thermalising, or stop measuring.
bool passes_check(PointStore& store) {
  if (store.point().rules.residual > 0)
    return store.rows_pass(store.common_rows() - 1, has_converged);
  return is_thermalising(store.point(), store.state.decisions)
             ? store.rows_pass(0, is_thermalised)
             : store.rows_pass(store.schedule().thermalisation_rows(), meets_targets);
}

}  // namespace

// Each check reads all rows so far, so the gaps between checks grow geometrically.
uint64_t next_check(const Point& point, const StoppingDecisions& decisions) {
  const MeasurementSchedule schedule = decisions.applied_to(point.schedule());
  if (is_thermalising(point, decisions)) {
    const bool by_residual = point.rules.residual > 0;
    uint64_t intervals = by_residual ? first_residual_check : first_thermalisation_check;
    while (intervals + 1 <= decisions.checked_rows)
      intervals += by_residual ? intervals / 4 : intervals;
    return std::min(intervals + 1, schedule.thermalisation_rows());
  }
  if (point.rules.targets.empty() || decisions.measurements != StoppingDecisions::open)
    return no_check;
  uint64_t rows = first_measurement_check;
  while (rows * schedule.bin <= schedule.measurements_in(decisions.checked_rows)) rows += rows / 4;
  return schedule.thermalisation_rows() + rows * schedule.bin;
}

StoppingDecisions after_check(const Point& point, StoppingDecisions decisions, bool passed) {
  const MeasurementSchedule schedule = decisions.applied_to(point.schedule());
  const uint64_t check = next_check(point, decisions);
  if (!is_thermalising(point, decisions)) {
    if (passed) decisions.measurements = schedule.measurements_in(check);
  } else if (passed || check == schedule.thermalisation_rows()) {
    decisions.thermalisation = schedule.step_of(check - 1);
    decisions.gave_up = static_cast<uint64_t>(!passed);
  }
  decisions.checked_rows = check;
  return decisions;
}

uint64_t next_pause(const PointStore& store) {
  return std::min(next_check(store.point(), store.state.decisions), store.schedule().rows());
}

bool awaits_check(const PointStore& store) {
  return store.common_rows() == next_check(store.point(), store.state.decisions);
}

bool is_complete(const PointStore& store) {
  return store.common_rows() == store.schedule().rows() && !awaits_check(store);
}

bool seems_converged(PointStore& store) {
  return store.point().rules.residual > 0 && awaits_check(store) && passes_check(store);
}

void apply_check(const std::vector<PointStore*>& rungs, bool may_pass) {
  if (!std::ranges::all_of(rungs, [](auto* rung) { return awaits_check(*rung); })) return;
  const bool passed =
      may_pass && std::ranges::all_of(rungs, [](auto* rung) { return passes_check(*rung); });
  for (PointStore* rung : rungs)
    rung->state.decisions = after_check(rung->point(), rung->state.decisions, passed);
}

MeasurementSchedule shortest_schedule(const Point& point, const StoppingDecisions& decisions) {
  StoppingDecisions lenient = decisions;
  while (next_check(point, lenient) != no_check) lenient = after_check(point, lenient, true);
  return lenient.applied_to(point.schedule());
}

}  // namespace phisweep
