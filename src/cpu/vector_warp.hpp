// The `Warp` of chain/row_loader.hpp, with its lanes in a CPU's vectors.
#pragma once

#include <cstring>

#include "cpu/row_sweeper.hpp"

namespace phisweep::cpu {

using FourFloats [[gnu::vector_size(16)]] = float;
using FourDoubles [[gnu::vector_size(32)]] = double;

template <int Lanes, bool Wide, class Real>
struct VectorWarp {
  static constexpr bool wide = Wide;
  static constexpr bool has_vote = false;
  static constexpr bool in_one_row = false;
  static constexpr int lanes = Lanes;
  using Values = std::array<Real, lanes>;

  // Without a vector type, GCC adds the sites one by one.
  struct Four {
    std::conditional_t<sizeof(Real) == 4, FourFloats, FourDoubles> sites;

    Four operator+(const Four& other) const { return {sites + other.sites}; }
    Four operator*(const Four& other) const { return {sites * other.sites}; }
  };

  LaneMap map;
  int dimensions;
  std::array<const uint32_t*, lanes> entries;  // of each lane's row, or else of the last one
  int rows;
  Real* field;
  RowLayout layout;
  const uint8_t* kinds = nullptr;  // of the rows
  InstructionSet instructions = InstructionSet::portable;

  // Only the loads differ between dimensions, so the rest is compiled once.
  template <class Work>
  void with_stencil(const Work& work) const {
    if (dimensions == 2) return work(FixedStencil<2, Wide>{});
    if (dimensions == 3) return work(FixedStencil<3, Wide>{});
    work(FixedStencil<4, Wide>{});
  }
  template <class Work>
  void compiled_once(const Work& work) const {
    scalar(instructions, work);
  }
  template <class T>
  static const T& fetch(const T* address) {
    return *address;
  }
  [[nodiscard]] bool has_row(int lane) const { return map.row[lane] < rows; }
  [[nodiscard]] int lane_in_row(int lane) const { return map.in_row[lane]; }
  [[nodiscard]] int row_kind(int lane) const { return kinds[std::min(map.row[lane], rows - 1)]; }
  [[nodiscard]] bool feels_boundary() const { return *std::max_element(kinds, kinds + rows) > 0; }
  [[nodiscard]] Real* at(int lane, int which, int component, int group) const {
    return field + int64_t{component} * layout.rows * layout.length + layout.first_site(group) +
           entries[lane][which];
  }
  [[nodiscard]] Four load(int lane, int which, int component, int group) const {
    Four values;
    std::memcpy(&values.sites, at(lane, which, component, group), sizeof values);
    return values;
  }
  void store(int lane, int component, int group, const Four& values) const {
    Real* const sites = at(lane, RowEntry::own, component, group);
    if (layout.sites_in(group) == 4) {
      std::memcpy(sites, &values.sites, 4 * sizeof(Real));
    } else {
      std::memcpy(sites, &values.sites, 3 * sizeof(Real));
    }
  }
  [[nodiscard]] Values from_left(const Values& values, bool mirrored) const {
    return mirrored ? moved(values, 1, map.row_lanes - 1) : moved(values, -1, 0);
  }
  [[nodiscard]] Values from_right(const Values& values, bool mirrored) const {
    return from_left(values, !mirrored);
  }
  [[nodiscard]] int64_t lattice_row(int lane) const {
    return entries[lane][RowEntry::own] / layout.length;
  }
  static void sync() {}

  // Each lane takes the value `by` lanes on, but the one at this end of its row wraps around.
  [[nodiscard]] Values moved(const Values& values, int by, int end) const {
    std::array<Real, 2 * lanes> twice;
    for (int lane = 0; lane < lanes; ++lane) twice[lane] = twice[lanes + lane] = values[lane];
    Values result;
    for (int lane = 0; lane < lanes; ++lane) {
      const Real beside = twice[lane + (lanes + by) % lanes];
      const Real wrapped = twice[lane + (lanes + by * (1 - map.row_lanes)) % lanes];
      result[lane] = map.in_row[lane] == end ? wrapped : beside;
    }
    return result;
  }
};

// One pass over consecutive rows of one colour.
template <class Real>
struct RowVisit {
  const Shape& shape;
  const RowLayout& layout;
  const LaneMap& map;
  const ChainConstants<Real>& chain;
  const Pass& pass;
  Real* field;
  const uint32_t* entries;
  const uint8_t* kinds;
  int rows;
  InstructionSet instructions;
};

// Calls work(RowSweep, origin of the lanes' streams) for each warp's rows.
template <int Lanes, bool Wide, bool Uniform, bool Extended, class Real, class Work>
uint64_t for_each_warp(const RowVisit<Real>& visit, const Work& work) {
  const auto all_warps = [&] {
    // Copies cannot alias the field, which the vectoriser needs to know.
    const RowLayout layout = visit.layout;
    const ChainConstants<Real> chain = visit.chain;
    const int entry_size = RowEntry::size(visit.shape.stencil());
    VectorWarp<Lanes, Wide, Real> warp{
        visit.map, visit.shape.lattice().dimensions, {}, 0, visit.field, layout};
    warp.instructions = visit.instructions;
    const auto position = [&](int row) {
      return visit.entries[row * entry_size + RowEntry::position];
    };
    uint64_t accepted = 0;
    for (int first = 0; first < visit.rows; first += warp.rows) {
      warp.rows = std::min(Lanes / layout.lanes, visit.rows - first);
      // The lanes' streams are consecutive, and a subdomain's rows may not be.
      while (position(first + warp.rows - 1) != position(first) + warp.rows - 1) --warp.rows;
      for (int lane = 0; lane < Lanes; ++lane)
        warp.entries[lane] =
            visit.entries + (first + std::min(visit.map.row[lane], warp.rows - 1)) * entry_size;
      warp.kinds = visit.kinds + first;
      const uint64_t cell = uint64_t{position(first)} * layout.lanes;
      accepted += work(RowSweep < Uniform, Extended ? Covered::all : Covered::none, Real,
                       VectorWarp < Lanes, Wide,
                       Real >> {layout, chain, visit.shape.lattice().components,
                                visit.shape.lattice().ends[0].boundary, warp},
                       StreamOrigin{chain.key, counter_at(cell, visit.pass, 0), 1});
    }
    return accepted;
  };
  // To keep the build short, an extended model goes without AVX-512.
  if constexpr (Extended)
    return scalar(visit.instructions, all_warps);
  else
    return vectorised(visit.instructions, all_warps);
}

// Returns the Metropolis hits accepted.
template <int Lanes, bool Wide, bool Uniform, bool Extended, class Real>
uint64_t sweep_rows(const RowVisit<Real>& visit) {
  if (visit.pass.purpose == Purpose::metropolis) {
    return with_generator(visit.shape.generator, [&]<class Family>(Family) {
      // The plain model has the same bits either way, so the rarer generator takes the general
      // code.
      constexpr bool tuned = Extended || std::is_same_v<Family, GeneratorFamily<HybridTaus>>;
      return for_each_warp < Lanes, Wide, Uniform && tuned,
             Extended > (visit, [](const auto& sweep, const StreamOrigin& origin) {
               using Streams = typename Family::template Streams<Lanes>;
               return sweep.run(RowMetropolis<Real, Lanes, Streams>(sweep.chain, origin));
             });
    });
  }
  ReflectionPass<Real> shared(visit.chain);
  shared.start(visit.chain.key, visit.pass);
  return for_each_warp<Lanes, Wide, Uniform, Extended>(
      visit, [shared](const auto& sweep, const StreamOrigin& origin) {
        return sweep.run(RowReflection<Real, Lanes>(shared, origin));
      });
}

template <int Lanes, bool Uniform, bool Extended, class Real>
uint64_t sweep_rows(const RowVisit<Real>& visit) {
  return visit.shape.stencil().wide ? sweep_rows<Lanes, true, Uniform, Extended>(visit)
                                    : sweep_rows<Lanes, false, Uniform, Extended>(visit);
}

// In warps of row_warp_lanes. It has a file of its own, which compiles beside the others.
template <class Real>
uint64_t sweep_extended_rows(const RowVisit<Real>& visit);

}  // namespace phisweep::cpu
