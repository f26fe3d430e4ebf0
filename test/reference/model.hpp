// The model, written plainly from its definition. It shares no code with the program.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

namespace reference {

struct Couplings {
  double stiffness, mass2, gamma, lambda, field;
};

// Values are stored component after component, with x running fastest.
struct Field {
  std::vector<int> sides;
  int components;
  std::vector<double> values;

  [[nodiscard]] int dimensions() const { return static_cast<int>(sides.size()); }
  [[nodiscard]] int volume() const { return static_cast<int>(values.size()) / components; }
  [[nodiscard]] double at(int site, int component) const {
    return values[component * volume() + site];
  }
};

inline int coordinate(const std::vector<int>& sides, int site, int axis) {
  for (int below = 0; below < axis; ++below) site /= sides[below];
  return site % sides[axis];
}

inline int moved(const std::vector<int>& sides, int site, int axis, int distance) {
  int stride = 1;
  for (int below = 0; below < axis; ++below) stride *= sides[below];
  const int from = coordinate(sides, site, axis);
  const int to = ((from + distance) % sides[axis] + sides[axis]) % sides[axis];
  return site + (to - from) * stride;
}

// Sums over sites of each term of H without its coefficient.
struct Terms {
  double phi2 = 0, phi4 = 0, gradient2 = 0, laplacian2 = 0, first = 0;
};

inline Terms terms(const Field& phi) {
  Terms sums;
  for (int site = 0; site < phi.volume(); ++site) {
    double length2 = 0;
    for (int component = 0; component < phi.components; ++component) {
      const double here = phi.at(site, component);
      double laplacian = 0;
      for (int axis = 0; axis < phi.dimensions(); ++axis) {
        const double ahead = phi.at(moved(phi.sides, site, axis, 1), component);
        const double behind = phi.at(moved(phi.sides, site, axis, -1), component);
        sums.gradient2 += (ahead - here) * (ahead - here);
        laplacian += ahead - 2 * here + behind;
      }
      sums.laplacian2 += laplacian * laplacian;
      length2 += here * here;
    }
    sums.phi2 += length2;
    sums.phi4 += length2 * length2;
    sums.first += phi.at(site, 0);
  }
  return sums;
}

inline double hamiltonian(const Couplings& c, const Field& phi) {
  const Terms sums = terms(phi);
  return c.stiffness / 2 * sums.gradient2 + c.mass2 / 2 * sums.phi2 + c.gamma / 24 * sums.phi4 +
         c.lambda / 2 * sums.laplacian2 - c.field * sums.first;
}

// K = sum 4 sin^2(k/2) of the plane wave numbered like a site.
inline double wave_number2(const std::vector<int>& sides, int mode) {
  double k = 0;
  for (int axis = 0; axis < static_cast<int>(sides.size()); ++axis) {
    k += 4 * std::pow(std::sin(std::numbers::pi * coordinate(sides, mode, axis) / sides[axis]), 2);
  }
  return k;
}

// <phi(x) phi(x + r e)> of one component at gamma = 0 and unit temperature. With `slices`, only the
// waves that are uniform across the axis count, which gives the slice correlation.
inline double free_correlation(const Couplings& c, const std::vector<int>& sides, int axis, int r,
                               bool slices) {
  int volume = 1;
  for (const int side : sides) volume *= side;
  double sum = 0;
  for (int mode = 0; mode < volume; ++mode) {
    const int along = coordinate(sides, mode, axis);
    if (slices && moved(sides, mode, axis, -along) != 0) continue;
    const double k = wave_number2(sides, mode);
    sum += std::cos(2 * std::numbers::pi * along * r / sides[axis]) /
           (c.mass2 + c.stiffness * k + c.lambda * k * k);
  }
  return sum / (slices ? sides[axis] : volume);
}

}  // namespace reference
