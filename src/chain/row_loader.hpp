// How the lanes of a warp gather all that their groups' updates need.
//
// A `Warp` has `lanes` of them, and holds a Group as its type `Four`. For each it gives
// lane_in_row(lane), has_row(lane) and row_kind(lane); load(lane, a RowEntry::Field, component,
// group) and store(lane, component, group, values); and lattice_row(lane) for the tables.
// feels_boundary() is whether any row is of a kind above 0. from_left() and from_right() move
// values between the lanes of a row, or of its mirror image; sync() orders their loads and stores,
// and with_stencil(work) calls work(its FixedStencil). compiled_once(work) keeps a CPU from copying
// it into each caller. fetch(address) reads a table. `in_one_row` says that the lanes are
// consecutive groups of one row. A GPU's warp also `has_vote`, any().
#pragma once

#include "chain/row_terms.hpp"

namespace phisweep {

// Between the two layouts. `row` counts through all components.
template <class Real>
PHISWEEP_INLINE Group<Real> gather_group(const RowLayout& layout, const Real* field, int64_t row,
                                         int group) {
  const Real* sites = field + row * layout.length + layout.first_site(group);
  return {{sites[0], sites[1], sites[2], layout.sites_in(group) == 4 ? sites[3] : 0}};
}
template <class Real>
PHISWEEP_INLINE void scatter_group(const RowLayout& layout, Real* field, int64_t row, int group,
                                   const Group<Real>& values) {
  Real* sites = field + row * layout.length + layout.first_site(group);
  PHISWEEP_UNROLL
  for (int site = 0; site < 4; ++site) {
    if (site < layout.sites_in(group)) sites[site] = values.sites[site];
  }
}

// One component of the groups of a warp's lanes, as [site in the group][lane].
template <class Real, int Lanes>
struct GroupLanes {
  using Values = std::array<Real, Lanes>;

  std::array<Values, 4> phi, a;
  std::array<Values, 4> near;    // the sum over the nearest rows
  std::array<Values, 4> source;  // the part of b from further rows and the external field
  std::array<int, Lanes> number, is_updated, is_short;
  // Only for an extended model.
  Values near_along_x;
  std::array<Values, 4> softness;
  std::array<std::array<Values, max_degree - 2>, 4> higher;

  // A short group's last place holds what follows it, so that one formula serves both lengths.
  [[nodiscard]] PHISWEEP_INLINE Values where_short(const Values& then,
                                                   const Values& otherwise) const {
    Values chosen;
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < Lanes; ++lane) {
      const Real one = then[lane];
      const Real other = otherwise[lane];
      chosen[lane] = is_short[lane] != 0 ? one : other;
    }
    return chosen;
  }

  // Reverses the order of each group's sites.
  PHISWEEP_INLINE void mirror(std::array<Values, 4>& sites) const {
    const auto [first, second, third, fourth] = sites;
    sites = {where_short(third, fourth), where_short(second, third), where_short(first, second),
             where_short(fourth, first)};
  }
  template <bool Extended>
  PHISWEEP_INLINE void mirror_all() {
    mirror(phi);
    mirror(a);
    mirror(near);
    mirror(source);
    PHISWEEP_UNROLL
    for (int power = 0; Extended && power < max_degree - 2; ++power) {
      std::array sites{higher[0][power], higher[1][power], higher[2][power], higher[3][power]};
      mirror(sites);
      PHISWEEP_UNROLL
      for (int j = 0; j < 4; ++j) higher[j][power] = sites[j];
    }
  }
};

// How much of an extended model the code can do. What it leaves out changes no bit of a model that
// lacks it.
enum class Covered { none, potential, boundaries, all };

constexpr bool covers_boundaries(Covered has) { return has >= Covered::boundaries; }

// `Uniform` is as in RowModel.
template <bool Uniform, Covered Has, class Real, class Warp>
class RowLoader {
 public:
  static constexpr int lanes = Warp::lanes;
  static constexpr bool extended = Has != Covered::none;
  static constexpr bool bounded = covers_boundaries(Has);
  using Four = typename Warp::Four;
  using FourValues = decltype(Four::sites);

  const RowLayout& layout;
  const ChainConstants<Real>& chain;
  int components;
  bool ends_along_x;
  const Warp& warp;

  // A backward sweep is a forward one of each row's mirror image.
  [[nodiscard]] PHISWEEP_INLINE bool is_mirrored() const { return !Uniform && chain.backward; }

  PHISWEEP_INLINE void load(GroupLanes<Real, lanes>& groups, int stretch, int component) const {
    if constexpr (extended) {
      warp.compiled_once([&] { fill(groups, stretch, component); });
    } else {
      fill(groups, stretch, component);
    }
  }

 private:
  // As GroupLanes, but as [lane][site in the group].
  struct LaneGroups {
    std::array<Four, lanes> own, near, source, a;
  };

  // A site that must not move gets NaN in its b, which fails every test.
  PHISWEEP_INLINE void fill(GroupLanes<Real, lanes>& groups, int stretch, int component) const {
    const Real field = component == 0 ? chain.couplings.field : 0;
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < lanes; ++lane) {
      const auto [group, updated] = layout.group_of(warp.lane_in_row(lane), stretch);
      groups.number[lane] = group;
      groups.is_updated[lane] = static_cast<int>(updated) & static_cast<int>(warp.has_row(lane));
      groups.is_short[lane] = static_cast<int>(layout.sites_in(group) < 4);
      groups.source[0][lane] = groups.is_updated[lane] != 0 ? field : no_site<Real>;
    }
    LaneGroups loaded;
    warp.with_stencil([&]<class Stencil>(Stencil) {
      // Weights of 1 change no bit, so it does not matter which rows share a warp.
      if constexpr (bounded) {
        if (warp.feels_boundary() || !chain.row_terms.isotropic)
          return gather<Stencil, true>(loaded, groups, component);
      }
      gather<Stencil, false>(loaded, groups, component);
    });
    if constexpr (bounded || !Uniform) add_site_terms(loaded, groups, component);
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < lanes; ++lane) {
      PHISWEEP_UNROLL
      for (int j = 0; j < 4; ++j) {
        groups.phi[j][lane] = loaded.own[lane].sites[j];
        groups.near[j][lane] = loaded.near[lane].sites[j];
        groups.source[j][lane] = loaded.source[lane].sites[j];
        if constexpr (bounded || !Uniform) groups.a[j][lane] = loaded.a[lane].sites[j];
      }
      groups.source[3][lane] = groups.is_short[lane] != 0 ? no_site<Real> : groups.source[3][lane];
    }
    if (is_mirrored()) [[unlikely]] {
      groups.template mirror_all<extended>();
    }
  }

  static PHISWEEP_INLINE Four all(Real value) { return {FourValues{value, value, value, value}}; }
  static PHISWEEP_INLINE Four as_four(const Group<Real> group) {
    return {FourValues{group.sites[0], group.sites[1], group.sites[2], group.sites[3]}};
  }

  template <class More>
  static PHISWEEP_INLINE Four plus(const Four& sum, Real weight, const More& more) {
    const auto at = [&](int j) { return fma(weight, more.sites[j], sum.sites[j]); };
    return {FourValues{at(0), at(1), at(2), at(3)}};
  }

  // pair(number) is the sum of that neighbour and the next.
  template <int First, int Count, class Pair>
  static PHISWEEP_INLINE Four sum_of_rows(const Pair& pair) {
    Four sum = pair(First);
    PHISWEEP_UNROLL
    for (int number = 2; number < Count; number += 2) sum = sum + pair(First + number);
    return sum;
  }

  template <class Stencil, bool Weighted>
  PHISWEEP_INLINE void gather(LaneGroups& loaded, GroupLanes<Real, lanes>& groups,
                              int component) const {
    constexpr int nearest = RowEntry::nearest(Stencil::any());
    constexpr int far = RowEntry::far(Stencil::any());
    constexpr int diagonal = RowEntry::diagonal(Stencil::any());
    const SiteCouplings<Real> couplings = chain.couplings;
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < lanes; ++lane) {
      const int group = groups.number[lane];
      Four outer = all(groups.source[0][lane]);
      if constexpr (bounded) groups.near_along_x[lane] = couplings.near;
      RowWeights<Real> weights{};
      if constexpr (Weighted) {
        weights = warp.fetch(chain.row_terms.rows + warp.row_kind(lane));
        groups.near_along_x[lane] = weights.along_x;
      }
      const auto pair = [&](int number) {
        const Four one = warp.load(lane, RowEntry::neighbours + number, component, group);
        const Four other = warp.load(lane, RowEntry::neighbours + number + 1, component, group);
        if constexpr (Weighted) {
          if (number < nearest)
            outer =
                plus(plus(outer, weights.excess[number], one), weights.excess[number + 1], other);
          return plus(one * all(weights.factors[number]), weights.factors[number + 1], other);
        } else {
          return one + other;
        }
      };
      loaded.own[lane] = warp.load(lane, RowEntry::own, component, group);
      loaded.near[lane] = sum_of_rows<0, nearest>(pair);
      if constexpr (far > 0)
        outer = plus(outer, couplings.two_step[0], sum_of_rows<nearest, far>(pair));
      if constexpr (diagonal > 0)
        outer = plus(outer, couplings.diagonal, sum_of_rows<nearest + far, diagonal>(pair));
      loaded.source[lane] = outer;
    }
  }

  PHISWEEP_INLINE void add_site_terms(LaneGroups& loaded, GroupLanes<Real, lanes>& groups,
                                      int component) const {
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < lanes; ++lane) {
      loaded.a[lane] = all(chain.couplings.a);
      if constexpr (bounded) add_boundaries(loaded, groups, lane, component);
      if constexpr (!Uniform)
        add_components_and_tables(loaded, lane, component, groups.number[lane]);
      if constexpr (extended && !Uniform) add_higher_terms(loaded, groups, lane, component);
    }
  }

  PHISWEEP_INLINE void add_boundaries(LaneGroups& loaded, GroupLanes<Real, lanes>& groups, int lane,
                                      int component) const {
    using Terms = GroupTerms<Real>;
    const int group = groups.number[lane];
    const int place =
        group == 0 ? Terms::first : (group == layout.groups - 1 ? Terms::last : Terms::inside);
    const int kind = warp.row_kind(lane) * components + component;
    const Real a = chain.couplings.a;
    Terms terms{{{a, a, a, a}}, {}, {{1, 1, 1, 1}}};
    // The table costs as many loads as three rows, and says nothing new in the bulk.
    const bool at_end = place != Terms::inside && ends_along_x;
    if (warp.row_kind(lane) > 0 || at_end || !chain.row_terms.isotropic)
      terms = warp.fetch(chain.row_terms.groups + (kind * Terms::places + place));
    loaded.a[lane] = as_four(terms.a);
    loaded.source[lane] = loaded.source[lane] + as_four(terms.source);
    PHISWEEP_UNROLL
    for (int j = 0; j < 4; ++j) groups.softness[j][lane] = terms.softness.sites[j];
  }

  PHISWEEP_INLINE void add_components_and_tables(LaneGroups& loaded, int lane, int component,
                                                 int group) const {
    Four a = loaded.a[lane];
    PHISWEEP_ROLLED
    for (int count = 1; count < components; ++count) {
      const Four other =
          warp.load(lane, RowEntry::own, count > component ? count : count - 1, group);
      PHISWEEP_UNROLL
      for (int j = 0; j < 4; ++j)
        a.sites[j] = with_other_component(a.sites[j], chain.couplings.quartic, other.sites[j]);
    }
    const TableView<Real>& tables = chain.tables;
    if (tables.mass2 != nullptr) {
      a = plus(a, tables.per_energy / 2,
               gather_group(layout, tables.mass2, warp.lattice_row(lane), group));
    }
    if (tables.field != nullptr && component == 0) {
      loaded.source[lane] = plus(loaded.source[lane], tables.per_energy,
                                 gather_group(layout, tables.field, warp.lattice_row(lane), group));
    }
    loaded.a[lane] = a;
  }

  PHISWEEP_INLINE void add_higher_terms(LaneGroups& loaded, GroupLanes<Real, lanes>& groups,
                                        int lane, int component) const {
    const auto phi = [&](int other) {
      return warp.load(lane, RowEntry::own, other, groups.number[lane]);
    };
    Four others2 = all(0);
    PHISWEEP_ROLLED
    for (int other = 0; other < components; ++other) {
      if (other != component) others2 = others2 + phi(other) * phi(other);
    }
    Polynomial<Four> energy{};
    energy[4] = all(chain.couplings.quartic);
    chain.tables.terms->potential.expand(
        component, phi, others2, [](Real weight) { return all(weight); }, energy);
    loaded.source[lane] = plus(loaded.source[lane], -1, energy[1]);
    loaded.a[lane] = loaded.a[lane] + energy[2];
    PHISWEEP_UNROLL
    for (int power = 3; power <= max_degree; ++power) {
      PHISWEEP_UNROLL
      for (int j = 0; j < 4; ++j) groups.higher[j][power - 3][lane] = energy[power].sites[j];
    }
  }
};

}  // namespace phisweep
