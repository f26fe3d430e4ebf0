#include "driver/stopping.hpp"

#include "observables/series_row.hpp"
#include "statistics/equilibrium.hpp"

namespace phisweep {
namespace {

constexpr uint64_t no_gate = UINT64_MAX;
constexpr uint64_t first_thermalisation_gate = 128;  // in intervals
constexpr uint64_t first_descent_gate = 4;
constexpr uint64_t first_measurement_gate = 256;  // in stored rows

bool is_thermalising(const Point& point, const Verdicts& verdicts) {
  return point.rules.automatic_thermalisation && verdicts.thermalisation == Verdicts::open;
}

// Each test reads all rows so far, so gates grow apart geometrically.
uint64_t next_gate(const Point& point, const Verdicts& verdicts) {
  const Timetable table = verdicts.applied_to(point.timetable);
  if (is_thermalising(point, verdicts)) {
    const bool descends = point.shape.equation == Equation::descent;
    uint64_t intervals = descends ? first_descent_gate : first_thermalisation_gate;
    while (intervals + 1 <= verdicts.judged_rows) intervals += descends ? intervals / 4 : intervals;
    return std::min(intervals + 1, table.thermalisation_rows());
  }
  if (point.rules.targets.empty() || verdicts.measurements != Verdicts::open) return no_gate;
  uint64_t rows = first_measurement_gate;
  while (rows * table.bin <= table.measurements_in(verdicts.judged_rows)) rows += rows / 4;
  return table.thermalisation_rows() + rows * table.bin;
}

Verdicts after_gate(const Point& point, Verdicts verdicts, bool passed) {
  const Timetable table = verdicts.applied_to(point.timetable);
  const uint64_t gate = next_gate(point, verdicts);
  if (!is_thermalising(point, verdicts)) {
    if (passed) verdicts.measurements = table.measurements_in(gate);
  } else if (passed || gate == table.thermalisation_rows()) {
    verdicts.thermalisation = table.step_of(gate - 1);
    verdicts.gave_up = static_cast<uint64_t>(!passed);
  }
  verdicts.judged_rows = gate;
  return verdicts;
}

bool has_converged(const Point& point, const Series& last_row) {
  const std::vector<Column> columns = series_columns(point);
  std::vector<double> row(row_width(columns));
  last_row.read(0, row);
  return row[place_of(columns, "residual")] <= point.rules.residual;
}

}  // namespace

uint64_t next_stop(const PointStore& store) {
  return std::min(next_gate(store.point(), store.state.verdicts), store.timetable().rows());
}

bool awaits_verdict(const PointStore& store) {
  return store.common_rows() == next_gate(store.point(), store.state.verdicts);
}

bool is_complete(const PointStore& store) {
  return store.common_rows() == store.timetable().rows() && !awaits_verdict(store);
}

bool passes_gate(const PointStore& store) {
  if (store.point().shape.equation == Equation::descent)
    return store.rows_pass(store.common_rows() - 1, has_converged);
  return is_thermalising(store.point(), store.state.verdicts)
             ? store.rows_pass(0, is_thermalised)
             : store.rows_pass(store.timetable().thermalisation_rows(), meets_targets);
}

void record_verdict(PointStore& store, bool passed) {
  store.state.verdicts = after_gate(store.point(), store.state.verdicts, passed);
}

Timetable shortest_timetable(const Point& point, const Verdicts& verdicts) {
  Verdicts lenient = verdicts;
  while (next_gate(point, lenient) != no_gate) lenient = after_gate(point, lenient, true);
  return lenient.applied_to(point.timetable);
}

}  // namespace phisweep
