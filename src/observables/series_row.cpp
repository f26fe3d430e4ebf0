#include "phisweep/observable.hpp"

namespace phisweep {

std::vector<Column> series_columns(const Point& point) {
  std::vector<Column> columns{{"step"}, {"acceptance"}};
  if (point.shape.hmc) columns.push_back({"hmc_acceptance"});
  if (point.rung.count > 1) columns.push_back({"exchange_acceptance"});
  for (const auto& observable : point.observables) {
    for (Column& column : observable->columns(point)) columns.push_back(std::move(column));
  }
  return columns;
}

int64_t row_width(const std::vector<Column>& columns) {
  int64_t width = 0;
  for (const Column& column : columns) width += column.width();
  return width;
}

void record_row(const Point& point, const Update& update, uint64_t step, const Fortunes& fortunes,
                const double* sums, std::vector<double>& row) {
  const auto rate = [&](uint64_t accepted, int64_t per_step) {
    const double tried = static_cast<double>(per_step) * static_cast<double>(fortunes.steps);
    return tried > 0 ? static_cast<double>(accepted) / tried : 0;
  };
  row.push_back(std::bit_cast<double>(step));
  row.push_back(rate(fortunes.accepted.hits, point.lattice().values() * update.hits_per_step()));
  if (point.shape.hmc) row.push_back(rate(fortunes.accepted.trajectories, update.hmc));
  if (point.rung.count > 1) row.push_back(fortunes.swap_probability);
  for (const auto& observable : point.observables) observable->record(point, sums, row);
}

}  // namespace phisweep
