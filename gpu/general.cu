// Runs any sweep in global memory: for cards whose shared memory is too small for a shape, and
// for couplings, extended models and weighted shapes that have no kernel of their own.
#include "phisweep/detail/chain/coupled_regions.hpp"
#include "team_sweep.cuh"

namespace phisweep::gpu {
namespace {

constexpr int general_threads = 1024;

template <class Real, class Family, int Lanes, bool Whole, Coupled How>
__global__ __launch_bounds__(general_threads) void general_kernel(
    const __grid_constant__ Chains<Real> chains, const __grid_constant__ TileRange range,
    const __grid_constant__ Rounds rounds, Pass pass, uint64_t* accepted) {
  const Lattice& lattice = chains.lattice;
  const int chain_number = blockIdx.x / range.count;
  const ChainConstants<Real> chain = chains.constants[chain_number];
  if (!chain.follows(pass)) return;
  const Tile tile = range.tiles[range.first + blockIdx.x % range.count];
  uint64_t hits = 0;
  const auto sweep = [&]<class Region>(const Region& region) {
    hits += TeamSweep<Family, Lanes, Real, Region>(region, chain, tile.number, pass)
                .run(chain.sweeps_in(pass, Whole), pass.backward);
  };
  for_each_region_in_field<How, Whole>(lattice, chains.stencil, chain, tile, rounds,
                                       chains.field(chain_number), sweep);
  count_accepted(accepted + chain_number, hits);
}

}  // namespace

template <class Real>
void sweep_general(const Chains<Real>& chains, const TileRange& range, const Rounds& rounds,
                   const Pass& pass, uint64_t* accepted) {
  constexpr int whole_lanes = 16 / sizeof(Real);
  const bool whole = rounds.count > 0;
  const int threads =
      whole ? threads_for(rounds.cells, whole_lanes)
            : threads_for(TileCells(chains.stencil, sizeof(Real), range.largest_extent).count(), 1);
  with_generator(chains.generator, [&]<class Family>(Family) {
    const auto kernel = [&]<Coupled How>() {
      return whole ? general_kernel<Real, Family, whole_lanes, true, How>
                   : general_kernel<Real, Family, 1, false, How>;
    };
    const std::array kernels{kernel.template operator()<Coupled::no>(),
                             kernel.template operator()<Coupled::by_tables>(),
                             kernel.template operator()<Coupled::by_links>(),
                             kernel.template operator()<Coupled::extended>()};
    launch(kernels[static_cast<int>(coupled_by(chains.tables, chains.extended))],
           {int64_t{range.count} * chains.count, threads}, chains, range, rounds, pass, accepted);
  });
}

template void sweep_general(const Chains<float>&, const TileRange&, const Rounds&, const Pass&,
                            uint64_t*);
template void sweep_general(const Chains<double>&, const TileRange&, const Rounds&, const Pass&,
                            uint64_t*);

}  // namespace phisweep::gpu
