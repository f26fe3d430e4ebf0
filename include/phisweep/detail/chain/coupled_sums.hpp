// The sums that couplings add, whose terms are added in the same order as in sums.hpp.
#pragma once

#include "phisweep/detail/chain/sums.hpp"
#include "phisweep/detail/model/links.hpp"

namespace phisweep {

using CoupledSums = std::array<double, SumsLayout::coupled_terms>;

template <int Dimensions, class Real>
PHISWEEP_INLINE void add_covariant(CoupledSums& sums, const Lattice& lattice, const Real* values,
                                   const Complex<Real>* links,
                                   const LaneWalk<Dimensions, int64_t>& walk) {
  const auto wide = [](const Complex<Real>& value) { return Complex<double>{value.re, value.im}; };
  const auto psi = [&](int64_t site) { return wide(psi_at(lattice, values, site)); };
  const Complex<double> own = psi(walk.site());
  Complex<double> laplacian = own * (-2.0 * Dimensions);
  PHISWEEP_UNROLL
  for (int axis = 0; axis < Dimensions; ++axis) {
    const Complex<Real>* along = links + axis * lattice.volume;
    const Complex<double> ahead = wide(along[walk.site()]) * psi(walk.ahead(axis));
    const Complex<double> behind =
        wide(along[walk.behind(axis)]).conjugate() * psi(walk.behind(axis));
    laplacian = laplacian + ahead + behind;
    sums[SumsLayout::covariant_gradient2] += ahead.plus(-1.0, own).norm();
  }
  sums[SumsLayout::covariant_laplacian2] += laplacian.norm();
}

template <int Dimensions, class Real>
PHISWEEP_INLINE CoupledSums sum_coupled_lane(const Lattice& lattice, const TableView<Real>& tables,
                                             const Real* field, const Tile& tile, int partial,
                                             int lane) {
  const int first = partial * partial_sites + lane;
  const int end = std::min((partial + 1) * partial_sites, tile.volume());
  LaneWalk<Dimensions, int64_t> walk(lattice, tile, first);
  CoupledSums sums{};
  for (int number = first; number < end; number += partial_lanes, walk.advance()) {
    const int64_t site = walk.site();
    if (tables.field != nullptr)
      sums[SumsLayout::field_term] += double{tables.field[site]} * field[site];
    for (int component = 0; component < lattice.components; ++component) {
      const Real* values = field + component * lattice.volume;
      const double phi = values[site];
      if (tables.mass2 != nullptr) sums[SumsLayout::mass2_term] += tables.mass2[site] * phi * phi;
      if (tables.links != nullptr && (lattice.components != 2 || component == 0)) {
        add_covariant(sums, lattice, values, tables.links, walk);
      }
    }
  }
  return sums;
}

}  // namespace phisweep
