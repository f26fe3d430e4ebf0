// The sums of MoreSums, whose terms are added in the same order as in sums.hpp.
#pragma once

#include "phisweep/detail/chain/chain.hpp"
#include "phisweep/detail/chain/sums.hpp"
#include "phisweep/detail/model/site_terms.hpp"

namespace phisweep {

using PassSums = std::array<double, MoreSums::in_pass>;

// One pass over one tile of one field.
template <int Dimensions, class Real>
struct TermPass {
  const Lattice& lattice;
  const ChainConstants<Real>& chain;
  const Real* field;
  const Tile& tile;
  int first, count;  // among the sums of its kind

  template <MoreSums::Kind Kind>
  [[nodiscard]] PHISWEEP_INLINE PassSums lane(int partial, int lane) const {
    PassSums sums{};
    if constexpr (Kind == MoreSums::surface) {
      add_faces(sums, partial * partial_lanes + lane);
    } else {
      const int begin = partial * partial_sites + lane;
      const int end = std::min((partial + 1) * partial_sites, tile.volume());
      LaneWalk<Dimensions, int64_t> walk(lattice, tile, begin);
      for (int number = begin; number < end; number += partial_lanes, walk.advance()) {
        Coordinates x{};
        PHISWEEP_UNROLL
        for (int axis = 0; axis < Dimensions; ++axis) x[axis] = walk.x(axis);
        add_site<Kind>(sums, {lattice, chain.tables, field, x, walk.site()});
      }
    }
    return sums;
  }

 private:
  template <MoreSums::Kind Kind>
  PHISWEEP_INLINE void add_site(PassSums& sums, const SiteTerms<Real>& site) const {
    if constexpr (Kind == MoreSums::potential) {
      for_each_term([&](auto term, int number) {
        if (number / MoreSums::in_pass == first / MoreSums::in_pass)
          sums[number % MoreSums::in_pass] += term.density(site.phi());
      });
      return;
    }
    const KineticTerms kinetic = Kind == MoreSums::axis_gradients ? site.kinetic() : KineticTerms{};
    PHISWEEP_UNROLL
    for (int number = 0; number < MoreSums::in_pass; ++number) {
      if (number >= count) break;
      if constexpr (Kind == MoreSums::monomials) {
        const Powers powers = chain.tables.terms->potential.monomials.powers[first + number];
        sums[number] += times_powers(1.0, powers, site.phi());
      } else if constexpr (Kind == MoreSums::axis_gradients) {
        sums[number] += kinetic.gradient2[number];
      } else {
        sums[number] += slope(site, first + number);
      }
    }
  }

  // What the site adds to the sum of dH/dphi, in the units of SiteCouplings and without the term of
  // the uniform mass2. The kinetic terms add up to 0, except at a Dirichlet wall.
  [[nodiscard]] PHISWEEP_INLINE double slope(const SiteTerms<Real>& site, int component) const {
    const TableView<Real>& tables = chain.tables;
    const auto phi = site.phi();
    const double external = component == 0 ? chain.couplings.field : 0;
    double sum =
        (2 * tables.a_at(site.site, 0.0) + 4 * chain.couplings.quartic * phi.length2_without()) *
            phi(component) -
        tables.b_at(site.site, component, external);
    if (tables.terms == nullptr) return sum;
    sum += slope_of(tables.terms->potential.in_component(component, phi), phi(component));
    PHISWEEP_ROLLED
    for (int axis = 0; axis < Dimensions; ++axis) {
      const AxisEnds& ends = lattice.ends[axis];
      if (ends.boundary != Boundary::dirichlet || ends.walls_at(site.x[axis]) == 0) continue;
      // Raising phi everywhere is lowering the ghosts.
      const int part = lattice.components == 2 ? 0 : component;
      const Complex<double> own = site.psi(part);
      const int sign = site.x[axis] == ends.first ? -1 : 1;
      Complex<double> pull = site.beside(part, axis, sign).plus(-1.0, own) * stiffness(axis);
      for (int way = 0; way < 2 * Dimensions; ++way)
        pull = pull.plus(lambda(), site.beside(part, way / 2, way % 2 * 2 - 1).plus(-1.0, own));
      sum -= part == component ? pull.re : pull.im;
    }
    return sum;
  }

  // The lanes of all the tile's partials take the sites of each face in turn.
  PHISWEEP_INLINE void add_faces(PassSums& sums, int lane_in_tile) const {
    const int lanes = ceil_div(tile.volume(), partial_sites) * partial_lanes;
    PHISWEEP_ROLLED
    for (int face = 0; face < 2 * Dimensions && lane_in_tile < lanes; ++face) {
      const int axis = face / 2;
      const AxisEnds& ends = lattice.ends[axis];
      const int at = face % 2 == 0 ? ends.first : ends.last;
      if (ends.is_periodic() || at < tile.origin[axis] ||
          at >= tile.origin[axis] + tile.extent[axis])
        continue;
      for (int number = lane_in_tile; number < tile.volume() / tile.extent[axis]; number += lanes) {
        Coordinates x{};
        bool met_before = false;
        int rest = number;
        PHISWEEP_UNROLL
        for (int other = 0; other < Dimensions; ++other) {
          const int extent = other == axis ? 1 : tile.extent[other];
          x[other] = other == axis ? at : tile.origin[other] + rest % extent;
          rest /= extent;
          met_before |= other < axis && lattice.ends[other].is_within(1, x[other]);
        }
        if (!met_before) add_surface(sums, {lattice, chain.tables, field, x});
      }
    }
  }

  PHISWEEP_INLINE void add_surface(PassSums& sums, const SiteTerms<Real>& site) const {
    // This one loads all neighbours together, and the other then has them.
    const KineticTerms periodic = site.template kinetic<true>();
    const KineticTerms bounded = site.kinetic();
    PHISWEEP_UNROLL
    for (int axis = 0; axis < Dimensions; ++axis) {
      sums[MoreSums::gradient2] += bounded.gradient2[axis] - periodic.gradient2[axis];
      sums[MoreSums::ghost_virial] += stiffness(axis) * bounded.ghost_gradient[axis];
    }
    sums[MoreSums::laplacian2] += bounded.laplacian2 - periodic.laplacian2;
    sums[MoreSums::ghost_virial] += lambda() * bounded.ghost_laplacian;
  }

  [[nodiscard]] PHISWEEP_INLINE double lambda() const { return -0.5 * chain.couplings.diagonal; }
  [[nodiscard]] PHISWEEP_INLINE double stiffness(int axis) const {
    return chain.couplings.near - 4 * Dimensions * lambda() + chain.tables.terms->extra_near[axis];
  }
};

// Calls visit(the kind as a constant, the pass, its first sum among those of the kind, its count).
template <int Kind = 0, class Visit>
void for_each_term_pass(const MoreSums& more, const Visit& visit) {
  if constexpr (Kind < MoreSums::kinds) {
    for (int first = 0; first < more.counts[Kind]; first += MoreSums::in_pass) {
      visit(std::integral_constant<MoreSums::Kind, static_cast<MoreSums::Kind>(Kind)>{},
            more.first_pass(Kind) + first / MoreSums::in_pass, first,
            std::min(MoreSums::in_pass, more.counts[Kind] - first));
    }
    for_each_term_pass<Kind + 1>(more, visit);
  }
}

}  // namespace phisweep
