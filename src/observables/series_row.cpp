#include "observables/series_row.hpp"

#include <stdexcept>

namespace phisweep {

std::vector<Column> measured_columns(const Point& point) {
  std::vector<Column> columns{{"step"}, {"acceptance"}};
  if (point.shape.hmc) columns.push_back({"hmc_acceptance"});
  if (point.rung.count > 1) columns.push_back({"exchange_acceptance"});
  for (const auto& observable : point.observables) {
    for (Column& column : observable->columns(point)) columns.push_back(std::move(column));
  }
  return columns;
}

std::vector<Column> series_columns(const Point& point) {
  std::vector<Column> columns = measured_columns(point);
  const size_t varying = point.schedule().bin > 1 ? columns.size() : 0;
  for (size_t number = 1; number < varying; ++number) {
    columns.push_back({variance_column(columns[number].name), columns[number].length});
  }
  return columns;
}

int64_t row_width(const std::vector<Column>& columns) {
  int64_t width = 0;
  for (const Column& column : columns) width += column.width();
  return width;
}

int64_t place_of(const std::vector<Column>& columns, std::string_view name) {
  int64_t place = 0;
  for (const Column& column : columns) {
    if (column.name == name) return place;
    place += column.width();
  }
  throw std::logic_error("the series has no column " + std::string(name));
}

void record_row(const Point& point, const Update& update, const Acceptances& acceptances,
                const Sample& sample, std::vector<double>& row) {
  const auto rate = [&](uint64_t accepted, int64_t per_step) {
    const double tried = static_cast<double>(per_step) * static_cast<double>(acceptances.steps);
    return tried > 0 ? static_cast<double>(accepted) / tried : 0;
  };
  row.push_back(std::bit_cast<double>(sample.step));
  row.push_back(rate(acceptances.accepted.hits, point.lattice().values() * update.hits_per_step()));
  if (point.shape.hmc) row.push_back(rate(acceptances.accepted.trajectories, update.hmc));
  if (point.rung.count > 1) row.push_back(acceptances.swap_probability);
  for (const auto& observable : point.observables) observable->record(point, sample, row);
}

// Welford's recurrence, in which a small variance does not cancel away.
void add_to_bin(std::span<const double> row, uint64_t before, std::span<double> bin) {
  if (before == 0) std::fill(bin.begin(), bin.end(), 0);
  const auto count = static_cast<double>(before + 1);
  bin[0] = row[0];
  for (size_t place = 1; place < row.size(); ++place) {
    double& mean = bin[place];
    double& variance = bin[row.size() - 1 + place];
    const double from_old_mean = row[place] - mean;
    mean += from_old_mean / count;
    variance += (from_old_mean * (row[place] - mean) - variance) / count;
  }
}

}  // namespace phisweep
