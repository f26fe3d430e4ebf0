#include "cpu/row_sweeper.hpp"

#include "cpu/vector_warp.hpp"

namespace phisweep::cpu {
namespace {

// A warp of this many lanes saves an AVX2 vector where rows would leave one idle.
constexpr int narrow_lanes = 24;

// Only float32 has narrow warps, to keep the build short.
template <class Real>
uint64_t sweep_rows_in(int lanes, const RowVisit<Real>& visit) {
  if (visit.shape.extended) return sweep_extended_rows(visit);
  const bool uniform = RowModel(visit.shape).uniform;
  if constexpr (sizeof(Real) == 4) {
    if (lanes == narrow_lanes) {
      return uniform ? sweep_rows<narrow_lanes, true, false>(visit)
                     : sweep_rows<narrow_lanes, false, false>(visit);
    }
  }
  return uniform ? sweep_rows<row_warp_lanes, true, false>(visit)
                 : sweep_rows<row_warp_lanes, false, false>(visit);
}

}  // namespace

template <class Real>
RowSweeper<Real>::RowSweeper(const Shape& shape, const RowOrder& order)
    : shape_(shape), layout_(order.layout), map_(layout_) {
  const RowTable table = order.table(1);
  colour_starts_ = table.colour_starts;
  kinds_ = table.kinds;
  // Each warp costs a little beyond its lanes.
  const auto cost = [&](int lanes) {
    int warps = 0;
    for (int colour = 0; colour < order.colours(); ++colour)
      warps += ceil_div(colour_starts_[colour + 1] - colour_starts_[colour], lanes / layout_.lanes);
    return warps * (lanes + 4);
  };
  if (sizeof(Real) == 4 && !shape.extended && layout_.lanes <= narrow_lanes &&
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
  const auto colours = static_cast<int>(colour_starts_.size()) - 1;
  for_each_phase(colours, true, most, step, [&](const Pass& pass, int colour) {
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
    if (chains[chain].sweeps_in(pass, true) == 0 || !chains[chain].follows(pass)) return;
    const int first = begin + static_cast<int>(job) * job_rows;
    const RowVisit<Real> visit{shape_,
                               layout_,
                               map_,
                               chains[chain],
                               pass,
                               fields + chain * values,
                               &entries_[first * RowEntry::size(shape_.stencil())],
                               &kinds_[first],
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
