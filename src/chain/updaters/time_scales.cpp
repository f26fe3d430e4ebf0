#include "chain/updaters/time_scales.hpp"

#include <utility>

#include "chain/pilot_chains.hpp"

namespace phisweep {
namespace {

// An intensity is the sum of |phi|^4 over that of |phi|^2: the |phi|^2 of the sites that matter.

CouplingFacts facts_of(const Point& point) {
  return point.couplings ? CouplingFacts(*point.couplings) : CouplingFacts();
}

// At the bottom of the deepest well that any site ever has.
double intensity_at_minimum(const Point& point) {
  const CouplingFacts facts = facts_of(point);
  Action action = point.action;
  action.mass2 += facts.least_mass2 - point.drive.mass2_swing;
  action.field = std::abs(action.field) + facts.most_field + point.drive.field_swing;
  const bool has_well = interacts(action) || action.mass2 > 0;
  return has_well ? classical_field(action) * classical_field(action) : 0;
}

// A component's variance is about the temperature over a site's curvature, but that of the longest
// wave counts too. On a line it is the exact sum over the waves of a free field.
double thermal_intensity(const Point& point) {
  const Action& action = point.action;
  const Lattice& lattice = point.lattice();
  const double stiffest = stiffest_mode(action, lattice);
  double softest = std::max(softest_mode(action, lattice) + facts_of(point).least_mass2, 0.0) +
                   std::sqrt(std::abs(action.gamma) / 6 * action.temperature);
  if (softest == 0) softest = least_wave_number2(lattice) * stiffest / 4;  // as in a trap
  if (softest == 0) return 0;
  const double local =
      lattice.dimensions == 1 ? std::sqrt(softest * (softest + stiffest)) : softest + stiffest / 4;
  const double curvature = std::min(local, softest * static_cast<double>(lattice.volume));
  return (lattice.components + 2) * action.temperature / curvature;
}

double start_intensity(const Point& point) {
  const Start& start = point.start;
  if (start.kind == Start::Kind::zero) return 0;
  if (start.kind == Start::Kind::file) return start.file_intensity;
  if (!start.before) {
    const int spread = start.kind == Start::Kind::cold ? 1 : point.lattice().components + 2;
    return spread * start.amplitude * start.amplitude;
  }
  const Point& before = *start.before;
  if (before.particles > 0) return 4 * before.particles / before.volume();
  return intensity_at_minimum(before) + thermal_intensity(before);
}

// The wave equation keeps no norm, so its field may fall into a well, or gain heat.
double intensity(const Point& point) {
  if (point.shape.equation == Equation::schroedinger) return start_intensity(point);
  return std::max({start_intensity(point), intensity_at_minimum(point),
                   std::pow(largest_wall_value(point.action), 2)}) +
         (point.start.thermal_velocities ? thermal_intensity(point) : 0);
}

// The largest size of mass2 at any site and time.
double mass2_bound(const Point& point) {
  const CouplingFacts facts = facts_of(point);
  const Action& action = point.action;
  double bound = std::max(std::abs(action.mass2 + facts.least_mass2),
                          std::abs(action.mass2 + facts.most_mass2));
  if (point.start.passes_on_mass2) {
    // It is not tuned yet. These are its sizes in a dense gas, and in a dilute one.
    const double start = start_intensity(point);
    bound += action.gamma / 6 * start + 2 * point.lattice().components * action.temperature / start;
  }
  return bound + point.drive.mass2_swing;
}

}  // namespace

// Each number is the angle through which a frequency may turn in one step. An error in a linear
// frequency only shifts a phase, but one in the quartic term feeds back, so its angle is least.
double accurate_step(const Point& point) {
  const double kinetic = stiffest_mode(point.action, point.lattice());
  const double quartic = 2 * nonlinear_curvature(point.action, intensity(point));
  const double of_drive = point.drive.frequency / 0.15;
  if (point.shape.equation == Equation::wave) {
    const double linear = std::sqrt(kinetic + mass2_bound(point));
    return 1 / std::max({linear / 0.1, std::sqrt(quartic / 2) / 0.03, of_drive});
  }
  // The split step is exact in a uniform mass2, so only its differences count.
  const double of_table = facts_of(point).steepest_mass2 + point.drive.mass2_swing;
  return 1 / std::max({kinetic / 0.25, of_table / 0.25, quartic / 3 / 0.1, of_drive});
}

std::array<double, 2> kinetic_range_along_x(Action action) {
  action.stiffness += std::exchange(action.extra_stiffness, {})[0];
  const Lattice line({2}, 1);
  return {least_kinetic(action, line), stiffest_mode(action, line)};
}

double frequency_bound_along_x(const Point& point) {
  const double linear = kinetic_range_along_x(point.action)[1] + mass2_bound(point);
  const double quartic = nonlinear_curvature(point.action, intensity(point));
  const bool wave = point.shape.equation == Equation::wave;
  return point.drive.frequency + (wave ? std::sqrt(linear + quartic) : linear + quartic);
}

}  // namespace phisweep
