#include "cpu/row_sweeper.hpp"

#include <cstring>

namespace phisweep::cpu {
namespace {

// Which row each lane has. It is the same for all warps of a lattice.
struct LaneMap {
  std::array<int, row_warp_lanes> row{}, in_row{};
  int row_lanes;

  explicit LaneMap(const RowLayout& layout) : row_lanes(layout.lanes) {
    for (int lane = 0; lane < row_warp_lanes; ++lane) {
      row[lane] = lane / row_lanes;
      in_row[lane] = lane % row_lanes;
    }
  }
};

// The table's entries, with each row given as the offset of its first value.
std::vector<uint32_t> offsets_of(const RowTable& table, const RowLayout& layout,
                                 AnyStencil stencil) {
  std::vector<uint32_t> offsets(table.entries.begin(), table.entries.end());
  for (size_t at = 0; at < offsets.size(); ++at) {
    if (at % RowEntry::size(stencil) != RowEntry::position) offsets[at] *= 4 * layout.groups;
  }
  return offsets;
}

using FourFloats [[gnu::vector_size(16)]] = float;
using FourDoubles [[gnu::vector_size(32)]] = double;

template <bool Wide, class Real>
struct VectorWarp {
  static constexpr bool wide = Wide;
  static constexpr int lanes = row_warp_lanes;
  using Values = std::array<Real, lanes>;

  // Without a vector type, GCC adds the sites one by one.
  struct Four {
    std::conditional_t<sizeof(Real) == 4, FourFloats, FourDoubles> sites;

    Four operator+(const Four& other) const { return {sites + other.sites}; }
  };

  LaneMap map;
  int dimensions;
  std::array<const uint32_t*, lanes> entries;  // of each lane's row, or else of the last one
  int rows;
  Real* field;
  uint32_t row_values;
  int64_t component_values;

  // Only the loads differ between dimensions, so the rest is compiled once.
  template <class Work>
  void with_stencil(const Work& work) const {
    if (dimensions == 2) return work(FixedStencil<2, Wide>{});
    if (dimensions == 3) return work(FixedStencil<3, Wide>{});
    work(FixedStencil<4, Wide>{});
  }
  [[nodiscard]] bool has_row(int lane) const { return map.row[lane] < rows; }
  [[nodiscard]] int lane_in_row(int lane) const { return map.in_row[lane]; }
  [[nodiscard]] Real* at(int lane, int which, int component, int group) const {
    return field + component * component_values + 4 * group + entries[lane][which];
  }
  [[nodiscard]] Four load(int lane, int which, int component, int group) const {
    Four values;
    std::memcpy(&values.sites, at(lane, which, component, group), sizeof values);
    return values;
  }
  void store(int lane, int component, int group, const Four& values) const {
    std::memcpy(at(lane, RowEntry::own, component, group), &values.sites, sizeof values);
  }
  [[nodiscard]] Values from_left(const Values& values) const { return moved(values, -1, 0); }
  [[nodiscard]] Values from_right(const Values& values) const {
    return moved(values, 1, map.row_lanes - 1);
  }
  [[nodiscard]] int64_t lattice_row(int lane) const {
    return entries[lane][RowEntry::own] / row_values;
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
  int rows;
  InstructionSet instructions;
};

// Calls work(RowSweep, origin of the lanes' streams) for each warp's rows.
template <bool Wide, bool Uniform, class Real, class Work>
uint64_t for_each_warp(const RowVisit<Real>& visit, const Work& work) {
  return vectorised(visit.instructions, [&] {
    // Copies cannot alias the field, which the vectoriser needs to know.
    const RowLayout layout = visit.layout;
    const ChainConstants<Real> chain = visit.chain;
    const int entry_size = RowEntry::size(visit.shape.stencil());
    VectorWarp<Wide, Real> warp{
        visit.map,          visit.shape.lattice().dimensions,        {}, 0, visit.field,
        4U * layout.groups, int64_t{4} * layout.groups * layout.rows};
    uint64_t accepted = 0;
    for (int first = 0; first < visit.rows; first += layout.rows_in_warp) {
      warp.rows = std::min(layout.rows_in_warp, visit.rows - first);
      for (int lane = 0; lane < row_warp_lanes; ++lane)
        warp.entries[lane] =
            visit.entries + (first + std::min(visit.map.row[lane], warp.rows - 1)) * entry_size;
      const uint64_t cell = uint64_t{warp.entries[0][RowEntry::position]} * layout.lanes;
      accepted += work(
          RowSweep<Uniform, Real, VectorWarp<Wide, Real>>{layout, chain,
                                                          visit.shape.lattice().components, warp},
          StreamOrigin{chain.key, counter_at(cell, visit.pass, 0), 1});
    }
    return accepted;
  });
}

template <bool Wide, class Real>
uint64_t sweep_rows(const RowVisit<Real>& visit) {
  if (visit.pass.purpose == Purpose::metropolis) {
    return with_generator(visit.shape.generator, [&]<class Family>(Family) {
      return for_each_warp<Wide, false>(visit, [](const auto& sweep, const StreamOrigin& origin) {
        using Streams = typename Family::template Streams<row_warp_lanes>;
        return sweep.run(RowMetropolis<Real, row_warp_lanes, Streams>(sweep.chain, origin));
      });
    });
  }
  ReflectionPass<Real> shared(visit.chain);
  shared.start(visit.chain.key, visit.pass);
  const auto reflect = [shared](const auto& sweep, const StreamOrigin& origin) {
    return sweep.run(RowReflection<Real, row_warp_lanes>(shared, origin));
  };
  const bool uniform = visit.shape.lattice().components == 1 && !visit.shape.sums.tables.any();
  return uniform ? for_each_warp<Wide, true>(visit, reflect)
                 : for_each_warp<Wide, false>(visit, reflect);
}

}  // namespace

template <class Real>
RowSweeper<Real>::RowSweeper(const Shape& shape, int most_chains)
    : shape_(shape),
      order_(shape),
      table_(order_.table(1)),
      offsets_(offsets_of(table_, order_.layout, shape.stencil())) {
  const RowLayout& layout = order_.layout;
  if (layout.short_groups > 0)
    padded_.resize(int64_t{most_chains} * shape.lattice().components * layout.rows * layout.groups);
}

template <class Real>
void RowSweeper<Real>::sweep(const Team& team, const ChainConstants<Real>* chains,
                             const Update& most, Real* fields, uint64_t step, uint64_t* accepted) {
  const RowLayout& layout = order_.layout;
  const int64_t all_rows = int64_t{layout.rows} * shape_.lattice().components;
  const auto for_each_padded_group = [&](const auto& visit) {
    team.for_each(padded_.empty() ? 0 : all_rows, [&](int64_t chain, int64_t number) {
      const int64_t row = chain * all_rows + number;
      for (int group = 0; group < layout.groups; ++group)
        visit(row, group, padded_[row * layout.groups + group]);
    });
  };
  for_each_padded_group([&](int64_t row, int group, Group<Real>& values) {
    values = gather_group(layout, fields, row, group);
  });
  Real* const swept = padded_.empty() ? fields : padded_[0].sites.data();
  const LaneMap map(layout);
  // A job is enough warps to be worth a thread's while.
  const int job_rows =
      team.threads == 1 ? layout.rows : layout.rows_in_warp * ceil_div(16, layout.stretches);
  for_each_pass(step, true, most.local_sweeps, most.reflections_in(step), [&](const Pass& pass) {
    for (int colour = 0; colour < order_.colours(); ++colour) {
      const int begin = table_.colour_starts[colour];
      const int end = table_.colour_starts[colour + 1];
      team.share(ceil_div(end - begin, job_rows), [&](int64_t chain, int64_t job) {
        if (chains[chain].sweeps_in(pass, true) == 0) return;
        const int first = begin + static_cast<int>(job) * job_rows;
        const RowVisit<Real> visit{shape_,
                                   layout,
                                   map,
                                   chains[chain],
                                   pass,
                                   swept + chain * all_rows * layout.groups * 4,
                                   &offsets_[first * RowEntry::size(shape_.stencil())],
                                   std::min(job_rows, end - first),
                                   team.instructions};
        const uint64_t hits =
            shape_.stencil().wide ? sweep_rows<true>(visit) : sweep_rows<false>(visit);
        if (hits == 0) return;
#pragma omp atomic
        accepted[chain] += hits;
      });
    }
  });
  for_each_padded_group([&](int64_t row, int group, const Group<Real>& values) {
    scatter_group(layout, fields, row, group, values);
  });
}

template class RowSweeper<float>;
template class RowSweeper<double>;

}  // namespace phisweep::cpu
