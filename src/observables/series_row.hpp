// The rows of a point's series.
#pragma once

#include "phisweep/observable.hpp"

namespace phisweep {

// The first is `step`, an integer stored in the bits of a double.
std::vector<Column> measured_columns(const Point& point);
// Those that are stored: with bins, each but `step` is there again for its variance in the bin.
std::vector<Column> series_columns(const Point& point);
inline std::string variance_column(std::string_view column) {
  return std::string(column) + "_variance";
}

int64_t row_width(const std::vector<Column>& columns);
int64_t place_of(const std::vector<Column>& columns, std::string_view name);

// How a chain fared in the `steps` steps that led to a row.
struct Acceptances {
  uint64_t steps = 0;
  Accepted accepted;
  double swap_probability = 0;
};
// Appends the measured columns.
void record_row(const Point& point, const Update& update, const Acceptances& acceptances,
                const Sample& sample, std::vector<double>& row);

// `bin` is the stored row of the `before` measurements so far; `row` is added to it.
void add_to_bin(std::span<const double> row, uint64_t before, std::span<double> bin);

}  // namespace phisweep
