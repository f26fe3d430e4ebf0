// How the lanes of a warp update their rows, written once for both devices. A GPU thread runs one
// lane or a few; a CPU thread runs several rows in its vectors.
#pragma once

#include "chain/row_order.hpp"
#include "chain/row_updates.hpp"

namespace phisweep {

// Consecutive sites of a row. While it is swept, a field lies as [component][row][group], which is
// its usual layout unless some groups are short.
template <class Real>
struct alignas(16) Group {
  std::array<Real, 4> sites;

  PHISWEEP_INLINE Group operator+(const Group& other) const {
    return {{sites[0] + other.sites[0], sites[1] + other.sites[1], sites[2] + other.sites[2],
             sites[3] + other.sites[3]}};
  }
};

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
};

// A `Warp` has `lanes` of them, and holds a Group as its type `Four`. For each it gives
// lane_in_row(lane) and has_row(lane); load(lane, a RowEntry::Field, component, group) and
// store(lane, component, group, values); and lattice_row(lane) for the tables. from_left() and
// from_right() move values between the lanes of a row, sync() orders their loads and stores, and
// with_stencil(work) calls work(its FixedStencil). A GPU's warp also `has_vote`, any().
//
// `Uniform` promises that the field has one component and no tables.
template <bool Uniform, class Real, class Warp>
class RowSweep {
 public:
  static constexpr int lanes = Warp::lanes;
  using Values = std::array<Real, lanes>;
  using Four = typename Warp::Four;
  using FourValues = decltype(Four::sites);

  const RowLayout& layout;
  const ChainConstants<Real>& chain;
  int components;
  const Warp& warp;

  // Returns the number of Metropolis hits accepted.
  template <class Rule>
  [[nodiscard]] PHISWEEP_INLINE int run(Rule rule) const {
    const int count = Uniform ? 1 : components;
    int accepted = 0;
    PHISWEEP_ROLLED
    for (int stretch = 0; stretch < layout.stretches; ++stretch) {
      PHISWEEP_ROLLED
      for (int component = 0; component < count; ++component) {
        rule.start_group(stretch * count + component, layout.stretches * count);
        GroupLanes<Real, lanes> groups;
        accepted += load_and_update(groups, stretch, component, rule);
        warp.sync();
        store(groups, component);
        warp.sync();
      }
    }
    return accepted;
  }

 private:
  template <class Rule>
  PHISWEEP_INLINE int load_and_update(GroupLanes<Real, lanes>& groups, int stretch, int component,
                                      Rule& rule) const {
    if constexpr (Warp::has_vote) {
      const Rule before = rule;
      load(groups, stretch, component);
      RowTest<Real, lanes, false> quick;
      const int accepted = update(groups, rule, quick);
      if (!warp.any(quick.closest < near_tie)) [[likely]] {
        return accepted;
      }
      rule = before;
    }
    load(groups, stretch, component);
    RowTest<Real, lanes, true> exact;
    return update(groups, rule, exact);
  }

  template <int First, int Count>
  [[nodiscard]] PHISWEEP_INLINE Four sum_of_rows(int lane, int component, int group) const {
    const auto row = [&](int number) {
      return warp.load(lane, RowEntry::neighbours + First + number, component, group);
    };
    Four sum = row(0) + row(1);
    PHISWEEP_UNROLL
    for (int number = 2; number < Count; number += 2) sum = sum + (row(number) + row(number + 1));
    return sum;
  }

  template <class More>
  static PHISWEEP_INLINE Four plus(const Four& sum, Real weight, const More& more) {
    const auto at = [&](int j) { return fma(weight, more.sites[j], sum.sites[j]); };
    return {FourValues{at(0), at(1), at(2), at(3)}};
  }

  PHISWEEP_INLINE void add_site_terms(int lane, int component, int group, Four& a,
                                      Four& source) const {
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
      source = plus(source, tables.per_energy,
                    gather_group(layout, tables.field, warp.lattice_row(lane), group));
    }
  }

  // As GroupLanes, but as [lane][site in the group].
  struct LaneGroups {
    std::array<Four, lanes> own, near, source, a;
  };

  template <class Stencil>
  PHISWEEP_INLINE void gather(LaneGroups& loaded, const GroupLanes<Real, lanes>& groups,
                              int component) const {
    constexpr int nearest = RowEntry::nearest(Stencil::any());
    constexpr int far = RowEntry::far(Stencil::any());
    constexpr int diagonal = RowEntry::diagonal(Stencil::any());
    const SiteCouplings<Real> couplings = chain.couplings;
    auto& [own, near, source, a] = loaded;
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < lanes; ++lane) {
      const int group = groups.number[lane];
      const Real field = groups.source[0][lane];
      Four outer{FourValues{field, field, field, field}};
      own[lane] = warp.load(lane, RowEntry::own, component, group);
      near[lane] = sum_of_rows<0, nearest>(lane, component, group);
      if constexpr (far > 0)
        outer =
            plus(outer, couplings.two_step[0], sum_of_rows<nearest, far>(lane, component, group));
      if constexpr (diagonal > 0)
        outer = plus(outer, couplings.diagonal,
                     sum_of_rows<nearest + far, diagonal>(lane, component, group));
      if constexpr (!Uniform) {
        Four quadratic{FourValues{couplings.a, couplings.a, couplings.a, couplings.a}};
        add_site_terms(lane, component, group, quadratic, outer);
        a[lane] = quadratic;
      }
      source[lane] = outer;
    }
  }

  // A site that must not move gets NaN in its b, which fails every test.
  PHISWEEP_INLINE void load(GroupLanes<Real, lanes>& groups, int stretch, int component) const {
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
    warp.with_stencil([&]<class Stencil>(Stencil) { gather<Stencil>(loaded, groups, component); });
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < lanes; ++lane) {
      PHISWEEP_UNROLL
      for (int j = 0; j < 4; ++j) {
        groups.phi[j][lane] = loaded.own[lane].sites[j];
        groups.near[j][lane] = loaded.near[lane].sites[j];
        groups.source[j][lane] = loaded.source[lane].sites[j];
        if constexpr (!Uniform) groups.a[j][lane] = loaded.a[lane].sites[j];
      }
      groups.source[3][lane] = groups.is_short[lane] != 0 ? no_site<Real> : groups.source[3][lane];
    }
  }

  PHISWEEP_INLINE void store(const GroupLanes<Real, lanes>& groups, int component) const {
    std::array<Four, lanes> own;
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < lanes; ++lane) {
      PHISWEEP_UNROLL
      for (int j = 0; j < 4; ++j) own[lane].sites[j] = groups.phi[j][lane];
    }
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < lanes; ++lane) {
      if (groups.is_updated[lane] != 0) warp.store(lane, component, groups.number[lane], own[lane]);
    }
  }

  // The values around site j of each group, along the row: phi from j - 2 to j + 2, and `near` at
  // j - 1 and j + 1.
  struct AlongRow {
    const Values &two_before, &before, &after, &two_after, &near_before, &near_after;
  };

  template <class Rule, class Test>
  PHISWEEP_INLINE int update_site(GroupLanes<Real, lanes>& groups, int j, const AlongRow& row,
                                  Rule& rule, Test& test) const {
    const SiteCouplings<Real> couplings = chain.couplings;
    Sites<Real, lanes> sites;
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < lanes; ++lane) {
      sites.phi[lane] = groups.phi[j][lane];
      sites.a[lane] = Uniform ? couplings.a : groups.a[j][lane];
      Real b = fma(couplings.near, groups.near[j][lane] + row.after[lane], groups.source[j][lane]);
      if constexpr (Warp::wide) {
        b = fma(couplings.diagonal, row.near_before[lane] + row.near_after[lane], b);
        b = fma(couplings.two_step[0], row.two_before[lane] + row.two_after[lane], b);
      }
      // It comes last because it has only just been updated.
      sites.b[lane] = fma(couplings.near, row.before[lane], b);
    }
    const int accepted = rule.template update<Uniform>(j, sites, test);
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < lanes; ++lane) groups.phi[j][lane] = sites.phi[lane];
    return accepted;
  }

  // The group on the left has not yet updated its last two sites when they are read, and the one on
  // the right has updated its first two.
  template <class Rule, class Test>
  PHISWEEP_INLINE int update(GroupLanes<Real, lanes>& groups, Rule& rule, Test& test) const {
    auto& phi = groups.phi;
    auto& near = groups.near;
    const auto if_wide = [&](const auto& values) { return Warp::wide ? values() : Values{}; };
    const Values left1 = warp.from_left(groups.where_short(phi[2], phi[3]));
    const Values left2 =
        if_wide([&] { return warp.from_left(groups.where_short(phi[1], phi[2])); });
    const Values near_left =
        if_wide([&] { return warp.from_left(groups.where_short(near[2], near[3])); });
    const Values near_right = if_wide([&] { return warp.from_right(near[0]); });
    int accepted =
        update_site(groups, 0, {left2, left1, phi[1], phi[2], near_left, near[1]}, rule, test);
    const Values right1 = warp.from_right(phi[0]);
    phi[3] = groups.where_short(right1, phi[3]);
    accepted +=
        update_site(groups, 1, {left1, phi[0], phi[2], phi[3], near[0], near[2]}, rule, test);
    const Values right2 = if_wide([&] { return warp.from_right(phi[1]); });
    accepted += update_site(groups, 2,
                            {phi[0], phi[1], phi[3], groups.where_short(right2, right1), near[1],
                             groups.where_short(near_right, near[3])},
                            rule, test);
    return accepted + update_site(groups, 3, {phi[1], phi[2], right1, right2, near[2], near_right},
                                  rule, test);
  }
};

}  // namespace phisweep
