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
            tables.links == nullptr ? neighbours(field, site, component, here, inside)
                                    : linked_neighbours(field, site, component, here),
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
  // The way to a neighbour, with the product of its links' factors.
  struct Way {
    int64_t hop = 0;
    Number factor = 1;

    constexpr Way operator+(const Way& more) const {
      return {hop + more.hop, factor * more.factor};
    }
  };
  struct Surroundings {
    const Number* site;

    constexpr Number operator[](const Way& way) const { return way.factor * site[way.hop]; }
  };

  [[nodiscard]] PHISWEEP_INLINE Number neighbours(const Number* field, int64_t site, int component,
                                                  const BoundedSite<Number, Real>& here,
                                                  bool inside) const {
    constexpr int without_field = 1;
    const Surroundings around{field + component * lattice.volume + site};
    const auto way = [&](int axis, int distance) {
      const int factor = inside ? 1 : lattice.ends[axis].factor(here.x[axis], distance);
      return Way{lattice.hop(axis, here.x[axis], distance), static_cast<Number>(factor)};
    };
    Number b = local_field(stencil, couplings, without_field, around, way);
    PHISWEEP_UNROLL
    for (int side = 0; side < 2 * max_dimensions; ++side) {
      const int axis = side / 2;
      const int sign = side % 2 * 2 - 1;
      if (axis >= stencil.dimensions) break;
      const Number extra =
          inside ? tables.terms->extra_near[axis] : here.near(axis, sign) - couplings.near;
      b += extra * around[way(axis, sign)];
    }
    return b;
  }

  // A boundary's factor is a link like any other.
  [[nodiscard]] PHISWEEP_INLINE Number
  linked_neighbours(const Number* field, int64_t site, int component,
                    const BoundedSite<Number, Real>& here) const {
    const bool imaginary = lattice.components == 2 && component == 1;
    const Number* const values = field + (imaginary ? 0 : component) * lattice.volume;
    const auto hops = lattice.hops_from(here.x);
    const auto psi = [&](const Coordinates& offset) {
      return psi_at(lattice, values, site + offset_of(offset, hops));
    };
    const auto link = [&](int axis, const Coordinates& offset) {
      const Complex<Real> phase =
          tables.links[axis * lattice.volume + site + offset_of(offset, hops)];
      const int factor = lattice.ends[axis].factor(here.x[axis] + offset[axis], 1);
      return Complex<Number>{phase.re, phase.im} * static_cast<Number>(factor);
    };
    const Complex<Number> b = covariant_local_field(
        stencil, couplings, psi, link, [&](int axis, int sign) { return here.near(axis, sign); });
    return imaginary ? b.im : b.re;
  }
};

// They take long to compile, so the host has one copy.
#ifndef __CUDACC__
extern template struct ExtendedModel<float>;
extern template struct ExtendedModel<double>;
extern template struct ExtendedModel<double, float>;
#endif

}  // namespace phisweep
