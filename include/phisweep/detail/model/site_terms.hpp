// The terms of H at one site, with ghosts and links. The sums over all sites are H's own.
#pragma once

#include "phisweep/detail/model/links.hpp"

namespace phisweep {

// A site has the link ahead of it along each axis, and at a low wall the link behind it too.
struct KineticTerms {
  std::array<double, max_dimensions> gradient2{};
  double laplacian2 = 0;
  // For each axis g . (g - phi), and g . Laplacian, over the Dirichlet ghosts g beside the site.
  std::array<double, max_dimensions> ghost_gradient{};
  double ghost_laplacian = 0;
};

// A site of a field that lies as Lattice describes.
template <class Stored, class Real = Stored>
struct SiteTerms {
  const Lattice& lattice;
  const TableView<Real>& tables;
  const Stored* field;
  Coordinates x;
  int64_t site = lattice.index(x);

  [[nodiscard]] PHISWEEP_INLINE SiteVector<double, Stored> phi() const {
    return {field + site, lattice.volume, lattice.components};
  }

  // Components go in pairs if N = 2, as the two parts of psi.
  [[nodiscard]] PHISWEEP_INLINE Complex<double> psi(int component, int64_t hop = 0) const {
    const auto [re, im] = psi_at(lattice, field + component * lattice.volume, site + hop);
    return {re, im};
  }

  // The neighbour's psi transported to the site, as if the lattice were periodic.
  [[nodiscard]] PHISWEEP_INLINE Complex<double> wrapped(int component, int axis, int sign) const {
    const int64_t hop = lattice.hop(axis, x[axis], sign);
    if (tables.links == nullptr) return psi(component, hop);
    const auto [re, im] = tables.links[axis * lattice.volume + site + (sign > 0 ? 0 : hop)];
    return Complex<double>{re, double{im} * sign} * psi(component, hop);
  }

  [[nodiscard]] PHISWEEP_INLINE bool meets_wall(int axis, int sign) const {
    return lattice.ends[axis].factor(x[axis], sign) == 0;
  }

  // The same, or else the ghost in its place.
  [[nodiscard]] PHISWEEP_INLINE Complex<double> beside(int component, int axis, int sign) const {
    const AxisEnds& ends = lattice.ends[axis];
    if (!meets_wall(axis, sign))
      return wrapped(component, axis, sign) * static_cast<double>(ends.factor(x[axis], sign));
    if (ends.boundary == Boundary::neumann) return psi(component);
    const auto& ghost = tables.terms->walls[axis][sign > 0 ? 1 : 0];
    return {ghost[component], lattice.components == 2 ? ghost[1] : 0};
  }

  template <bool AsIfPeriodic = false>
  [[nodiscard]] PHISWEEP_INLINE KineticTerms kinetic() const {
    KineticTerms terms;
    PHISWEEP_ROLLED
    for (int component = 0; component < (lattice.components == 2 ? 1 : lattice.components);
         ++component) {
      const Complex<double> own = psi(component);
      Complex<double> laplacian{};
      Complex<double> ghosts{};
      PHISWEEP_EACH_LANE
      for (int way = 0; way < 2 * max_dimensions; ++way) {
        const int axis = way / 2;
        const int sign = way % 2 == 0 ? 1 : -1;
        if (axis >= lattice.dimensions) break;
        const Complex<double> other =
            AsIfPeriodic ? wrapped(component, axis, sign) : beside(component, axis, sign);
        const Complex<double> step = other.plus(-1.0, own);
        const bool wall = !AsIfPeriodic && meets_wall(axis, sign);
        laplacian = laplacian + step;
        if (sign > 0 || wall) terms.gradient2[axis] += step.norm();
        if (!wall || lattice.ends[axis].boundary != Boundary::dirichlet) continue;
        terms.ghost_gradient[axis] += other.re * step.re + other.im * step.im;
        ghosts = ghosts + other;
      }
      terms.laplacian2 += laplacian.norm();
      terms.ghost_laplacian += ghosts.re * laplacian.re + ghosts.im * laplacian.im;
    }
    return terms;
  }

  // The site's share of H.
  [[nodiscard]] PHISWEEP_INLINE double energy(const Action& action) const {
    const KineticTerms terms = kinetic();
    const double length2 = phi().length2_without();
    const double mass2 = action.mass2 + (tables.mass2 != nullptr ? tables.mass2[site] : 0);
    const double source = action.field + (tables.field != nullptr ? tables.field[site] : 0);
    double sum = (mass2 / 2 + action.gamma / 24 * length2) * length2 - source * field[site] +
                 action.lambda / 2 * terms.laplacian2;
    PHISWEEP_UNROLL
    for (int axis = 0; axis < max_dimensions; ++axis)
      sum += (action.stiffness + action.extra_stiffness[axis]) / 2 * terms.gradient2[axis];
    if (tables.terms == nullptr) return sum;
    return sum + action.energy_unit() * tables.terms->potential.energy(phi());
  }
};

}  // namespace phisweep
