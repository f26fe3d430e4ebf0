// The rows of a point's series. A row holds one measurement of one replica, or the mean of a bin of
// them, and a `place` is an index into it.
#pragma once

#include "phisweep/observable.hpp"

namespace phisweep {

// The columns of one measurement. The first is `step`, an integer stored in the bits of a double.
std::vector<Column> measured_columns(const Point& point);
// The stored columns. With bins, the variances within the bin of all but `step` follow the means.
std::vector<Column> series_columns(const Point& point);
inline std::string variance_column(std::string_view column) {
  return std::string(column) + "_variance";
}

int64_t row_width(const std::vector<Column>& columns);
int64_t place_of(const std::vector<Column>& columns, std::string_view name);

// What a chain accepted in the `steps` steps since its last measurement.
struct Acceptances {
  uint64_t steps = 0;
  Accepted accepted;
  double swap_probability = 0;
};
// Appends the measured columns.
void record_row(const Point& point, const Update& update, const Acceptances& acceptances,
                const Sample& sample, std::vector<double>& row);

// Adds a measurement to a bin that holds the means and variances of `before` earlier ones.
void add_to_bin(std::span<const double> row, uint64_t before, std::span<double> bin);

}  // namespace phisweep
