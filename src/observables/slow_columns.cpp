#include "observables/slow_columns.hpp"

#include "observables/catalogue.hpp"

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
  if (!point.is_stationary()) return relaxing_values(point, averages);
  std::vector<SlowValue> values;
  for (const auto& observable : point.observables) {
    for (const Column& column : observable->columns(point)) {
      if (column.can_be_slow && column.name != "m") add_column(column, averages, values);
    }
  }
  // Where no field acts m may take for ever to turn, but by symmetry nothing else feels that.
  for (int component = 0; component < point.lattice().components; ++component) {
    if (point.has_field_along(component) && !point.conserves_m())
      values.push_back({"m", averages.mean("m", component)});
  }
  return values;
}

std::vector<std::string> relaxing_columns(const Point& point) {
  std::vector<std::string> names{"energy", "phi2"};
  if (!point.conserves_m()) names.emplace(names.begin(), "m2");
  if (has_modulation(point)) names.emplace(names.begin(), "modulation2");
  if (!point.conserves_m()) return names;
  // The longest waves take the place of m.
  for (int axis = 0; axis < point.lattice().dimensions; ++axis) {
    if (point.lattice().ends[axis].is_periodic()) names.push_back(on_axis("lowest_mode", axis));
  }
  return names;
}

std::vector<SlowValue> relaxing_values(const Point& point, const Averages& averages) {
  std::vector<SlowValue> values;
  for (const std::string& name : relaxing_columns(point))
    values.push_back({name, averages.mean(name)});
  return values;
}

}  // namespace phisweep
