// The sums over the lattice that every series column is made from, and the order of their terms.
//
// Rounding depends on that order, so it is the same on every device. The terms are divided among
// partial sums ("partials") of 32 lanes each. A lane adds its terms one after another, the lanes
// are added pairwise in a fixed tree, and the partial sums are added exactly. A GPU gives each to a
// warp; a CPU goes through the lanes in turn. This file has the partial sums of lattices that are
// swept by tiles, and of correlations. The others are in chain/reductions.hpp.
#pragma once

#include <vector>

#include "phisweep/detail/base/exact_sum.hpp"
#include "phisweep/detail/base/portable_math.hpp"
#include "phisweep/detail/chain/tile.hpp"
#include "phisweep/detail/model/tables.hpp"

namespace phisweep {

inline constexpr int partial_lanes = 32;

// The sums that an extended model, or model B, has beyond the standard ones. term_sums.hpp makes
// them in passes of four.
struct MoreSums {
  enum Kind { potential, monomials, axis_gradients, surface, slopes, kinds };
  // What boundaries add to the sums of a periodic lattice, and ghosts . dH/dghosts.
  enum Surface { gradient2, laplacian2, ghost_virial };
  static constexpr int in_pass = 4;

  std::array<int, kinds> counts{};
  uint32_t named_terms = 0;  // a bit for each of term_facts that has a column

  [[nodiscard]] constexpr int first_pass(int kind) const {
    int passes = 0;
    for (int before = 0; before < kind; ++before) passes += ceil_div(counts[before], in_pass);
    return passes;
  }
  [[nodiscard]] constexpr int passes() const { return first_pass(kinds); }
  [[nodiscard]] constexpr bool names(int term) const { return (named_terms >> term & 1) != 0; }
  bool operator==(const MoreSums&) const = default;
};

// Where each sum stands in a sample.
struct SumsLayout {
  // Over sites and components.
  enum Term { phi2, phi4, gradient2, laplacian2, terms };
  // With couplings: mass2(x) |phi|^2, field(x) phi_1, and the two terms that links change.
  enum CoupledTerm {
    mass2_term,
    field_term,
    covariant_gradient2,
    covariant_laplacian2,
    coupled_terms
  };

  // Sums that an observable has asked for. chain/site_functions.hpp lists the kinds.
  struct Extra {
    int first = 0, count = 0;  // among all extra sums
    std::array<double, 2> options{};
    int first_reference = 0;

    bool operator==(const Extra&) const = default;
  };
  static constexpr int extra_kinds = 12;

  Lattice lattice;
  bool correlations = false;
  Coordinates max_distance{};
  TableKinds tables{};
  std::array<Extra, extra_kinds> extras{};
  int extra_count = 0;
  // Values that each chain holds for its extra sums to compare the field with, as doubles.
  int references = 0;
  MoreSums more{};
  // The mode numbers of the waves whose amplitudes are summed.
  static constexpr int max_waves = 32;
  std::array<Coordinates, max_waves> waves{};

  // For each component: the sum of phi, then its lowest cosine and sine mode along each axis.
  [[nodiscard]] constexpr int per_component() const { return 1 + 2 * lattice.dimensions; }
  [[nodiscard]] constexpr int total(int component) const {
    return terms + component * per_component();
  }
  [[nodiscard]] constexpr int lowest_mode(int component, int axis) const {
    return total(component) + 1 + 2 * axis;
  }

  [[nodiscard]] constexpr int coupled(int term) const { return total(lattice.components) + term; }
  // The place of the sum that H uses for a term: with links, the covariant one.
  [[nodiscard]] constexpr int in_energy(int term) const {
    const bool covariant = tables.links && term >= gradient2;
    return covariant ? coupled(covariant_gradient2 + term - gradient2) : term;
  }

  [[nodiscard]] constexpr int of_pass(int pass) const {
    return coupled(tables.any() ? coupled_terms : 0) + MoreSums::in_pass * pass;
  }
  [[nodiscard]] constexpr int more_sum(MoreSums::Kind kind, int number) const {
    return of_pass(more.first_pass(kind)) + number;
  }

  // sum_x phi(x) . phi(x + r e), for r >= 1. A pair that crosses a boundary has its factor.
  [[nodiscard]] constexpr int64_t products(int axis, int r) const {
    return of_pass(more.passes()) + distances_before(axis) + r - 1;
  }
  // The first of the extra sums of a kind.
  [[nodiscard]] constexpr int64_t extra(int kind) const {
    return products(lattice.dimensions, 1) + extras[kind].first;
  }
  // sum_x S(x) . S(x + r), S(x) being the sum over a slice, for r >= 0.
  [[nodiscard]] constexpr int64_t slice_products(int axis, int r) const {
    return direct() + distances_before(axis) + axis + r;
  }

  // How many sums come straight from the field, and how many a sample has.
  [[nodiscard]] constexpr int64_t direct() const {
    return products(lattice.dimensions, 1) + extra_count;
  }
  [[nodiscard]] constexpr int64_t size() const {
    return correlations ? slice_products(lattice.dimensions, 0) : direct();
  }

  // While a field is measured, the direct sums are followed by S(x) of each axis and component.
  [[nodiscard]] constexpr int64_t slices(int axis, int component) const {
    int64_t place = direct();
    for (int below = 0; below < axis; ++below) {
      place += int64_t{lattice.side[below]} * lattice.components;
    }
    return component == 0 ? place : place + int64_t{lattice.side[axis]} * component;
  }
  [[nodiscard]] constexpr int64_t accumulators() const {
    return correlations ? slices(lattice.dimensions, 0) : direct();
  }

  bool operator==(const SumsLayout&) const = default;

 private:
  [[nodiscard]] constexpr int64_t distances_before(int axis) const {
    int64_t count = 0;
    for (int below = 0; below < axis; ++below) count += max_distance[below];
    return count;
  }
};

// exp(2 pi i x/L).
inline portable::Phase lowest_wave(int x, int side) {
  return portable::phase(static_cast<double>(x) / side);
}

// For each axis in turn.
inline std::vector<portable::Phase> lowest_waves(const Lattice& lattice) {
  std::vector<portable::Phase> waves;
  for (const int side : lattice.sides()) {
    for (int x = 0; x < side; ++x) waves.push_back(lowest_wave(x, side));
  }
  return waves;
}

// ---- Site sums. A partial is 1024 consecutive sites of a tile, dealt to the lanes in turn. ----

inline constexpr int partial_sites = 1024;

// The terms, then one component's own sums.
template <int Dimensions>
using SiteSums = std::array<double, SumsLayout::terms + 1 + 2 * Dimensions>;

// Where entry `number` of a component's SiteSums is added.
PHISWEEP_INLINE int place_of(const SumsLayout& layout, int component, int number) {
  return number < SumsLayout::terms ? number : layout.total(component) + number - SumsLayout::terms;
}

// Walks through the sites of one lane of a partial. `Index` can hold the volume.
template <int Dimensions, class Index>
class LaneWalk {
 public:
  PHISWEEP_INLINE LaneWalk(const Lattice& lattice, const Tile& tile, int first)
      : lattice_(lattice), tile_(tile), advance_(digits(partial_lanes)), x_(digits(first)) {
    PHISWEEP_UNROLL
    for (int axis = 0; axis < Dimensions; ++axis) x_[axis] += tile.origin[axis];
  }

  PHISWEEP_INLINE void advance() {
    int carry = 0;
    PHISWEEP_UNROLL
    for (int axis = 0; axis < Dimensions; ++axis) {
      x_[axis] += advance_[axis] + carry;
      carry = static_cast<int>(x_[axis] >= tile_.origin[axis] + tile_.extent[axis]);
      if (axis + 1 < Dimensions && carry != 0) x_[axis] -= tile_.extent[axis];
    }
  }

  [[nodiscard]] PHISWEEP_INLINE int x(int axis) const { return x_[axis]; }
  [[nodiscard]] PHISWEEP_INLINE Index site() const {
    Index index = x_[0];
    PHISWEEP_UNROLL
    for (int axis = 1; axis < Dimensions; ++axis) index += x_[axis] * stride(axis);
    return index;
  }
  [[nodiscard]] PHISWEEP_INLINE Index ahead(int axis) const {
    return site() + (x_[axis] + 1 < lattice_.side[axis] ? stride(axis) : -across(axis));
  }
  [[nodiscard]] PHISWEEP_INLINE Index behind(int axis) const {
    return site() + (x_[axis] > 0 ? -stride(axis) : across(axis));
  }

 private:
  [[nodiscard]] PHISWEEP_INLINE Index stride(int axis) const {
    return axis == 0 ? 1 : static_cast<Index>(lattice_.stride[axis]);
  }
  [[nodiscard]] PHISWEEP_INLINE Index across(int axis) const {
    return stride(axis) * (lattice_.side[axis] - 1);
  }
  [[nodiscard]] PHISWEEP_INLINE Coordinates digits(int number) const {
    Coordinates x{};
    PHISWEEP_UNROLL
    for (int axis = 0; axis + 1 < Dimensions; ++axis) {
      x[axis] = number % tile_.extent[axis];
      number /= tile_.extent[axis];
    }
    x[Dimensions - 1] = number;
    return x;
  }

  const Lattice& lattice_;
  const Tile& tile_;
  Coordinates advance_, x_;
};

// `beside` holds the values ahead and behind along each axis.
template <class Sums, class Real, size_t Dimensions>
PHISWEEP_INLINE void add_derivatives(Sums& sums, double phi,
                                     const std::array<std::array<Real, 2>, Dimensions>& beside) {
  double laplacian = -2.0 * Dimensions * phi;
  PHISWEEP_UNROLL
  for (size_t axis = 0; axis < Dimensions; ++axis) {
    const double ahead = beside[axis][0];
    const double behind = beside[axis][1];
    laplacian += ahead + behind;
    sums[SumsLayout::gradient2] = fma(ahead - phi, ahead - phi, sums[SumsLayout::gradient2]);
  }
  sums[SumsLayout::laplacian2] = fma(laplacian, laplacian, sums[SumsLayout::laplacian2]);
}

template <class Sums>
PHISWEEP_INLINE void add_mode(Sums& sums, int axis, double phi, portable::Phase wave) {
  const int mode = SumsLayout::terms + 1 + 2 * axis;
  sums[mode] = fma(phi, wave.cos, sums[mode]);
  sums[mode + 1] = fma(phi, wave.sin, sums[mode + 1]);
}

// `length2` is |phi|^2, over all components of a site.
template <class Sums>
PHISWEEP_INLINE void add_powers(Sums& sums, double length2) {
  sums[SumsLayout::phi2] += length2;
  sums[SumsLayout::phi4] = fma(length2, length2, sums[SumsLayout::phi4]);
}

// `values` is one component of the field.
template <int Dimensions, class Index, class Real>
PHISWEEP_INLINE void add_site(SiteSums<Dimensions>& sums, const Lattice& lattice,
                              const portable::Phase* waves, const Real* values, int component,
                              const LaneWalk<Dimensions, Index>& walk) {
  // All loads come first, so that they are in flight together.
  const Real own = values[walk.site()];
  std::array<std::array<Real, 2>, Dimensions> beside;
  std::array<portable::Phase, Dimensions> own_waves;
  Index first_wave = 0;
  PHISWEEP_UNROLL
  for (int axis = 0; axis < Dimensions; ++axis) {
    beside[axis] = {values[walk.ahead(axis)], values[walk.behind(axis)]};
    own_waves[axis] = waves[first_wave + walk.x(axis)];
    first_wave += lattice.side[axis];
  }

  const double phi = own;
  sums[SumsLayout::terms] += phi;
  add_derivatives(sums, phi, beside);
  PHISWEEP_UNROLL
  for (int axis = 0; axis < Dimensions; ++axis) add_mode(sums, axis, phi, own_waves[axis]);
  if (component != 0) return;
  double length2 = phi * phi;
  PHISWEEP_ROLLED
  for (int other = 1; other < lattice.components; ++other) {
    const double value = values[other * lattice.volume + walk.site()];
    length2 = fma(value, value, length2);
  }
  add_powers(sums, length2);
}

template <int Dimensions, class Index, class Real>
PHISWEEP_INLINE SiteSums<Dimensions> sum_lane(const Lattice& lattice, const portable::Phase* waves,
                                              const Real* field, int component, const Tile& tile,
                                              int partial, int lane) {
  const int first = partial * partial_sites + lane;
  const int end = std::min((partial + 1) * partial_sites, tile.volume());
  const Real* values = field + component * lattice.volume;
  LaneWalk<Dimensions, Index> walk(lattice, tile, first);
  SiteSums<Dimensions> sums{};
  for (int site = first; site < end; site += partial_lanes, walk.advance()) {
    add_site<Dimensions>(sums, lattice, waves, values, component, walk);
  }
  return sums;
}

// ---- Correlations. A partial is one stretch of 32 consecutive lines along the axis. A lane adds
// its line's products, component after component. S(x) adds the lanes' sites one by one. ----

inline constexpr int stretch_sites = 256;

struct Lines {
  int64_t count;
  int64_t stride;  // along a line
  int length;

  PHISWEEP_INLINE Lines(const Lattice& lattice, int axis)
      : count(lattice.volume / lattice.side[axis]),
        stride(lattice.stride[axis]),
        length(lattice.side[axis]) {}

  [[nodiscard]] PHISWEEP_INLINE int64_t start(int64_t line) const {
    return line % stride + line / stride * stride * length;
  }
  [[nodiscard]] PHISWEEP_INLINE int64_t sites() const { return count * length; }
  [[nodiscard]] PHISWEEP_INLINE int stretches() const { return ceil_div(length, stretch_sites); }
  [[nodiscard]] PHISWEEP_INLINE int64_t partials() const {
    return ceil_div<int64_t>(count, partial_lanes) * stretches();
  }
  [[nodiscard]] PHISWEEP_INLINE int64_t parcels() const { return partials(); }  // as released
};

// Entry `place` of a sample, from the values of the accumulators.
PHISWEEP_INLINE double finish_sum(const SumsLayout& layout, const double* values, int64_t place) {
  if (place < layout.direct()) return values[place];
  int axis = 0;
  while (axis + 1 < layout.lattice.dimensions && place >= layout.slice_products(axis + 1, 0)) {
    ++axis;
  }
  const auto r = static_cast<int>(place - layout.slice_products(axis, 0));
  const AxisEnds& ends = layout.lattice.ends[axis];
  double sum = 0;
  for (int component = 0; component < layout.lattice.components; ++component) {
    const double* slice = values + layout.slices(axis, component);
    for (int x = 0; x < layout.lattice.side[axis]; ++x) {
      sum = fma(slice[x] * ends.factor(x, r), slice[layout.lattice.wrap(axis, x + r)], sum);
    }
  }
  return sum;
}

}  // namespace phisweep
