// dH/dphi, for HMC and the equations of motion. It is always in double.
#pragma once

#include "phisweep/detail/model/links.hpp"

namespace phisweep {

// One component of one site, in the units of SiteCouplings.
struct SiteEnergy {
  double phi, length2;
  double a, quartic;
  double neighbours, source;  // the two parts of b

  [[nodiscard]] constexpr double slope() const {
    return (2 * a + 4 * quartic * length2) * phi - neighbours - source;
  }
  // Its share of H: each pair of sites is met from both ends.
  [[nodiscard]] constexpr double share() const {
    return phi * ((a + quartic * length2) * phi - neighbours / 2 - source);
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
};

}  // namespace phisweep
