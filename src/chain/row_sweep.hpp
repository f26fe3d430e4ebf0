// How the lanes of a warp update their rows, written once for both devices. A GPU thread runs one
// lane or a few; a CPU thread runs several rows in its vectors.
#pragma once

#include "chain/row_loader.hpp"
#include "chain/row_updates.hpp"

namespace phisweep {

// The parameters are those of its RowLoader.
template <bool Uniform, Covered Has, class Real, class Warp>
class RowSweep {
 public:
  static constexpr int lanes = Warp::lanes;
  using Loader = RowLoader<Uniform, Has, Real, Warp>;
  static constexpr bool extended = Loader::extended;
  static constexpr bool bounded = Loader::bounded;
  using Values = std::array<Real, lanes>;
  using Four = typename Warp::Four;

  const RowLayout& layout;
  const ChainConstants<Real>& chain;
  int components;
  Boundary boundary;  // along x
  const Warp& warp;

  // Returns the number of Metropolis hits accepted.
  template <class Rule>
  [[nodiscard]] PHISWEEP_INLINE int run(Rule rule) const {
    const int count = Uniform ? 1 : components;
    int accepted = 0;
    PHISWEEP_ROLLED
    for (int outer = 0; outer < layout.stretches; ++outer) {
      PHISWEEP_ROLLED
      for (int inner = 0; inner < count; ++inner) {
        const int stretch = is_mirrored() ? layout.stretches - 1 - outer : outer;
        const int component = is_mirrored() ? count - 1 - inner : inner;
        rule.start_group(stretch * count + component, layout.stretches * count);
        GroupLanes<Real, lanes> groups;
        accepted += load_and_update(groups, stretch, component, rule);
        if (is_mirrored()) [[unlikely]] {
          groups.mirror(groups.phi);
        }
        warp.sync();
        store(groups, component);
        warp.sync();
      }
    }
    return accepted;
  }

 private:
  [[nodiscard]] PHISWEEP_INLINE Loader loader() const {
    return {layout, chain, Uniform ? 1 : components, boundary != Boundary::periodic, warp};
  }
  [[nodiscard]] PHISWEEP_INLINE bool is_mirrored() const { return loader().is_mirrored(); }

  template <class Rule>
  PHISWEEP_INLINE int load_and_update(GroupLanes<Real, lanes>& groups, int stretch, int component,
                                      Rule& rule) const {
    // The most general code is too long to be compiled twice.
    if constexpr (Warp::has_vote && (Uniform || !extended)) {
      const Rule before = rule;
      loader().load(groups, stretch, component);
      RowTest<Real, lanes, false> quick;
      const int accepted = update(groups, rule, quick);
      if (!warp.any(quick.closest < near_tie)) [[likely]] {
        return accepted;
      }
      rule = before;
      // Without this a GPU's compiler spills every row that it has loaded, to use it again here.
      if constexpr (bounded) warp.sync();
    }
    loader().load(groups, stretch, component);
    RowTest<Real, lanes, true> exact;
    return update(groups, rule, exact);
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

  // What each lane finds on one side of its group.
  template <int OuterLane>
  struct Edge {
    static constexpr int first = Warp::in_one_row ? OuterLane : 0;
    static constexpr int end = bounded ? (Warp::in_one_row ? OuterLane + 1 : lanes) : 0;

    Values factor, mirror;

    PHISWEEP_INLINE Edge(const GroupLanes<Real, lanes>& groups, int end_group, Boundary kind) {
      const auto seam = static_cast<Real>(AxisEnds{kind}.seam());
      const Real reflects = kind == Boundary::neumann ? 1 : 0;
      PHISWEEP_EACH_LANE
      for (int lane = first; lane < end; ++lane) {
        factor[lane] = groups.number[lane] == end_group ? seam : 1;
        mirror[lane] = groups.number[lane] == end_group ? reflects : 0;
      }
    }
    [[nodiscard]] PHISWEEP_INLINE Values across(Values values) const {
      PHISWEEP_EACH_LANE
      for (int lane = first; lane < end; ++lane) values[lane] *= factor[lane];
      return values;
    }
    [[nodiscard]] PHISWEEP_INLINE Values or_image(Values values, const Values& image) const {
      PHISWEEP_EACH_LANE
      for (int lane = first; Warp::wide && lane < end; ++lane)
        values[lane] = fma(mirror[lane], image[lane], values[lane]);
      return values;
    }
  };

  using RowSites = std::conditional_t<
      extended,
      std::conditional_t<Uniform, ScalarSites<Real, lanes, Has != Covered::boundaries>,
                         PolynomialSites<Real, lanes>>,
      Sites<Real, lanes>>;

  template <class Rule, class Test>
  PHISWEEP_INLINE int update_site(GroupLanes<Real, lanes>& groups, int j, const AlongRow& row,
                                  Rule& rule, Test& test) const {
    const SiteCouplings<Real> couplings = chain.couplings;
    RowSites sites;
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < lanes; ++lane) {
      sites.phi[lane] = groups.phi[j][lane];
      sites.a[lane] = Uniform && !bounded ? couplings.a : groups.a[j][lane];
      const Real near = bounded ? groups.near_along_x[lane] : couplings.near;
      Real b = fma(near, groups.near[j][lane] + row.after[lane], groups.source[j][lane]);
      if constexpr (Warp::wide) {
        b = fma(couplings.diagonal, row.near_before[lane] + row.near_after[lane], b);
        b = fma(couplings.two_step[0], row.two_before[lane] + row.two_after[lane], b);
      }
      // It comes last because it has only just been updated.
      sites.b[lane] = fma(near, row.before[lane], b);
    }
    if constexpr (extended && Uniform) {
      sites.sextic = chain.row_terms.sextic;
      PHISWEEP_EACH_LANE
      for (int lane = 0; lane < lanes; ++lane)
        sites.softness[lane] = bounded ? groups.softness[j][lane] : 1;
    } else if constexpr (extended) {
      sites.higher = groups.higher[j];
      sites.typical = chain.tables.terms->typical;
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
    const bool mirrored = is_mirrored();
    const Edge<0> left(groups, mirrored ? layout.groups - 1 : 0, boundary);
    const Edge<lanes - 1> right(groups, mirrored ? 0 : layout.groups - 1, boundary);
    const auto from_left = [&](const Values& of_short, const Values& of_full) {
      return left.across(warp.from_left(groups.where_short(of_short, of_full), mirrored));
    };
    const auto from_right = [&](const Values& values) {
      return right.across(warp.from_right(values, mirrored));
    };
    const auto if_wide = [&](const auto& values) { return Warp::wide ? values() : Values{}; };
    const Values left1 = from_left(phi[2], phi[3]);
    const Values left2 = if_wide([&] { return left.or_image(from_left(phi[1], phi[2]), phi[1]); });
    const Values near_left =
        if_wide([&] { return left.or_image(from_left(near[2], near[3]), near[0]); });
    const Values near_right = if_wide([&] { return right.or_image(from_right(near[0]), near[3]); });
    int accepted =
        update_site(groups, 0, {left2, left1, phi[1], phi[2], near_left, near[1]}, rule, test);
    const Values right1 = from_right(phi[0]);
    phi[3] = groups.where_short(right1, phi[3]);
    accepted += update_site(
        groups, 1, {left.or_image(left1, phi[0]), phi[0], phi[2], phi[3], near[0], near[2]}, rule,
        test);
    const Values right2 = if_wide([&] { return from_right(phi[1]); });
    accepted += update_site(
        groups, 2,
        {phi[0], phi[1], phi[3], right.or_image(groups.where_short(right2, right1), phi[3]),
         near[1], groups.where_short(near_right, near[3])},
        rule, test);
    return accepted + update_site(groups, 3,
                                  {phi[1], phi[2], right1, right.or_image(right2, phi[2]), near[2],
                                   near_right},
                                  rule, test);
  }
};

}  // namespace phisweep
