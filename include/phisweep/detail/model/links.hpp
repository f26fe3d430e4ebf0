// The local field in a gauge field, where each link multiplies psi by a phase.
#pragma once

#include "phisweep/detail/model/boundary.hpp"
#include "phisweep/detail/model/tables.hpp"

namespace phisweep {

// The change of index for an offset of up to two sites along each axis.
template <class Hop>
PHISWEEP_INLINE auto offset_of(const Coordinates& offset, const Hop& hop) {
  decltype(hop(0, 1)) change{};
  PHISWEEP_UNROLL
  for (int axis = 0; axis < max_dimensions; ++axis) {
    if (offset[axis] != 0) change += hop(axis, offset[axis]);
  }
  return change;
}

// local_field() for psi, without the field. With T the sum of the transports from all nearest
// neighbours, D^2 = T - 2d, so the lambda term goes on from each neighbour to all of its own but
// this site: a diagonal one is reached twice, with two phases. psi(offset) and link(axis, offset)
// are the values at an offset from the site, and near(axis, sign) is a nearest neighbour's weight.
template <class Stencil, class Number, class Psi, class Link, class Near>
PHISWEEP_INLINE Complex<Number> covariant_local_field(Stencil stencil,
                                                      const SiteCouplings<Number>& couplings,
                                                      const Psi& psi, const Link& link,
                                                      const Near& near) {
  const auto transport = [&](const Coordinates& to, int axis, int sign) {
    return sign > 0 ? link(axis, to) : link(axis, moved(to, axis, -1)).conjugate();
  };
  Complex<Number> b{};
  PHISWEEP_UNROLL
  for (int first = 0; first < 2 * max_dimensions; ++first) {
    if (first / 2 >= stencil.dimensions) break;
    const int sign = first % 2 == 0 ? 1 : -1;
    const Coordinates next = moved({}, first / 2, sign);
    Complex<Number> there = psi(next) * near(first / 2, sign);
    if (stencil.wide) {
      Complex<Number> further{};
      PHISWEEP_UNROLL
      for (int second = 0; second < 2 * max_dimensions; ++second) {
        if (second / 2 >= stencil.dimensions) break;
        if (second == (first ^ 1)) continue;
        const int second_sign = second % 2 == 0 ? 1 : -1;
        further = further.plus(transport(next, second / 2, second_sign),
                               psi(moved(next, second / 2, second_sign)));
      }
      there = there.plus(couplings.diagonal / 2, further);
    }
    b = b.plus(transport({}, first / 2, sign), there);
  }
  return b;
}

template <class Stencil, class Number, class Psi, class Link>
PHISWEEP_INLINE Complex<Number> covariant_local_field(Stencil stencil,
                                                      const SiteCouplings<Number>& couplings,
                                                      const Psi& psi, const Link& link) {
  return covariant_local_field(stencil, couplings, psi, link,
                               [&](int, int) { return couplings.near; });
}

// psi at a site. `values` points to the component that is its real part.
template <class Number>
PHISWEEP_INLINE Complex<Number> psi_at(const Lattice& lattice, const Number* values, int64_t site) {
  return {values[site], lattice.components == 2 ? values[site + lattice.volume] : 0};
}

template <class Number, class Real>
PHISWEEP_CALLED Complex<Number> covariant_local_field_at(AnyStencil stencil,
                                                         const SiteCouplings<Number>& couplings,
                                                         const Lattice& lattice,
                                                         const Number* values,
                                                         const Complex<Real>* links, int64_t site) {
  const auto hops = lattice.hops_from(lattice.coordinates(site));
  const auto psi = [&](const Coordinates& offset) {
    return psi_at(lattice, values, site + offset_of(offset, hops));
  };
  return covariant_local_field(stencil, couplings, psi, [&](int axis, const Coordinates& offset) {
    const Complex<Real> link = links[axis * lattice.volume + site + offset_of(offset, hops)];
    return Complex<Number>{link.re, link.im};
  });
}

}  // namespace phisweep
