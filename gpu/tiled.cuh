// The main kernel: a block loads a tile and its halo into shared memory, sweeps its colours, and
// writes it back, one component after another.
#pragma once

#include "team_sweep.cuh"
#include "tile_copy.cuh"

namespace phisweep::gpu {

inline constexpr int tile_threads = 256;

template <class Stencil, class Real>
inline constexpr int tile_lanes = ceil_div(HaloLayout<Stencil, Real>::cells, tile_threads);

// As many blocks as an H100's shared memory holds, which decides the registers of a thread.
template <class Stencil, class Real, class Known>
inline constexpr int tile_blocks =
    !Known::full
        ? 3
        : (227 << 10) / ((1 << 10) + sizeof(Real) * BufferedTile<Stencil, Real>::buffer_size(
                                                        Known::scalar ? 1 : 2));

template <class Stencil, class Real, class Family, class Known>
__global__ __launch_bounds__(
    tile_threads, std::min(tile_blocks<Stencil, Real, Known>,
                           4)) void tiled_kernel(const __grid_constant__ Chains<Real> chains,
                                                 const __grid_constant__ TileRange range,
                                                 const __grid_constant__ Pass pass,
                                                 uint64_t* accepted) {
  using Region = BufferedTile<Stencil, Real, Known>;
  using Team = BlockTeam<Known::full ? tile_threads : 0>;
  const Lattice& lattice = chains.lattice;
  const int chain_number = blockIdx.y;
  const ChainConstants<Real> chain = chains.constants[chain_number];
  Tile tile = range.tiles[range.first + blockIdx.x];
  if (Known::full) tile.extent = largest_tile(Stencil::any(), sizeof(Real));
  const bool takes_part = chain.sweeps_in(pass, false) > 0;
  follow_previous_kernel();
  if (!takes_part) return;

  Real* const field = chains.field(chain_number);
  Real* const buffer = shared_buffer<Real>();
  const auto with_copy = [&](auto work) {
    constexpr int chunk = Region::Layout::chunk;
    if (Known::full || (lattice.side[0] | tile.origin[0] | tile.extent[0]) % chunk == 0) {
      work(TileCopy<Stencil, Real, chunk, Team>{});
    } else {
      work(TileCopy<Stencil, Real, 1, Team>{});
    }
  };
  uint64_t hits = 0;
  for (int component = 0; component < (Known::scalar ? 1 : lattice.components); ++component) {
    Real* const values = field + component * lattice.volume;
    if (component > 0) Team::sync();
    with_copy([&](auto copy) { copy.load(lattice, tile, values, buffer); });
    const Region region(chain.couplings, lattice, tile, component, buffer);
    if (region.several_components) {
#pragma unroll(Known::full ? 4 : 1)
      for (int cell = Team::rank(); cell < region.cells(); cell += Team::size()) {
        region.find_quadratics(lattice, tile, field, cell);
      }
    }
    TeamSweep<Family, tile_lanes<Stencil, Real>, Real, Region, Team> sweep(region, chain,
                                                                           tile.number, pass);
    __pipeline_wait_prior(0);
    Team::sync();
    // With the count of sweeps_in(), the compiler orders the hits in a way that is 3% slower.
    hits += sweep.run(pass.purpose == Purpose::reflection ? 1 : chain.local_sweeps);
    with_copy([&](auto copy) { copy.store(lattice, tile, values, buffer); });
  }
  if (pass.purpose == Purpose::metropolis) count_accepted(accepted + chain_number, hits);
}

template <class Real>
void sweep_tiles(const Chains<Real>& chains, const TileRange& range, const Pass& pass,
                 uint64_t* accepted, cudaStream_t stream) {
  const Lattice& lattice = chains.lattice;
  const int cells = TileCells(chains.stencil, sizeof(Real), range.largest_extent).count();
  with_tiling<Real>(chains.stencil, [&]<class Stencil>(Stencil) {
    const int shared_bytes = BufferedTile<Stencil, Real>::buffer_size(lattice.components) *
                             static_cast<int>(sizeof(Real));
    const Grid grid = Grid{range.count, threads_for(cells, tile_lanes<Stencil, Real>), shared_bytes}
                          .in_rows(chains.count)
                          .starting_early()
                          .in_stream(stream);
    with_generator(chains.generator, [&]<class Family>(Family) {
      // Long tiles are always full. Of other full ones only the commonest get kernels of their own,
      // to keep the build short.
      constexpr bool always = Stencil::any().long_tiles;
      using Fallback = std::conditional_t<always, Assumptions<false, true>, NoAssumptions>;
      auto kernel = tiled_kernel<Stencil, Real, Family, Fallback>;
      if constexpr (sizeof(Real) == 4 && (Stencil::dimensions == 2 || Stencil::dimensions == 3)) {
        if (range.full) {
          kernel = lattice.components == 1
                       ? tiled_kernel<Stencil, Real, Family, Assumptions<true, true>>
                       : tiled_kernel<Stencil, Real, Family, Assumptions<false, true>>;
        }
      }
      launch(kernel, grid, chains, range, pass, accepted);
    });
  });
}

}  // namespace phisweep::gpu
