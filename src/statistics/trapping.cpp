#include "statistics/trapping.hpp"

#include <numbers>

#include "couplings/positivity.hpp"
#include "model/soft_waves.hpp"
#include "observables/standard.hpp"

namespace phisweep {
namespace {

// A lower barrier, in units of the temperature, is crossed often enough to show in the series.
constexpr double least_barrier = 4;

bool points_against_field(const Point& point, const Summary& summary) {
  const Estimate m = first_of(summary, "m");
  Action rest = point.action;
  rest.field = 0;
  return point.action.field != 0 && !point.shape.sums.tables.field && !point.conserves_m() &&
         !breaks_sign_of(rest, 0) && std::copysign(1.0, -point.action.field) * m.mean > 5 * m.error;
}

// Whether a cold start lies in the lowest minimum of H.
bool starts_at_lowest_minimum(const Point& point) {
  const TableKinds tables = point.shape.sums.tables;
  return point.start.kind == Start::Kind::cold && point.start.amplitude != 0 &&
         point.action.stiffness > 0 && point.action.lambda >= 0 && !tables.links && !tables.field &&
         point.action.gamma >= 0 && !point.action.has_wall_values() &&
         (point.start.is_cold_at_minimum() || has_rotations(point.action));
}

// Whether it goes on from an equilibrium of its own, which different starts have all reached.
bool starts_in_equilibrium(const Point& point) {
  const auto& before = point.start.before;
  return before && before->action == point.action && before->has_different_starts() &&
         point.shape.chain_version > 1;
}

// Whether the softest wave is unstable, and orders through a first-order transition.
bool stripes_may_be_missed(const Point& point) {
  const Lattice& lattice = point.lattice();
  if (lattice.dimensions == 1 || !favours_modulation(point.action, lattice.dimensions))
    return false;
  const Coordinates softest = competing_waves(point.action, lattice)[0];
  const double kinetic = kinetic_of_mode(point.action, lattice, softest);
  return !only_alternates(lattice, softest) &&
         kinetic < std::min(kinetic_of_mode(point.action, lattice, {}), -point.action.mass2);
}

// In equilibrium, some sites of a uniform field lie in the other well of their potential. This is
// whether those would matter, are hard to get there, and do not show in the data.
bool sites_may_be_frozen(const Point& point, const Summary& summary) {
  if (point.lattice().components > 1 || point.update.cluster > 0) return false;
  const Action& action = point.action;
  const auto mean = [&](const char* name) { return first_of(summary, name).mean; };
  // A site's energy over the temperature is a phi^2 + quartic phi^4 - b phi.
  const auto site = site_couplings<double>(action, point.lattice());
  const double uniform_a = site.a * std::numbers::ln2;
  const double a =
      uniform_a + (point.couplings ? point.couplings->least_mass2 / (2 * action.temperature) : 0);
  const double quartic = site.quartic * std::numbers::ln2;
  const double phi2 = mean("phi2");
  const double b_phi = 2 * uniform_a * phi2 +
                       (action.field * mean("m") - action.mass2 * phi2 -
                        action.stiffness * mean("gradient2") - action.lambda * mean("laplacian2")) /
                           action.temperature;
  if (a >= 0 || a * a / (4 * quartic) - b_phi < least_barrier) return false;

  const double sign_variance = 1 / std::pow(std::cosh(b_phi), 2);
  const Estimate abs_m = first_of(summary, "abs_m");
  if (abs_m.mean * sign_variance < abs_m.error) return false;
  const double variance_in_well = -1 / (4 * a);
  return point.shape.sums.tables.mass2 ||
         phi2 - abs_m.mean * abs_m.mean < 1.5 * variance_in_well + phi2 * sign_variance / 2;
}

}  // namespace

std::string why_maybe_trapped(const Point& point, const Summary& summary) {
  if (points_against_field(point, summary))
    return "m points against the field, which in equilibrium it never does";
  const bool convex = !interacts(point.action) || is_convex(point);
  if (!convex && point.has_hot_and_cold_starts() && stripes_may_be_missed(point)) {
    return R"(no replica began modulated, and hot and cold ones can both miss that order; set "start" to "mixed")";
  }
  if (convex || point.has_different_starts() || starts_in_equilibrium(point)) return "";
  if (!starts_at_lowest_minimum(point)) {
    return "no replica began differently, so a trapped field would not show; leave out \"start\", "
           "and use 2 replicas or more";
  }
  if (sites_may_be_frozen(point, summary)) {
    return "single sites may never have left the well in which they began; leave out \"start\", "
           "or add update.cluster";
  }
  return "";
}

}  // namespace phisweep
