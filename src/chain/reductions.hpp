// The sums of chain version 2, each as a reduction that either back end can run. A reduction has
//
//   partials                            how many partial sums one frame has
//   bundles                             how many bundles of 32 lanes a partial has
//   Sums                                an array of at most 16 doubles
//   lane(frame, partial, bundle, lane)  the Sums of one lane
//   total(frame, partial, number)       the exact sum to which the partial adds entry `number`
//
// A back end adds a bundle's lanes in the tree of sums.hpp, and then the bundles one after another,
// so all give the same bits.
#pragma once

#include "chain/row_order.hpp"
#include "chain/shells.hpp"
#include "chain/site_functions.hpp"
#include "chain/spatial_reductions.hpp"
#include "chain/stretch_order.hpp"

namespace phisweep {

// Reductions number the sites with an int.
inline constexpr int64_t max_reduced_volume = 1 << 30;

PHISWEEP_INLINE void prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

// Fields that lie one after another. Frame n is of chain n mod `chains`.
template <class Real>
struct MeasuredFields {
  SumsLayout layout;
  AnyStencil stencil;
  const Real* fields;
  const Real* velocities;
  ExactSum* accumulators;
  int chains;
  const Action* actions;
  const ChainConstants<Real>* constants;
  const portable::Phase* waves;
  const double* references;
  int64_t accumulators_each = layout.accumulators();

  [[nodiscard]] PHISWEEP_INLINE const Real* values(int64_t frame, int component) const {
    return fields + (frame * layout.lattice.components + component) * layout.lattice.volume;
  }
  [[nodiscard]] PHISWEEP_INLINE const double* references_of(int64_t frame, int kind) const {
    return references + frame % chains * layout.references + layout.extras[kind].first_reference;
  }
  [[nodiscard]] PHISWEEP_INLINE ExactSum& total(int64_t frame, int64_t place) const {
    return accumulators[frame * accumulators_each + place];
  }
};

inline std::vector<Action> actions_of(std::span<const Chain> chains) {
  std::vector<Action> actions;
  actions.reserve(chains.size());
  for (const Chain& chain : chains) actions.push_back(chain.action);
  return actions;
}

// The sums that every sample has, one component after another.
template <int Dimensions, class Real>
struct StandardReduction {
  using Sums = SiteSums<Dimensions>;
  using Beside = std::array<std::array<Real, 2>, Dimensions>;
  static constexpr int last_axis = Dimensions - 1;

  MeasuredFields<Real> in;
  StretchOrder order{in.layout.lattice};
  int partials = order.partials * in.layout.lattice.components;
  int bundles = order.bundles;

  [[nodiscard]] PHISWEEP_INLINE int component_of(unsigned partial) const {
    return static_cast<int>(partial / order.partials);
  }
  [[nodiscard]] PHISWEEP_INLINE Stretch<Dimensions> stretch_of(unsigned partial, int bundle,
                                                               int lane) const {
    return {in.layout.lattice, order, partial % order.partials, bundle, lane};
  }
  [[nodiscard]] PHISWEEP_INLINE const portable::Phase* waves(int axis) const {
    const portable::Phase* first = in.waves;
    PHISWEEP_UNROLL
    for (int below = 0; below < axis; ++below) first += in.layout.lattice.side[below];
    return first;
  }

  // The powers that this adds are right for N = 1. With more components they are replaced.
  template <class AnySums, class Number>
  PHISWEEP_INLINE static void add_site(AnySums& sums, double phi,
                                       const std::array<std::array<Number, 2>, Dimensions>& beside,
                                       portable::Phase wave) {
    sums[SumsLayout::terms] += phi;
    add_derivatives(sums, phi, beside);
    add_mode(sums, last_axis, phi, wave);
    add_powers(sums, phi * phi);
  }

  // The wave of any other axis is constant along a stretch, so it is applied once, at the end.
  template <class AnySums>
  PHISWEEP_INLINE void add_other_mode(AnySums& sums, int axis, int x) const {
    add_mode(sums, axis, sums[SumsLayout::terms], waves(axis)[x]);
  }

  [[nodiscard]] PHISWEEP_INLINE Sums lane(int64_t frame, int partial, int bundle, int lane) const {
    const Stretch<Dimensions> stretch = stretch_of(partial, bundle, lane);
    const int component = component_of(partial);
    const Real* const line = in.values(frame, component) + stretch.place;
    Sums sums{};
    if (!stretch.exists) return sums;
    // Each lane fetches one layer of the bundle, so that the whole stretch is on its way at once.
    prefetch(line - lane + std::min(stretch.begin + lane, stretch.end - 1) * order.layer);
    std::array<std::array<const Real*, 2>, last_axis> lines_beside;
    PHISWEEP_UNROLL
    for (int axis = 0; axis < last_axis; ++axis)
      lines_beside[axis] = {line + stretch.hops[axis][0], line + stretch.hops[axis][1]};
    const portable::Phase* const own_waves = waves(last_axis);
    double behind = line[order.layer_at(stretch.begin - 1)];
    double phi = line[order.layer_at(stretch.begin)];
    const auto load = [&](int t, int layer_ahead) {
      Beside beside;
      beside[last_axis][0] = line[layer_ahead];
      PHISWEEP_UNROLL
      for (int axis = 0; axis < last_axis; ++axis)
        beside[axis] = {lines_beside[axis][0][t * order.layer],
                        lines_beside[axis][1][t * order.layer]};
      return beside;
    };
    const auto add = [&](int t, const Beside& loaded) {
      std::array<std::array<double, 2>, Dimensions> beside;
      PHISWEEP_UNROLL
      for (int axis = 0; axis < last_axis; ++axis)
        beside[axis] = {loaded[axis][0], loaded[axis][1]};
      beside[last_axis] = {loaded[last_axis][0], behind};
      add_site(sums, phi, beside, own_waves[t]);
      behind = phi;
      phi = beside[last_axis][0];
    };
    // The loads of several sites come first, so that they are in flight together.
    constexpr int at_once = 4;
    int next = stretch.begin;
    PHISWEEP_ROLLED
    for (; next + at_once <= stretch.end; next += at_once) {
      std::array<Beside, at_once> loaded;
      PHISWEEP_UNROLL
      for (int number = 0; number < at_once; ++number) {
        const int t = next + number;
        loaded[number] =
            load(t, number + 1 < at_once ? (t + 1) * order.layer : order.layer_at(t + 1));
      }
      PHISWEEP_UNROLL
      for (int number = 0; number < at_once; ++number) add(next + number, loaded[number]);
    }
    PHISWEEP_ROLLED
    for (; next < stretch.end; ++next) add(next, load(next, order.layer_at(next + 1)));
    PHISWEEP_UNROLL
    for (int axis = 0; axis < last_axis; ++axis) add_other_mode(sums, axis, stretch.x[axis]);
    const Lattice& lattice = in.layout.lattice;
    if (lattice.components == 1) return sums;

    sums[SumsLayout::phi2] = sums[SumsLayout::phi4] = 0;
    for (int first = stretch.begin; component == 0 && first < stretch.end; first += at_once) {
      std::array<double, at_once> length2{};
      PHISWEEP_ROLLED
      for (int other = 0; other < lattice.components; ++other) {
        PHISWEEP_UNROLL
        for (int number = 0; number < at_once; ++number) {
          const int t = first + number;
          const double value = t < stretch.end ? line[other * lattice.volume + t * order.layer] : 0;
          length2[number] = fma(value, value, length2[number]);
        }
      }
      PHISWEEP_UNROLL
      for (int number = 0; number < at_once; ++number) add_powers(sums, length2[number]);
    }
    return sums;
  }

  [[nodiscard]] PHISWEEP_INLINE ExactSum& total(int64_t frame, int partial, int number) const {
    return in.total(frame, place_of(in.layout, component_of(partial), number));
  }
};

// A site of a back end's field, as site_functions.hpp describes it.
template <int Dimensions, bool Linked, class Real>
struct StretchSite {
  static constexpr int dimensions = Dimensions;
  static constexpr bool may_have_links = Linked;

  const MeasuredFields<Real>& in;
  const ChainConstants<Real>& chain;
  int64_t first_value;  // of the frame
  Stretch<Dimensions> stretch;
  int index = 0;

  PHISWEEP_INLINE void move_to(const StretchOrder& order, int t) {
    const int layer = t * order.layer;
    index = layer + stretch.place;
    stretch.x.back() = t;
    stretch.hops.back() = {order.layer_at(t + 1) - layer, order.layer_at(t - 1) - layer};
  }

  [[nodiscard]] PHISWEEP_INLINE int centred(int axis) const {
    return stretch.x[axis] - in.layout.lattice.side[axis] / 2;
  }
  [[nodiscard]] PHISWEEP_INLINE const AxisEnds& ends(int axis) const {
    return in.layout.lattice.ends[axis];
  }
  [[nodiscard]] PHISWEEP_INLINE int coordinate(int axis) const { return stretch.x[axis]; }
  [[nodiscard]] PHISWEEP_INLINE int at(const Coordinates& offset) const {
    int site = index;
    PHISWEEP_UNROLL
    for (int axis = 0; axis < Dimensions; ++axis) {
      if (offset[axis] != 0) site += stretch.hops[axis][offset[axis] > 0 ? 0 : 1];
    }
    return site;
  }
  [[nodiscard]] PHISWEEP_INLINE Complex<double> psi(const Coordinates& offset = {}) const {
    const Real* const real = in.fields + first_value;
    return {real[at(offset)], (real + in.layout.lattice.volume)[at(offset)]};
  }
  [[nodiscard]] PHISWEEP_INLINE Complex<double> link(const Coordinates& offset, int axis) const {
    const auto [re, im] = chain.tables.links[axis * in.layout.lattice.volume + at(offset)];
    return {re, im};
  }
  [[nodiscard]] PHISWEEP_INLINE Complex<double> transported(int axis, int sign) const {
    const Coordinates other = moved({}, axis, sign);
    if constexpr (Linked)
      return (sign > 0 ? link({}, axis) : link(other, axis).conjugate()) * psi(other);
    else
      return psi(other);
  }
  [[nodiscard]] PHISWEEP_INLINE double angle(const Coordinates& offset, int axis) const {
    return Linked ? -std::atan2(link(offset, axis).im, link(offset, axis).re) : 0;
  }
  [[nodiscard]] PHISWEEP_INLINE double phase(const Coordinates& offset) const {
    const auto [re, im] = psi(offset);
    if (Linked) return std::atan2(im, re);
    // The way round the square |re| + |im| = 1, which needs no arc tangent.
    const double size = std::abs(re) + std::abs(im);
    return std::copysign(std::numbers::pi / 2 * (size > 0 ? 1 - re / size : 0), im);
  }
  [[nodiscard]] PHISWEEP_INLINE double speed2() const {
    const Lattice& lattice = in.layout.lattice;
    double sum = 0;
    for (int component = 0; component < lattice.components; ++component) {
      const double velocity = in.velocities[first_value + component * lattice.volume + index];
      sum = fma(velocity, velocity, sum);
    }
    return sum;
  }
  template <class Visit>
  PHISWEEP_INLINE void for_each_component(const Visit& visit) const {
    Force<Real>{in.layout.lattice, in.stencil, chain.couplings, chain.tables}.at(
        in.fields + first_value, index, [&](int64_t, const SiteEnergy& own) { visit(own); });
  }
};

// One pass of a site function over the lattice.
template <class Function, int Dimensions, bool Linked, class Real>
struct SiteReduction {
  static constexpr int count = Function::count(Dimensions);
  using Sums = std::array<double, count>;

  MeasuredFields<Real> in;
  int pass;
  int64_t first_place = in.layout.extra(kind_of<Function>) + int64_t{pass} * count;
  SumOptions options = in.layout.extras[kind_of<Function>].options;
  StretchOrder order{in.layout.lattice};
  int partials = order.partials;
  int bundles = order.bundles;

  [[nodiscard]] PHISWEEP_INLINE Sums lane(int64_t frame, int partial, int bundle, int lane) const {
    const Lattice& lattice = in.layout.lattice;
    const int64_t chain = frame % in.chains;
    StretchSite<Dimensions, Linked, Real> site{
        in, in.constants[chain], frame * lattice.values(),
        Stretch<Dimensions>(lattice, order, partial, bundle, lane)};
    Sums sums{};
    if (!site.stretch.exists) return sums;
    const Action& action = in.actions[chain];
    SumOptions own = options;
    if (pass > 0) Function::refine(own, &in.total(frame, first_place - count));
    for (int t = site.stretch.begin; t < site.stretch.end; ++t) {
      site.move_to(order, t);
      Function::add(site, action, own, sums);
    }
    return sums;
  }

  [[nodiscard]] PHISWEEP_INLINE ExactSum& total(int64_t frame, int /*partial*/, int number) const {
    return in.total(frame, first_place + number);
  }
};

// A partial is the sites with one x in up to 1024 consecutive rows, dealt to the lanes in turn.
template <class Real>
struct ProfileReduction {
  using Sums = std::array<double, 1>;
  static constexpr int bundles = 1;

  MeasuredFields<Real> in;
  int64_t first_place = in.layout.extra(kind_of<ProfileSums>);
  int bins = in.layout.extras[kind_of<ProfileSums>].count;
  int rows = static_cast<int>(in.layout.lattice.volume / in.layout.lattice.side[0]);
  int partials = bins * ceil_div(rows, partial_sites);

  [[nodiscard]] PHISWEEP_INLINE Sums lane(int64_t frame, int partial, int /*bundle*/,
                                          int lane) const {
    const int side = in.layout.lattice.side[0];
    const Real* const values = in.values(frame, partial % bins / side) + partial % side;
    const int first = partial / bins * partial_sites;
    const int end = std::min(first + partial_sites, rows);
    double sum = 0;
    for (int row = first + lane; row < end; row += partial_lanes) sum += values[row * side];
    return {sum};
  }

  [[nodiscard]] PHISWEEP_INLINE ExactSum& total(int64_t frame, int partial, int /*number*/) const {
    return in.total(frame, first_place + partial % bins);
  }
};

// A partial is consecutive values of the field and of one reference, dealt to the lanes in turn.
template <class Real>
struct OverlapReduction {
  using Sums = std::array<double, 1>;
  static constexpr int bundles = 4;

  MeasuredFields<Real> in;
  int64_t first_place = in.layout.extra(kind_of<Overlaps>);
  int count = in.layout.extras[kind_of<Overlaps>].count;
  int values = static_cast<int>(in.layout.lattice.values());
  int partials = count * ceil_div(values, bundles* partial_sites);

  [[nodiscard]] PHISWEEP_INLINE Sums lane(int64_t frame, int partial, int bundle, int lane) const {
    const Real* const now = in.values(frame, 0);
    const double* const then =
        in.references_of(frame, kind_of<Overlaps>) + partial % count * values;
    const int first = (partial / count * bundles + bundle) * partial_sites;
    const int end = std::min(first + partial_sites, values);
    double sum = 0;
    for (int at = first + lane; at < end; at += partial_lanes)
      sum = fma(double{now[at]}, then[at], sum);
    return {sum};
  }

  [[nodiscard]] PHISWEEP_INLINE ExactSum& total(int64_t frame, int partial, int /*number*/) const {
    return in.total(frame, first_place + partial % count);
  }
};

// Its frames are the half spectra of consecutive components, the first of which is number
// `first_spectrum` among those of all the fields.
template <class Real>
struct ShellReduction {
  using Sums = std::array<double, 1>;
  static constexpr int bundles = 1;

  MeasuredFields<Real> in;
  const portable::Phase* spectra;
  int64_t first_spectrum;
  const int* modes;  // these three are from a ShellTable
  const ShellPartial* table;
  int partials;
  int64_t modes_each = half_spectrum(in.layout.lattice).volume;
  int64_t first_place = in.layout.extra(kind_of<ShellPower>);
  int spectra_in_frame = in.layout.lattice.components;

  [[nodiscard]] PHISWEEP_INLINE Sums lane(int64_t spectrum, int partial, int /*bundle*/,
                                          int lane) const {
    const ShellPartial own = table[partial];
    double sum = 0;
    PHISWEEP_UNROLL
    for (int number = 0; number < ShellPartial::most_modes / partial_lanes; ++number) {
      // A lane loads even where it has no mode, so that no branch keeps its loads apart.
      const int entry = own.first + number * partial_lanes + lane;
      const auto [re, im] = spectra[spectrum * modes_each + modes[std::min(entry, own.end - 1)]];
      sum = fma(entry < own.end ? own.weight : 0, fma(re, re, im * im), sum);
    }
    return {sum};
  }

  [[nodiscard]] PHISWEEP_INLINE ExactSum& total(int64_t spectrum, int partial,
                                                int /*number*/) const {
    return in.total((first_spectrum + spectrum) / spectra_in_frame,
                    first_place + table[partial].shell);
  }
};

// Calls run(reduction) with the standard sums of a lattice that is swept by rows.
template <class Real, class Run>
void with_standard_reduction(const MeasuredFields<Real>& in, const Run& run) {
  with_dimensions(in.layout.lattice, [&]<int Dimensions>(std::integral_constant<int, Dimensions>) {
    if constexpr (Dimensions > 1) run(StandardReduction<Dimensions, Real>{in});
  });
}

template <class Function, bool Linked, class Real, class Run>
void for_each_pass_of(const MeasuredFields<Real>& in, const Run& run) {
  const int count = in.layout.extras[kind_of<Function>].count;
  with_dimensions(in.layout.lattice, [&]<int Dimensions>(std::integral_constant<int, Dimensions>) {
    if constexpr (Dimensions >= Function::least_dimensions &&
                  (!Function::only_in_motion || std::is_same_v<Real, double>)) {
      for (int pass = 0; pass * Function::count(Dimensions) < count; ++pass)
        run(SiteReduction<Function, Dimensions, Linked, Real>{in, pass});
    }
  });
}

template <class Kind, class Real, class Run>
void for_each_reduction_of(const MeasuredFields<Real>& in, const Run& run) {
  if (in.layout.extras[kind_of<Kind>].count == 0) return;
  if constexpr (std::is_same_v<Kind, ProfileSums>) {
    run(ProfileReduction<Real>{in});
  } else if constexpr (std::is_same_v<Kind, Overlaps>) {
    run(OverlapReduction<Real>{in});
  } else if constexpr (std::is_same_v<Kind, SliceSums>) {
    run(SliceReduction<MeasuredFields<Real>>{in});
  } else if constexpr (std::is_same_v<Kind, ModeSums>) {
    run(ModeReduction<MeasuredFields<Real>>{in});
  } else if constexpr (std::is_base_of_v<SiteFunction, Kind>) {
    if (in.layout.tables.links) return for_each_pass_of<Kind, Kind::follows_links>(in, run);
    for_each_pass_of<Kind, false>(in, run);
  }
}

// Calls run(reduction) for all that observables have asked for, but those that need a back
// end's transforms. Each must see the sums of those before it.
template <class Real, class Run>
void for_each_extra_reduction(const MeasuredFields<Real>& in, const Run& run) {
  [&]<class... Kinds>(std::tuple<Kinds...>) {
    (for_each_reduction_of<Kinds>(in, run), ...);
  }(ExtraKinds{});
}

template <class Kind>
bool has_sums(const SumsLayout& layout) {
  return layout.extras[kind_of<Kind>].count > 0;
}

inline ShellTable shell_table_of(const SumsLayout& layout) {
  return ShellTable(layout.lattice,
                    layout.extras[kind_of<ShellPower>].options[ShellPower::axes] != 0);
}

}  // namespace phisweep
