#include "phisweep/observable.hpp"

namespace phisweep {

std::vector<Column> series_columns(const Point& point) {
  std::vector<Column> columns{{"step"}, {"acceptance"}};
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

void record_row(const Point& point, uint64_t step, double acceptance, const double* sums,
                std::vector<double>& row) {
  row.push_back(std::bit_cast<double>(step));
  row.push_back(acceptance);
  for (const auto& observable : point.observables) observable->record(point, sums, row);
}

}  // namespace phisweep
