// The sums over the sites of tiles: a warp to each partial sum.
#include "device.cuh"
#include "phisweep/detail/chain/coupled_sums.hpp"
#include "phisweep/detail/chain/term_sums.hpp"
#include "team_sweep.cuh"
#include "warp_sums.cuh"

namespace phisweep::gpu {
namespace {

constexpr int sum_threads = 128;

template <int Dimensions, class Index, class Real>
__global__ __launch_bounds__(sum_threads, 6) void site_sums_kernel(
    const __grid_constant__ SumsLayout layout, Frames<Real> frames, TileRange range,
    unsigned partials_in_tile, unsigned blocks_in_frame, const portable::Phase* waves) {
  const Lattice& lattice = layout.lattice;
  const int lane = threadIdx.x % warp_lanes;
  const int64_t frame = blockIdx.x / blocks_in_frame;
  const unsigned warp =
      blockIdx.x % blocks_in_frame * (blockDim.x / warp_lanes) + threadIdx.x / warp_lanes;
  if (warp / partials_in_tile >= static_cast<unsigned>(range.count)) return;
  const Tile tile = range.tiles[warp / partials_in_tile];
  const int partial = warp % partials_in_tile;

  for (int component = 0; component < lattice.components; ++component) {
    const SiteSums<Dimensions> sums = sum_lane<Dimensions, Index>(
        lattice, waves, frames.fields + frame * lattice.values(), component, tile, partial, lane);
    // Lane n adds sum n, so that the atomic additions go out together.
    double mine = 0;
#pragma unroll
    for (int number = 0; number < static_cast<int>(sums.size()); ++number) {
      const double total = __shfl_sync(~0U, warp_sum(sums[number]), 0);
      if (lane == number) mine = total;
    }
    if (lane < static_cast<int>(sums.size())) {
      frames.accumulators[frame * frames.accumulators_each + place_of(layout, component, lane)].add(
          mine);
    }
  }
}

template <int Dimensions>
struct CoupledLane {
  template <class Real>
  __device__ CoupledSums operator()(const Lattice& lattice, const ChainConstants<Real>& chain,
                                    const Real* field, const Tile& tile, int partial,
                                    int lane) const {
    return sum_coupled_lane<Dimensions>(lattice, chain.tables, field, tile, partial, lane);
  }
};

template <int Dimensions, MoreSums::Kind Kind>
struct TermLane {
  int first, count;

  template <class Real>
  __device__ PassSums operator()(const Lattice& lattice, const ChainConstants<Real>& chain,
                                 const Real* field, const Tile& tile, int partial, int lane) const {
    __builtin_assume(lattice.dimensions == Dimensions);
    const TermPass<Dimensions, Real> pass{lattice, chain, field, tile, first, count};
    return pass.template lane<Kind>(partial, lane);
  }
};

// For sums that need a chain's constants. They are added from `first_place` on.
template <class Lane, class Real>
__global__ void chain_sums_kernel(const __grid_constant__ Lattice lattice, Lane sum_lane,
                                  int first_place, Frames<Real> frames, TileRange range,
                                  int partials_in_tile, const ChainConstants<Real>* chains,
                                  int chain_count) {
  const int64_t warp = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) / warp_lanes;
  const int64_t frame = warp / partials_in_tile / range.count;
  if (frame >= frames.count) return;
  const int lane = threadIdx.x % warp_lanes;
  const Tile tile = range.tiles[warp / partials_in_tile % range.count];
  auto sums =
      sum_lane(lattice, chains[frame % chain_count], frames.fields + frame * lattice.values(), tile,
               static_cast<int>(warp % partials_in_tile), lane);
  constexpr int lanes_each = warp_lanes / std::tuple_size_v<decltype(sums)>;
  const double total = warp_sums(sums);
  if (lane % lanes_each == 0 && total != 0)
    frames.accumulators[frame * frames.accumulators_each + first_place + lane / lanes_each].add(
        total);
}

template <class Lane, class Real>
void sum_with_chains(const Lattice& lattice, const Lane& lane, int first_place,
                     const Frames<Real>& frames, const TileRange& all_tiles,
                     const Chains<Real>& chains) {
  const int partials = ceil_div(Tile{{}, all_tiles.largest_extent}.volume(), partial_sites);
  launch(chain_sums_kernel<Lane, Real>,
         {ceil_div<int64_t>(frames.count * all_tiles.count * partials * warp_lanes, sum_threads),
          sum_threads},
         lattice, lane, first_place, frames, all_tiles, partials, chains.constants, chains.count);
}

}  // namespace

template <class Real>
void sum_sites(const SumsLayout& layout, const Frames<Real>& frames, const TileRange& all_tiles,
               const portable::Phase* waves) {
  const int partials = ceil_div(Tile{{}, all_tiles.largest_extent}.volume(), partial_sites);
  const int64_t in_frame = int64_t{all_tiles.count} * partials;
  const int warps = static_cast<int>(std::min<int64_t>(in_frame, sum_threads / warp_lanes));
  const auto blocks = static_cast<unsigned>(ceil_div<int64_t>(in_frame, warps));
  with_dimensions(layout.lattice, [&]<int Dimensions>(std::integral_constant<int, Dimensions>) {
    launch(layout.lattice.volume <= 1 << 30 ? site_sums_kernel<Dimensions, int, Real>
                                            : site_sums_kernel<Dimensions, int64_t, Real>,
           {frames.count * blocks, warps * warp_lanes}, layout, frames, all_tiles, partials, blocks,
           waves);
  });
}

template void sum_sites(const SumsLayout&, const Frames<float>&, const TileRange&,
                        const portable::Phase*);
template void sum_sites(const SumsLayout&, const Frames<double>&, const TileRange&,
                        const portable::Phase*);

template <class Real>
void sum_coupled(const SumsLayout& layout, const Frames<Real>& frames, const TileRange& all_tiles,
                 const Chains<Real>& chains) {
  with_dimensions(layout.lattice, [&]<int Dimensions>(std::integral_constant<int, Dimensions>) {
    if (layout.tables.any()) {
      sum_with_chains(layout.lattice, CoupledLane<Dimensions>{}, layout.coupled(0), frames,
                      all_tiles, chains);
    }
    for_each_term_pass(layout.more, [&](auto kind, int pass, int first, int count) {
      sum_with_chains(layout.lattice, TermLane<Dimensions, decltype(kind)::value>{first, count},
                      layout.of_pass(pass), frames, all_tiles, chains);
    });
  });
}

template void sum_coupled(const SumsLayout&, const Frames<float>&, const TileRange&,
                          const Chains<float>&);
template void sum_coupled(const SumsLayout&, const Frames<double>&, const TileRange&,
                          const Chains<double>&);

void finish_sums(const SumsLayout& layout, int64_t frames, const ExactSum* accumulators,
                 double* values, double* samples) {
  if (!layout.correlations) values = samples;  // Nothing is then made from them.
  ChainLoop{1}.for_each(frames * layout.accumulators(), [=] __device__(int64_t, int64_t index) {
    values[index] = accumulators[index].value();
  });
  if (!layout.correlations) return;
  ChainLoop{1}.for_each(frames * layout.size(), [=] __device__(int64_t, int64_t index) {
    samples[index] = finish_sum(layout, values + index / layout.size() * layout.accumulators(),
                                index % layout.size());
  });
}

}  // namespace phisweep::gpu
