#include "observables/slow_columns.hpp"

namespace phisweep {
namespace {

// The longest distance of a correlation is its slowest, and so is the peak of a spectrum.
void add_column(const Column& column, const Averages& averages, std::vector<SlowValue>& values) {
  const auto size = [&](int64_t index) {
    return std::abs(averages.mean(column.name, index).value);
  };
  const int64_t last = column.width() - 1;
  int64_t peak = last;
  for (int64_t index = 0; index < last; ++index) {
    if (size(index) > size(peak)) peak = index;
  }
  values.push_back({column.name, averages.mean(column.name, last)});
  if (peak != last) values.push_back({column.name, averages.mean(column.name, peak)});
}

}  // namespace

std::vector<SlowValue> slow_values(const Point& point, const Averages& averages) {
  if (!point.samples() || !point.schedule().uneven.empty()) return relaxing_values(averages);
  std::vector<SlowValue> values;
  for (const auto& observable : point.observables) {
    for (const Column& column : observable->columns(point)) {
      if (column.can_be_slow && column.name != "m") add_column(column, averages, values);
    }
  }
  // Where no field acts m may take for ever to turn, but by symmetry nothing else feels that.
  if (point.has_external_field()) values.push_back({"m", averages.mean("m")});
  return values;
}

std::vector<SlowValue> relaxing_values(const Averages& averages) {
  std::vector<SlowValue> values;
  values.reserve(relaxing_columns.size());
  for (const char* name : relaxing_columns) values.push_back({name, averages.mean(name)});
  return values;
}

}  // namespace phisweep
