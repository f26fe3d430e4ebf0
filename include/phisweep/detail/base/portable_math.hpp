// Elementary functions made of IEEE operations alone. libm's differ between machines in the last
// bit, which would be enough to fork a chain.
#pragma once

#include <numbers>

#include "phisweep/detail/base/portable.hpp"

namespace phisweep::portable {

// 2^x, for |x| < 1000.
PHISWEEP_INLINE double exp2(double x) {
  const double whole = std::floor(x + 0.5);
  const double t = (x - whole) * std::numbers::ln2;
  double series = 1;
  PHISWEEP_UNROLL
  for (int n = 13; n > 0; --n) series = fma(series, t * (1.0 / n), 1.0);
  return series * std::bit_cast<double>((static_cast<int64_t>(whole) + 1023) << 52);
}

// The natural logarithm of a positive, normal number.
PHISWEEP_INLINE double log(double x) {
  const int64_t exponent = (std::bit_cast<int64_t>(x * std::numbers::sqrt2) >> 52) - 1023;
  const auto mantissa = std::bit_cast<double>(std::bit_cast<int64_t>(x) - exponent * (1LL << 52));
  const double t = (mantissa - 1) / (mantissa + 1);
  double series = 0;
  PHISWEEP_UNROLL
  for (int n = 23; n > 0; n -= 2) series = fma(series, t * t, 1.0 / n);
  return fma(static_cast<double>(exponent), std::numbers::ln2, 2 * t * series);
}

struct alignas(16) Phase {
  double cos, sin;
};

// exp(2 pi i turns).
PHISWEEP_INLINE Phase phase(double turns) {
  const double quarters = std::floor(4 * turns + 0.5);
  const double angle = (4 * turns - quarters) * (std::numbers::pi / 2);
  double cos = 1;
  double sin = 1;
  PHISWEEP_UNROLL
  for (int n = 18; n > 0; n -= 2) {
    cos = fma(cos, angle * angle * (-1.0 / (n * (n - 1))), 1.0);
    sin = fma(sin, angle * angle * (-1.0 / (n * (n + 1))), 1.0);
  }
  sin *= angle;
  switch (static_cast<int64_t>(quarters) & 3) {
    case 0:
      return {cos, sin};
    case 1:
      return {-sin, cos};
    case 2:
      return {-cos, -sin};
    default:
      return {sin, -cos};
  }
}

}  // namespace phisweep::portable
