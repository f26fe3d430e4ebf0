#include "couplings/positivity.hpp"

#include <numeric>
#include <utility>

#include "phisweep/detail/model/force.hpp"

namespace phisweep {

double least_curvature(const Point& point) {
  const Action& action = point.action;
  const double uniform = point.shape.sums.tables.links
                             ? action.mass2 + least_kinetic(action, point.lattice())
                             : softest_mode(action, point.lattice());
  return uniform + (point.couplings ? point.couplings->least_mass2 : 0);
}

// Conjugate gradients solve Q x = noise if Q is positive, and otherwise meet a direction in which
// it is not.
bool is_positive_definite(const Point& point) {
  const Lattice& lattice = point.lattice();
  Action quadratic = point.action;
  quadratic.gamma = 0;
  const SiteCouplings<double> couplings = site_couplings<double>(quadratic, lattice);
  TableCopies<double> copies;
  const TableView<double> tables = copies.view(point.tables(), quadratic);
  const Force<double> force{lattice, point.shape.stencil(), couplings, tables};
  const auto dot = [](const std::vector<double>& one, const std::vector<double>& other) {
    return std::inner_product(one.begin(), one.end(), other.begin(), 0.0);
  };

  std::vector<double> residual(lattice.values());
  for (int64_t index = 0; index < lattice.values(); ++index)
    residual[index] = Fill{.deviation = 1}.at({}, index, 0);
  std::vector<double> direction = residual;
  std::vector<double> image(residual.size());
  const double rounding = 1e-11 * stiffest_mode(quadratic, lattice) / quadratic.energy_unit();
  for (double left = dot(residual, residual); left > 1e-12;) {
    for (int64_t site = 0; site < lattice.volume; ++site) {
      force.at(direction.data(), site, [&](int64_t index, const SiteEnergy& energy) {
        image[index] = energy.slope() + energy.source;
      });
    }
    const double curvature = dot(direction, image);
    if (!(curvature > rounding * dot(direction, direction))) return false;
    for (size_t index = 0; index < image.size(); ++index)
      residual[index] -= left / curvature * image[index];
    const double before = std::exchange(left, dot(residual, residual));
    for (size_t index = 0; index < image.size(); ++index)
      direction[index] = residual[index] + left / before * direction[index];
  }
  return true;
}

}  // namespace phisweep
