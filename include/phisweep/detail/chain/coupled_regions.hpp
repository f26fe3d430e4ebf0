// Regions for a model with couplings, or an extended one. Each wraps a region that works in the
// field itself, not in a copy.
#pragma once

#include "phisweep/detail/chain/chain.hpp"
#include "phisweep/detail/chain/regions.hpp"
#include "phisweep/detail/model/extended_site.hpp"

namespace phisweep {

// With tables of mass2 or of the field.
template <class Base, class Real>
struct Tabulated : Base {
  const TableView<Real>& tables;

  template <int Lanes>
  PHISWEEP_INLINE auto open(typename Base::Cell cell, int round, Sites<Real, Lanes>& sites,
                            int lane) const {
    const auto place = Base::open(cell, round, sites, lane);
    sites.a[lane] = tables.a_at(place.index, sites.a[lane]);
    sites.b[lane] = tables.b_at(place.index, this->component, sites.b[lane]);
    return place;
  }
};

// The complex local field serves both parts of psi, so the imaginary part is updated right after
// the real one, from the same random stream.
template <class Index, class Real>
struct PairedPlace : Place<Index> {
  Real a_of_table, second_pull;
};

template <int Lanes, class Index, class Real>
PHISWEEP_INLINE void open_second_part(const PairedPlace<Index, Real>& place, Real quartic,
                                      const Real* second, Sites<Real, Lanes>& sites, int lane) {
  sites.a[lane] = with_other_component(place.a_of_table, quartic, sites.phi[lane]);
  sites.phi[lane] = place.exists ? second[place.index] : no_site<Real>;
  sites.b[lane] = place.second_pull;
}

// With links, and maybe tables too.
template <class Base, class Real>
struct Linked : Base {
  const TableView<Real>& tables;

  // Null unless the field has two components.
  [[nodiscard]] PHISWEEP_INLINE Real* second_part() const {
    return this->lattice.components == 2 ? this->values + this->lattice.volume : nullptr;
  }

  template <int Lanes>
  PHISWEEP_INLINE auto open(typename Base::Cell cell, int round, Sites<Real, Lanes>& sites,
                            int lane) const {
    const auto place = Base::open(cell, round, sites, lane);
    const SiteCouplings<Real>& own = this->couplings;
    Complex<Real> b{};
    if (place.exists) {
      b = covariant_local_field_at(this->stencil, own, this->lattice, this->values, tables.links,
                                   place.index);
    }
    sites.a[lane] = tables.a_at(place.index, sites.a[lane]);
    sites.b[lane] =
        tables.b_at(place.index, this->component, this->component == 0 ? b.re + own.field : b.re);
    return PairedPlace<typename Base::Index, Real>{place, tables.a_at(place.index, own.a), b.im};
  }
};

// An extended model, with any couplings. It takes only the site's place from its base.
template <class Base, class Real>
struct Extended : Base {
  ExtendedModel<Real> model;

  template <int Lanes>
  PHISWEEP_INLINE auto open(typename Base::Cell cell, int round,
                            PolynomialSites<Real, Lanes>& sites, int lane) const {
    const auto place = Base::open(cell, round, sites, lane);
    const Real* const field = this->values - this->component * this->lattice.volume;
    sites.set_energy(lane, place.exists ? model.polynomial(field, place.index, this->component)
                                        : Polynomial<Real>{});
    sites.typical = model.tables.terms->typical;
    return place;
  }
};

enum class Coupled { no, by_tables, by_links, extended };

constexpr Coupled coupled_by(TableKinds kinds, bool extended = false) {
  if (extended) return Coupled::extended;
  if (kinds.links) return Coupled::by_links;
  return kinds.any() ? Coupled::by_tables : Coupled::no;
}

// Calls sweep(region) for the components of a tile, or of a whole lattice, where they lie in the
// field.
template <Coupled How, bool Whole, class Real, class Sweep>
PHISWEEP_INLINE void for_each_region_in_field(const Lattice& lattice, AnyStencil stencil,
                                              const ChainConstants<Real>& chain, const Tile& tile,
                                              const Rounds& rounds, Real* field,
                                              const Sweep& sweep) {
  const auto sweep_coupled = [&]<class Base>(const Base& base) {
    if constexpr (How == Coupled::extended) {
      sweep(Extended<Base, Real>{base, {lattice, stencil, chain.couplings, chain.tables}});
    } else if constexpr (How == Coupled::by_links) {
      sweep(Linked<Base, Real>{base, chain.tables});
    } else if constexpr (How == Coupled::by_tables) {
      sweep(Tabulated<Base, Real>{base, chain.tables});
    } else {
      sweep(base);
    }
  };
  const int count = How == Coupled::by_links && lattice.components == 2 ? 1 : lattice.components;
  for (int turn = 0; turn < count; ++turn) {
    const int component = chain.backward ? count - 1 - turn : turn;
    Real* const values = field + component * lattice.volume;
    if constexpr (Whole) {
      sweep_coupled(WholeLattice<AnyStencil, Real>{stencil, chain.couplings, lattice, rounds,
                                                   component, values});
    } else {
      sweep_coupled(TileInField<Real>{stencil, chain.couplings, lattice, tile, component, values});
    }
  }
}

}  // namespace phisweep
