#include "couplings/positivity.hpp"

#include <numeric>
#include <utility>

#include "couplings/host_force.hpp"

namespace phisweep {

double least_curvature(const Point& point) {
  const Action& action = point.action;
  const double uniform = point.shape.sums.tables.links
                             ? action.mass2 + least_kinetic(action, point.lattice())
                             : softest_mode(action, point.lattice());
  return uniform + (point.couplings ? point.couplings->least_mass2 : 0);
}

bool is_convex(const Point& point) {
  const Action& action = point.action;
  const auto is_positive = [&](const TermFacts& term) { return action.*term.coupling >= 0; };
  return action.gamma >= 0 && action.monomials.count == 0 &&
         std::ranges::all_of(term_facts, is_positive) && least_curvature(point) >= 0;
}

// Runs conjugate gradients on Q x = noise, where Q is H's quadratic part. They converge if Q is
// positive definite, and otherwise meet a direction whose curvature is not above 0.
bool is_positive_definite(const Point& point) {
  const Lattice& lattice = point.lattice();
  Action quadratic = point.action;
  quadratic.gamma = 0;
  const HostForce host{point, quadratic};
  const auto dot = [](const std::vector<double>& one, const std::vector<double>& other) {
    return std::inner_product(one.begin(), one.end(), other.begin(), 0.0);
  };

  std::vector<double> residual(lattice.values());
  for (int64_t index = 0; index < lattice.values(); ++index)
    residual[index] = Fill{.deviation = 1}.at({}, index, 0);
  std::vector<double> direction = residual;
  std::vector<double> image(residual.size());
  const double rounding = 1e-11 * stiffest_mode(quadratic, lattice) / quadratic.energy_unit();
  for (double residual2 = dot(residual, residual); residual2 > 1e-12;) {
    for (int64_t site = 0; site < lattice.volume; ++site) {
      host.force.at(direction.data(), site, [&](int64_t index, const SiteEnergy& energy) {
        image[index] = energy.slope() + energy.source;
      });
    }
    const double curvature = dot(direction, image);
    if (!(curvature > rounding * dot(direction, direction))) return false;
    for (size_t index = 0; index < image.size(); ++index)
      residual[index] -= residual2 / curvature * image[index];
    const double before = std::exchange(residual2, dot(residual, residual));
    for (size_t index = 0; index < image.size(); ++index)
      direction[index] = residual[index] + residual2 / before * direction[index];
  }
  return true;
}

}  // namespace phisweep
