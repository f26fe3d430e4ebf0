// The main kernel: a block loads a tile and its halo into shared memory, sweeps its colours, and
// writes it back, one component after another.
#pragma once

#include "block_sweep.cuh"
#include "tile_copy.cuh"

namespace phisweep::gpu {

inline constexpr int tile_threads = 256;

template <class Stencil, class Real>
inline constexpr int tile_lanes = ceil_div(HaloLayout<Stencil, Real>::cells, tile_threads);

template <class Stencil, class Real, class Family>
__global__ __launch_bounds__(tile_threads,
                             3) void tiled_kernel(const __grid_constant__ Chains<Real> chains,
                                                  const __grid_constant__ TileRange range,
                                                  const __grid_constant__ Pass pass,
                                                  uint64_t* accepted) {
  using Region = BufferedTile<Stencil, Real>;
  constexpr int lanes = tile_lanes<Stencil, Real>;
  const Lattice& lattice = chains.lattice;
  const int chain_number = blockIdx.x / range.count;
  const int tile_number = range.first + blockIdx.x % range.count;
  const ChainConstants<Real> chain = chains.constants[chain_number];
  const Tile tile = range.tiles[tile_number];
  const int sweeps = chain.sweeps_in(pass, false);
  if (sweeps == 0) return;

  Real* const field = chains.field(chain_number);
  Real* const buffer = shared_buffer<Real>();
  uint64_t hits = 0;
  for (int component = 0; component < lattice.components; ++component) {
    Real* const values = field + component * lattice.volume;
    if (component > 0) __syncthreads();
    with_tile_copy<Stencil, Real>(lattice, tile,
                                  [&](auto copy) { copy.load(lattice, tile, values, buffer); });
    const Region region(chain.couplings, lattice, tile, component, buffer);
    if (lattice.components > 1) {
#pragma unroll 1
      for (int cell = threadIdx.x; cell < region.cells(); cell += blockDim.x) {
        region.find_quadratics(lattice, tile, field, cell);
      }
    }
    BlockSweep<Family, lanes, Real, Region> sweep(region, chain, tile_number, pass);
    __pipeline_wait_prior(0);
    __syncthreads();
    hits += sweep.run(sweeps);
    with_tile_copy<Stencil, Real>(lattice, tile,
                                  [&](auto copy) { copy.store(lattice, tile, values, buffer); });
  }
  if (pass.purpose == Purpose::metropolis) count_accepted(accepted + chain_number, hits);
}

template <class Real>
void sweep_tiles(const Chains<Real>& chains, const TileRange& range, const Pass& pass,
                 uint64_t* accepted) {
  with_stencil(chains.stencil, [&]<class Stencil>(Stencil) {
    const int cells = TileCells(chains.stencil, sizeof(Real), range.largest_extent).count();
    const Grid grid{int64_t{range.count} * chains.count,
                    threads_for(cells, tile_lanes<Stencil, Real>),
                    BufferedTile<Stencil, Real>::buffer_size(chains.lattice.components) *
                        static_cast<int>(sizeof(Real))};
    with_generator(chains.generator, [&]<class Family>(Family) {
      launch(tiled_kernel<Stencil, Real, Family>, grid, chains, range, pass, accepted);
    });
  });
}

}  // namespace phisweep::gpu
