// The energy of one component of one site of an extended model, with any couplings.
#pragma once

#include "phisweep/detail/model/links.hpp"

namespace phisweep {

template <class Number, class Real = Number>
struct ExtendedModel {
  const Lattice& lattice;
  AnyStencil stencil;
  const SiteCouplings<Number>& couplings;
  const TableView<Real>& tables;

  // The part a phi^2 - (neighbours + source) phi, without the other components.
  struct Quadratic {
    Number a, neighbours, source;
  };

  [[nodiscard]] PHISWEEP_APART Quadratic quadratic(const Number* field, int64_t site,
                                                   int component) const {
    const BoundedSite<Number, Real> here{lattice, couplings, *tables.terms,
                                         lattice.coordinates(site)};
    const bool inside = !lattice.is_near_boundary(here.x, stencil.reach());
    const Number external = component == 0 ? couplings.field : 0;
    return {tables.a_at(site, inside ? couplings.a : here.a()),
            inside && tables.links == nullptr ? in_bulk(field, site, component, here.x)
                                              : anywhere(field, site, component, here),
            tables.b_at(site, component, inside ? external : external + here.source(component))};
  }

  [[nodiscard]] PHISWEEP_APART Polynomial<Number> polynomial(const Number* field, int64_t site,
                                                             int component) const {
    const SiteVector<Number> phi{field + site, lattice.volume, lattice.components};
    const Quadratic part = quadratic(field, site, component);
    Polynomial<Number> sum = tables.terms->potential.in_component(component, phi);
    sum[1] -= part.neighbours + part.source;
    sum[2] += part.a + 2 * couplings.quartic * phi.length2_without(component);
    sum[4] += couplings.quartic;
    return sum;
  }

 private:
  [[nodiscard]] PHISWEEP_INLINE Number in_bulk(const Number* field, int64_t site, int component,
                                               const Coordinates& x) const {
    constexpr int without_field = 1;
    const Number* const own = field + component * lattice.volume + site;
    const auto hop = lattice.hops_from(x);
    Number b = local_field(stencil, couplings, without_field, own, hop);
    PHISWEEP_UNROLL
    for (int axis = 0; axis < max_dimensions; ++axis) {
      if (axis >= stencil.dimensions) break;
      b += tables.terms->extra_near[axis] * (own[hop(axis, 1)] + own[hop(axis, -1)]);
    }
    return b;
  }

  // A boundary's factor is a link like any other.
  [[nodiscard]] PHISWEEP_INLINE Number anywhere(const Number* field, int64_t site, int component,
                                                const BoundedSite<Number, Real>& here) const {
    const bool imaginary = lattice.components == 2 && component == 1;
    const Number* const values = field + (imaginary ? 0 : component) * lattice.volume;
    const auto hops = lattice.hops_from(here.x);
    const auto psi = [&](const Coordinates& offset) {
      const int64_t change = offset_of(offset, hops);
      // What leads back to the site itself is in `a`.
      return change == 0 ? Complex<Number>{} : psi_at(lattice, values, site + change);
    };
    const auto link = [&](int axis, const Coordinates& offset) {
      const Complex<Real> phase =
          tables.links == nullptr
              ? Complex<Real>{1, 0}
              : tables.links[axis * lattice.volume + site + offset_of(offset, hops)];
      const int factor = lattice.ends[axis].factor(here.x[axis] + offset[axis], 1);
      return Complex<Number>{phase.re, phase.im} * static_cast<Number>(factor);
    };
    const Complex<Number> b = covariant_local_field(
        stencil, couplings, psi, link, [&](int axis, int sign) { return here.near(axis, sign); });
    return imaginary ? b.im : b.re;
  }
};

}  // namespace phisweep
