#include "cpu/row_sweeper.hpp"

#include <cstring>

namespace phisweep::cpu {
namespace {

// A warp of this many lanes saves an AVX2 vector where rows would leave one idle.
constexpr int narrow_lanes = 24;

using FourFloats [[gnu::vector_size(16)]] = float;
using FourDoubles [[gnu::vector_size(32)]] = double;

template <int Lanes, bool Wide, class Real>
struct VectorWarp {
  static constexpr bool wide = Wide;
  static constexpr bool has_vote = false;
  static constexpr int lanes = Lanes;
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
  RowLayout layout;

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
  [[nodiscard]] Values from_left(const Values& values) const { return moved(values, -1, 0); }
  [[nodiscard]] Values from_right(const Values& values) const {
    return moved(values, 1, map.row_lanes - 1);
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
  int rows;
  InstructionSet instructions;
};

// Calls work(RowSweep, origin of the lanes' streams) for each warp's rows.
template <int Lanes, bool Wide, bool Uniform, class Real, class Work>
uint64_t for_each_warp(const RowVisit<Real>& visit, const Work& work) {
  return vectorised(visit.instructions, [&] {
    // Copies cannot alias the field, which the vectoriser needs to know.
    const RowLayout layout = visit.layout;
    const ChainConstants<Real> chain = visit.chain;
    const int entry_size = RowEntry::size(visit.shape.stencil());
    VectorWarp<Lanes, Wide, Real> warp{
        visit.map, visit.shape.lattice().dimensions, {}, 0, visit.field, layout};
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
      const uint64_t cell = uint64_t{position(first)} * layout.lanes;
      accepted += work(
          RowSweep<Uniform, Real, VectorWarp<Lanes, Wide, Real>>{
              layout, chain, visit.shape.lattice().components, warp},
          StreamOrigin{chain.key, counter_at(cell, visit.pass, 0), 1});
    }
    return accepted;
  });
}

template <int Lanes, bool Wide, class Real>
uint64_t sweep_rows(const RowVisit<Real>& visit) {
  if (visit.pass.purpose == Purpose::metropolis) {
    return with_generator(visit.shape.generator, [&]<class Family>(Family) {
      return for_each_warp<Lanes, Wide, false>(
          visit, [](const auto& sweep, const StreamOrigin& origin) {
            using Streams = typename Family::template Streams<Lanes>;
            return sweep.run(RowMetropolis<Real, Lanes, Streams>(sweep.chain, origin));
          });
    });
  }
  ReflectionPass<Real> shared(visit.chain);
  shared.start(visit.chain.key, visit.pass);
  const auto reflect = [shared](const auto& sweep, const StreamOrigin& origin) {
    return sweep.run(RowReflection<Real, Lanes>(shared, origin));
  };
  const bool uniform = visit.shape.lattice().components == 1 && !visit.shape.sums.tables.any();
  return uniform ? for_each_warp<Lanes, Wide, true>(visit, reflect)
                 : for_each_warp<Lanes, Wide, false>(visit, reflect);
}

// Only float32 has narrow warps, to keep the build short.
template <class Real>
uint64_t sweep_rows_in(int lanes, const RowVisit<Real>& visit) {
  const bool wide = visit.shape.stencil().wide;
  if constexpr (sizeof(Real) == 4) {
    if (lanes == narrow_lanes)
      return wide ? sweep_rows<narrow_lanes, true>(visit) : sweep_rows<narrow_lanes, false>(visit);
  }
  return wide ? sweep_rows<row_warp_lanes, true>(visit) : sweep_rows<row_warp_lanes, false>(visit);
}

}  // namespace

template <class Real>
RowSweeper<Real>::RowSweeper(const Shape& shape, const RowOrder& order)
    : shape_(shape), layout_(order.layout), map_(layout_) {
  const RowTable table = order.table(1);
  colour_starts_ = table.colour_starts;
  // Each warp costs a little beyond its lanes.
  const auto cost = [&](int lanes) {
    int warps = 0;
    for (int colour = 0; colour < order.colours(); ++colour)
      warps += ceil_div(colour_starts_[colour + 1] - colour_starts_[colour], lanes / layout_.lanes);
    return warps * (lanes + 4);
  };
  if (sizeof(Real) == 4 && layout_.lanes <= narrow_lanes &&
      cost(narrow_lanes) < cost(row_warp_lanes))
    lanes_ = narrow_lanes;
  entries_.assign(table.entries.begin(), table.entries.end());
  for (size_t at = 0; at < entries_.size(); ++at) {
    if (at % RowEntry::size(shape.stencil()) != RowEntry::position) entries_[at] *= layout_.length;
  }
}

template <class Real>
void RowSweeper<Real>::sweep(const Team& team, const ChainConstants<Real>* chains,
                             const Update& most, Real* fields, uint64_t step,
                             uint64_t* accepted) const {
  for_each_pass(step, true, most.local_sweeps, most.reflections_in(step), [&](const Pass& pass) {
    for (int colour = 0; colour + 1 < std::ssize(colour_starts_); ++colour)
      sweep_colour(team, chains, fields, pass, colour, accepted);
  });
}

template <class Real>
void RowSweeper<Real>::sweep_colour(const Team& team, const ChainConstants<Real>* chains,
                                    Real* fields, const Pass& pass, int colour,
                                    uint64_t* accepted) const {
  const int64_t values = int64_t{layout_.rows} * layout_.length * shape_.lattice().components;
  // A job is enough warps to be worth a thread's while.
  const int job_rows =
      team.threads == 1 ? layout_.rows : lanes_ / layout_.lanes * ceil_div(16, layout_.stretches);
  const int begin = colour_starts_[colour];
  const int end = colour_starts_[colour + 1];
  team.share(ceil_div(end - begin, job_rows), [&](int64_t chain, int64_t job) {
    if (chains[chain].sweeps_in(pass, true) == 0) return;
    const int first = begin + static_cast<int>(job) * job_rows;
    const RowVisit<Real> visit{shape_,
                               layout_,
                               map_,
                               chains[chain],
                               pass,
                               fields + chain * values,
                               &entries_[first * RowEntry::size(shape_.stencil())],
                               std::min(job_rows, end - first),
                               team.instructions};
    const uint64_t hits = sweep_rows_in(lanes_, visit);
    if (hits == 0) return;
#pragma omp atomic
    accepted[chain] += hits;
  });
}

template class RowSweeper<float>;
template class RowSweeper<double>;

}  // namespace phisweep::cpu
