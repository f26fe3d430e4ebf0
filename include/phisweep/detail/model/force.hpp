// dH/dphi, for HMC and the equations of motion. It is always in double.
#pragma once

#include "phisweep/detail/model/extended_site.hpp"

namespace phisweep {

// One component of one site, in the units of SiteCouplings.
struct SiteEnergy {
  double phi, length2;
  double a, quartic;
  double neighbours, source;  // the two parts of b
  // Of the terms in potential.hpp: minus their slope, and this component's share of them.
  double higher_force = 0, higher_share = 0;

  [[nodiscard]] constexpr double slope() const {
    return (2 * a + 4 * quartic * length2) * phi - neighbours - source - higher_force;
  }
  // Its share of H: each pair of sites is met from both ends.
  [[nodiscard]] constexpr double share() const {
    return phi * ((a + quartic * length2) * phi - neighbours / 2 - source) + higher_share;
  }
};

template <class Real>
struct Force {
  const Lattice& lattice;
  AnyStencil stencil;
  const SiteCouplings<double>& couplings;
  const TableView<Real>& tables;

  // Calls visit(index in the field, SiteEnergy) for the components of a site.
  template <class Visit>
  PHISWEEP_INLINE void at(const double* field, int64_t site, const Visit& visit) const {
    if (tables.terms != nullptr) {
      for (int component = 0; component < lattice.components; ++component)
        visit(component * lattice.volume + site, extended_at(field, site, component));
      return;
    }
    double length2 = 0;
    for (int component = 0; component < lattice.components; ++component) {
      length2 +=
          field[site + component * lattice.volume] * field[site + component * lattice.volume];
    }
    const double a = tables.a_at(site, couplings.a);
    const auto hops = lattice.hops_from(lattice.coordinates(site));
    Complex<double> b{};
    for (int component = 0; component < lattice.components; ++component) {
      const double* values = field + component * lattice.volume;
      if (tables.links == nullptr) {
        constexpr int without_field = 1;
        b.re = local_field(stencil, couplings, without_field, values + site, hops);
      } else if (lattice.components == 2 && component == 1) {
        b.re = b.im;
      } else {
        b = covariant_local_field_at(stencil, couplings, lattice, values, tables.links, site);
      }
      const double source = tables.b_at(site, component, component == 0 ? couplings.field : 0);
      visit(component * lattice.volume + site,
            SiteEnergy{values[site], length2, a, couplings.quartic, b.re, source});
    }
  }

 private:
  [[nodiscard]] PHISWEEP_APART SiteEnergy extended_at(const double* field, int64_t site,
                                                      int component) const {
    const SiteVector<double> phi{field + site, lattice.volume, lattice.components};
    const HigherPotential<Real>& higher = tables.terms->potential;
    const auto [a, neighbours, source] =
        ExtendedModel<double, Real>{lattice, stencil, couplings, tables}.quadratic(field, site,
                                                                                   component);
    return {phi(component),
            phi.length2_without(),
            a,
            couplings.quartic,
            neighbours,
            source,
            -slope_of(higher.in_component(component, phi), phi(component)),
            component == 0 ? higher.energy(phi) : 0};
  }
};

}  // namespace phisweep
