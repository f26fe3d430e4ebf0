// A small lattice stays in one block's shared memory for many steps.
#include "block_sweep.cuh"

namespace phisweep::gpu {
namespace {

constexpr int resident_threads = 1024;

template <class Real>
__device__ __forceinline__ void copy_field(Real* to, const Real* from, int values) {
#pragma unroll 8
  for (int index = threadIdx.x; index < values; index += blockDim.x) to[index] = from[index];
  __syncthreads();
}

template <class Stencil, class Real, class Family, int Lanes>
__global__ __launch_bounds__(resident_threads,
                             1) void resident_kernel(Stencil stencil,
                                                     const __grid_constant__ Chains<Real> chains,
                                                     const __grid_constant__ Rounds rounds,
                                                     const __grid_constant__ Stretch<Real> stretch,
                                                     uint64_t* accepted) {
  using Region = WholeLattice<Stencil, Real>;
  const Lattice& lattice = chains.lattice;
  const ChainConstants<Real> chain = chains.constants[blockIdx.x];
  const int values = static_cast<int>(lattice.values());
  Real* const field = shared_buffer<Real>();
  copy_field(field, chains.field(blockIdx.x), values);

  uint64_t step = stretch.steps_done;
  for (int row = 0; row < stretch.rows; ++row) {
    uint64_t hits = 0;
    for (const uint64_t end = step + stretch.interval; step < end; ++step) {
      for_each_pass(step, true, chain.local_sweeps, chain.overrelaxation, [&](const Pass& pass) {
        for (int component = 0; component < lattice.components; ++component) {
          const Region region{stencil,   chain.couplings,
                              lattice,   rounds,
                              component, field + component * static_cast<int>(lattice.volume)};
          hits += BlockSweep<Family, Lanes, Real, Region>(region, chain, 0, pass).run(1);
        }
      });
    }
    const int64_t frame = int64_t{row} * chains.count + blockIdx.x;
    count_accepted(accepted + frame, hits);
    copy_field(stretch.frames + frame * values, field, values);
  }
  copy_field(chains.field(blockIdx.x), field, values);
}

template <class Family, class Stencil, class Real>
void launch_resident(Stencil stencil, const Chains<Real>& chains, const Rounds& rounds,
                     const Stretch<Real>& stretch, uint64_t* accepted) {
  // Several cells to a thread cost fewer instructions, but need enough cells to fill the card.
  constexpr int many = 16 / sizeof(Real);
  const int64_t cells_per_processor =
      int64_t{rounds.cells} * chains.count / device_attribute(cudaDevAttrMultiProcessorCount);
  const bool plenty = rounds.cells >= 256 && cells_per_processor >= 512 * many;
  const int lanes = plenty || rounds.cells > resident_threads ? many : 1;
  launch(lanes == 1 ? resident_kernel<Stencil, Real, Family, 1>
                    : resident_kernel<Stencil, Real, Family, many>,
         {chains.count, threads_for(rounds.cells, lanes),
          static_cast<int>(chains.lattice.values() * sizeof(Real))},
         stencil, chains, rounds, stretch, accepted);
}

}  // namespace

template <class Real>
void sweep_resident(const Chains<Real>& chains, const Rounds& rounds, const Stretch<Real>& stretch,
                    uint64_t* accepted) {
  with_generator(chains.generator, [&]<class Family>(Family) {
    const auto run = [&](auto stencil) {
      launch_resident<Family>(stencil, chains, rounds, stretch, accepted);
    };
    // Only the commonest cases get a kernel of their own, to keep the build short.
    if constexpr (sizeof(Real) == 4 && std::is_same_v<Family, GeneratorFamily<HybridTaus>>) {
      if (chains.stencil == FixedStencil<3, true>::any()) return run(FixedStencil<3, true>{});
      if (chains.stencil == FixedStencil<3, false>::any()) return run(FixedStencil<3, false>{});
      if (chains.stencil == FixedStencil<2, true>::any()) return run(FixedStencil<2, true>{});
      if (chains.stencil == FixedStencil<2, false>::any()) return run(FixedStencil<2, false>{});
    }
    run(chains.stencil);
  });
}

template void sweep_resident(const Chains<float>&, const Rounds&, const Stretch<float>&, uint64_t*);
template void sweep_resident(const Chains<double>&, const Rounds&, const Stretch<double>&,
                             uint64_t*);

}  // namespace phisweep::gpu
