// Halos that lens light: Lenstool's profiles 5 (SIS), 8 (PIEMD; Kassiola and Kovner 1993) and
// 81 (dPIE). The deflection is alpha = grad psi, and Laplacian psi = 2 kappa.
#pragma once

#include <numbers>
#include <span>

#include "phisweep/detail/base/portable.hpp"

namespace phisweep {

struct Halo {
  enum class Profile { sis, piemd, dpie };

  Profile profile;
  std::array<double, 3> centre;
  double b0, epot;
  double cos, sin;  // of its angle
  double rcore, rcut;
};

// psi and its derivatives, in a halo's own frame.
struct Potential {
  double psi, x, y, xx, yy, xy;
};

PHISWEEP_INLINE Potential isothermal(double b0, double e, double x, double y) {
  const double r = std::sqrt((1 - e) * x * x + (1 + e) * y * y);
  const double bend = b0 * (1 - e * e) / (r * r * r);
  return {b0 * r,       b0 * (1 - e) * x / r, b0 * (1 + e) * y / r,
          bend * y * y, bend * x * x,         -bend * x * y};
}

// In a real form, which unlike the usual complex logarithm holds at e = 0 and on the axes.
PHISWEEP_INLINE Potential cored(double b0, double e, double a, double x, double y) {
  const double x_scaled = x / (1 + e);
  const double y_scaled = y / (1 - e);
  const double w = std::sqrt(a * a + x_scaled * x_scaled + y_scaled * y_scaled);
  const double dx = (1 - e) * w + (1 + e) * a;
  const double dy = (1 + e) * w + (1 - e) * a;
  const double root = std::sqrt(e);
  const double u = 2 * root * x_scaled / dx;
  const double v = 2 * root * y_scaled / dy;
  const double strength = b0 * (1 - e * e);
  const double alpha_x = strength * (e > 0 ? std::atan(u) / (2 * root) : x_scaled / dx);
  const double alpha_y = strength * (e > 0 ? std::atanh(v) / (2 * root) : y_scaled / dy);
  const double spread = dx * dx * (1 + u * u);
  const double bend = b0 / (w * spread);
  const double of_core = a > 0 ? strength / 2 * a * std::log(spread / (4 * a * a)) : 0;
  // Without a core, psi alone has a value at the centre.
  return {w > 0 ? x * alpha_x + y * alpha_y - of_core : 0,
          alpha_x,
          alpha_y,
          bend * (y * y + (1 - e) * a * dy),
          bend * (x * x + (1 + e) * a * dx),
          -bend * x * y};
}

// The dPIE is a PIEMD less a wider one, in every quantity.
PHISWEEP_INLINE double truncated(const Halo& halo, double at_core, double at_cut) {
  return halo.rcut / (halo.rcut - halo.rcore) * (at_core - at_cut);
}

PHISWEEP_INLINE Potential potential_of(const Halo& halo, double x, double y) {
  if (halo.profile == Halo::Profile::sis) return isothermal(halo.b0, halo.epot, x, y);
  const Potential core = cored(halo.b0, halo.epot, halo.rcore, x, y);
  if (halo.profile == Halo::Profile::piemd) return core;
  const Potential cut = cored(halo.b0, halo.epot, halo.rcut, x, y);
  return {truncated(halo, core.psi, cut.psi), truncated(halo, core.x, cut.x),
          truncated(halo, core.y, cut.y),     truncated(halo, core.xx, cut.xx),
          truncated(halo, core.yy, cut.yy),   truncated(halo, core.xy, cut.xy)};
}

struct Lensing {
  enum Quantity { psi, alpha_x, alpha_y, kappa, gamma1, gamma2, count };
  static constexpr std::array names{"psi", "alpha_x", "alpha_y", "kappa", "gamma1", "gamma2"};
};

PHISWEEP_INLINE std::array<double, Lensing::count> lensing_at(std::span<const Halo> halos, double x,
                                                              double y) {
  std::array<double, Lensing::count> sum{};
  for (const Halo& halo : halos) {
    const double c = halo.cos;
    const double s = halo.sin;
    const double from_x = x - halo.centre[0];
    const double from_y = y - halo.centre[1];
    const Potential own = potential_of(halo, c * from_x + s * from_y, c * from_y - s * from_x);
    const double stretch = (own.xx - own.yy) / 2;
    sum[Lensing::psi] += own.psi;
    sum[Lensing::alpha_x] += c * own.x - s * own.y;
    sum[Lensing::alpha_y] += s * own.x + c * own.y;
    sum[Lensing::kappa] += (own.xx + own.yy) / 2;
    sum[Lensing::gamma1] += (c * c - s * s) * stretch - 2 * c * s * own.xy;
    sum[Lensing::gamma2] += 2 * c * s * stretch + (c * c - s * s) * own.xy;
  }
  return sum;
}

// Evenly spaced points, with x running fastest.
struct LensGrid {
  std::array<int, 2> size;
  std::array<double, 2> origin, spacing;

  [[nodiscard]] constexpr int64_t points() const { return int64_t{size[0]} * size[1]; }

  // Writes one point into maps that lie as [quantity][point].
  PHISWEEP_INLINE void evaluate(std::span<const Halo> halos, int64_t point, double* maps) const {
    const int64_t row = point / size[0];
    const auto values =
        lensing_at(halos, origin[0] + spacing[0] * static_cast<double>(point - row * size[0]),
                   origin[1] + spacing[1] * static_cast<double>(row));
    for (int quantity = 0; quantity < Lensing::count; ++quantity) {
      maps[quantity * points() + point] = values[quantity];
    }
  }
};

// Of a spherical halo in three dimensions. `of_core(a)` is the quantity for a core radius.
template <class OfCore>
double spherical(const Halo& halo, const OfCore& of_core) {
  if (halo.profile != Halo::Profile::dpie) return of_core(halo.rcore);
  return truncated(halo, of_core(halo.rcore), of_core(halo.rcut));
}

inline double halo_density(const Halo& halo, double r) {
  return spherical(halo,
                   [&](double a) { return halo.b0 / (2 * std::numbers::pi * (a * a + r * r)); });
}

inline double halo_potential(const Halo& halo, double r) {
  return halo.b0 / std::numbers::pi * spherical(halo, [&](double a) {
           if (a == 0) return std::log(r);
           return r == 0 ? 0 : std::log1p(r * r / (a * a)) / 2 + a / r * std::atan(r / a) - 1;
         });
}

}  // namespace phisweep
