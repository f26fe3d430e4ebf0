// It avoids libm, whose last bits vary.
#include "chain/start_wave.hpp"

#include "model/landscape.hpp"
#include "model/soft_waves.hpp"

namespace phisweep {
namespace {

// Successive replicas take the competing waves in turn, and lie along each of the equal axes.
Coordinates waves_of(const Point& point, int replica) {
  if (point.start.waves) return *point.start.waves;
  const std::vector<Coordinates> competing = competing_waves(point.action, point.lattice());
  const Coordinates first_equal = first_equal_axes(point.action, point.lattice());
  if (point.start.kind != Start::Kind::mixed) return turned(competing[0], replica, first_equal);
  const int number = replica / 2;
  const auto count = static_cast<int>(competing.size());
  return turned(competing[number % count], number % count + number / count, first_equal);
}

bool begins_as_spiral(const Point& point, int replica) {
  if (point.start.kind != Start::Kind::mixed) return point.start.kind == Start::Kind::spiral;
  // A potential that prefers some components may prefer stripes.
  return point.lattice().components > 1 && (has_rotations(point.action) || replica % 4 == 1);
}

// The largest amplitude at which the wave's energy has a minimum, if it has one above 0.
double natural_amplitude(const Point& point, const Coordinates& waves, bool is_spiral) {
  const bool alternates = only_alternates(point.lattice(), waves);
  if (point.particles > 0)
    return std::sqrt((is_spiral || alternates ? 2 : 4) * point.particles / point.volume());
  Action action = deepest_action(point);
  action.mass2 += kinetic_of_mode(action, point.lattice(), waves);
  action.field = 0;
  const int phases = alternates ? 2 : max_degree + 1;  // enough for the exact mean of a polynomial
  const auto energy = [&](double amplitude) {
    double sum = 0;
    for (int phase = 0; phase < phases; ++phase) {
      const auto [cos, sin] = lowest_wave(phase, phases);
      sum += site_potential(action, std::array{amplitude * cos, is_spiral ? amplitude * sin : 0});
    }
    return sum;
  };
  constexpr double coarse = 1.25;
  double amplitude = 1e6;
  const auto descend = [&](double ratio) {
    while (amplitude > 1e-6 && energy(amplitude / ratio) <= energy(amplitude)) amplitude /= ratio;
  };
  descend(coarse);
  if (amplitude <= 1e-6 || amplitude == 1e6) return Start::default_amplitude;
  amplitude *= coarse;
  descend(1.005);
  return amplitude;
}

// A running wave, or between walls the axis's own standing one.
std::vector<Complex<double>> factors_along(const Lattice& lattice, int axis, int mode) {
  const AxisModes modes(lattice, axis);
  const auto wave = [&](double x) {
    return portable::phase((mode + modes.shift) * x / modes.period);
  };
  std::vector<Complex<double>> factors;
  factors.reserve(lattice.side[axis]);
  for (int x = 0; x < lattice.side[axis]; ++x) {
    if (lattice.ends[axis].boundary == Boundary::neumann) {
      factors.push_back({wave(x + 0.5).cos, 0});
    } else if (lattice.ends[axis].boundary == Boundary::dirichlet) {
      factors.push_back({wave(x + 1).sin, 0});
    } else {
      factors.push_back({wave(x).cos, wave(x).sin});
    }
  }
  return factors;
}

}  // namespace

Action deepest_action(const Point& point) {
  Action action = point.action;
  if (point.couplings) action.mass2 += point.couplings->least_mass2;
  return action;
}

StartWave::StartWave(const Point& point, int replica)
    : lattice_(point.lattice()),
      is_spiral_(begins_as_spiral(point, replica)),
      amplitude_(point.start.amplitude) {
  const Coordinates waves = waves_of(point, replica);
  if (point.start.is_cold_at_minimum()) amplitude_ = natural_amplitude(point, waves, is_spiral_);
  for (int axis = 0; axis < lattice_.dimensions; ++axis)
    factors_.push_back(factors_along(lattice_, axis, waves[axis]));
}

double StartWave::at(int component, int64_t site) const {
  const Coordinates x = lattice_.coordinates(site);
  Complex<double> value{amplitude_, 0};
  for (int axis = 0; axis < lattice_.dimensions; ++axis) value = value * factors_[axis][x[axis]];
  return component == 0 ? value.re : value.im;
}

}  // namespace phisweep
