// A function of the means of series columns, with its gradient. Errors propagate through that.
#pragma once

#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

namespace phisweep {

struct Linearised {
  double value = 0;
  std::vector<std::pair<int64_t, double>> slopes;  // by place in a row; a place may repeat

  Linearised(double constant = 0) : value(constant) {}  // NOLINT(google-explicit-constructor)

  static Linearised mean_at(int64_t place, double mean) {
    Linearised result(mean);
    result.slopes = {{place, 1}};
    return result;
  }

  // The chain rule, for a function of x and y.
  static Linearised of(double value, double by_x, const Linearised& x, double by_y = 0,
                       const Linearised& y = {}) {
    Linearised result(value);
    for (const auto& [place, slope] : x.slopes) result.slopes.emplace_back(place, by_x * slope);
    for (const auto& [place, slope] : y.slopes) result.slopes.emplace_back(place, by_y * slope);
    return result;
  }
};

inline Linearised operator+(const Linearised& x, const Linearised& y) {
  return Linearised::of(x.value + y.value, 1, x, 1, y);
}
inline Linearised operator-(const Linearised& x, const Linearised& y) {
  return Linearised::of(x.value - y.value, 1, x, -1, y);
}
inline Linearised operator*(const Linearised& x, const Linearised& y) {
  return Linearised::of(x.value * y.value, y.value, x, x.value, y);
}
inline Linearised operator/(const Linearised& x, const Linearised& y) {
  return Linearised::of(x.value / y.value, 1 / y.value, x, -x.value / (y.value * y.value), y);
}
inline Linearised sqrt(const Linearised& x) {
  return Linearised::of(std::sqrt(x.value), 0.5 / std::sqrt(x.value), x);
}
inline Linearised acosh(const Linearised& x) {
  return Linearised::of(std::acosh(x.value), 1 / std::sqrt(x.value * x.value - 1), x);
}

}  // namespace phisweep
