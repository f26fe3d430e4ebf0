// The local_field of a site's neighbours where links turn the field on its way.
#pragma once

#include "phisweep/detail/model/tables.hpp"

namespace phisweep {

constexpr Coordinates moved(Coordinates step, int axis, int distance) {
  step[axis] += distance;
  return step;
}

// The change of index for a step of up to two sites along each axis.
template <class Hop>
PHISWEEP_INLINE auto offset_of(const Coordinates& step, const Hop& hop) {
  decltype(hop(0, 1)) offset{};
  PHISWEEP_UNROLL
  for (int axis = 0; axis < max_dimensions; ++axis) {
    if (step[axis] != 0) offset += hop(axis, step[axis]);
  }
  return offset;
}

// local_field() for psi, without the field. With T the sum of the transports from all nearest
// neighbours, D^2 = T - 2d, so the lambda term goes on from each neighbour to all of its own but
// this site: a diagonal one is reached twice, with two phases. psi(step) and link(axis, step) are
// the values at a step from the site.
template <class Stencil, class Number, class Psi, class Link>
PHISWEEP_INLINE Complex<Number> covariant_local_field(Stencil stencil,
                                                      const SiteCouplings<Number>& couplings,
                                                      const Psi& psi, const Link& link) {
  const auto transport = [&](const Coordinates& to, int axis, int sign) {
    return sign > 0 ? link(axis, to) : link(axis, moved(to, axis, -1)).conjugate();
  };
  Complex<Number> b{};
  PHISWEEP_UNROLL
  for (int first = 0; first < 2 * max_dimensions; ++first) {
    if (first / 2 >= stencil.dimensions) break;
    const int sign = first % 2 == 0 ? 1 : -1;
    const Coordinates next = moved({}, first / 2, sign);
    Complex<Number> there = psi(next) * couplings.near;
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

// One psi of a field that lies as Lattice describes: `values` is its real part.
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
  const auto psi = [&](const Coordinates& step) {
    return psi_at(lattice, values, site + offset_of(step, hops));
  };
  return covariant_local_field(stencil, couplings, psi, [&](int axis, const Coordinates& step) {
    const Complex<Real> link = links[axis * lattice.volume + site + offset_of(step, hops)];
    return Complex<Number>{link.re, link.im};
  });
}

}  // namespace phisweep
