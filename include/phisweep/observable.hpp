// An observable turns a back end's sums into series columns, and their means into derived values.
#pragma once

#include <string_view>

#include "phisweep/linearised.hpp"
#include "phisweep/point.hpp"

namespace phisweep {

struct Column {
  std::string name;
  int64_t length = 0;  // 0 for a single number

  [[nodiscard]] int64_t width() const { return std::max<int64_t>(length, 1); }
};

// The series' averages, for derived values to be written in.
class Averages {
 public:
  virtual ~Averages() = default;
  [[nodiscard]] virtual Linearised mean(std::string_view column, int64_t index = 0) const = 0;
  [[nodiscard]] virtual Linearised variance(std::string_view column) const = 0;
};

struct Derived {
  std::string name;
  std::vector<Linearised> values;  // NaN where there is none
  bool is_array = false;
  std::string if_missing;  // the warning, where a value is NaN
};

class Observable {
 public:
  virtual ~Observable() = default;

  // Asks for sums beyond those that are always made.
  virtual void request(SumsLayout& /*layout*/) const {}

  [[nodiscard]] virtual std::vector<Column> columns(const Point& point) const = 0;
  // Appends the columns' values to a row.
  virtual void record(const Point& point, const double* sums, std::vector<double>& row) const = 0;

  [[nodiscard]] virtual std::vector<Derived> derive(const Point& point,
                                                    const Averages& averages) const = 0;
  // What a reader of the summary should know, whatever the data.
  [[nodiscard]] virtual std::vector<std::string> caveats(const Point& /*point*/) const {
    return {};
  }
};

// All columns of a point's series. The first is `step`, an integer stored in the bits of a double.
std::vector<Column> series_columns(const Point& point);
int64_t row_width(const std::vector<Column>& columns);

// How a chain fared in the `steps` steps that led to a row.
struct Fortunes {
  uint64_t steps = 0;
  Accepted accepted;
  double swap_probability = 0;
};
void record_row(const Point& point, const Update& update, uint64_t step, const Fortunes& fortunes,
                const double* sums, std::vector<double>& row);

inline std::string on_axis(std::string_view name, int axis) {
  return std::string(name) + '_' + axis_names[axis];
}

}  // namespace phisweep
