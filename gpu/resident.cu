// A small lattice stays with one team of threads for many steps. The team is a block, with the
// field in its shared memory; or, where there are too few chains to fill the card, a cluster of
// blocks, with the field in the L2 cache.
#include <cooperative_groups.h>

#include "phisweep/detail/chain/periodic_cube.hpp"
#include "team_sweep.cuh"

namespace phisweep::gpu {
namespace {

constexpr int resident_threads = 1024;

struct ClusterTeam {
  static constexpr int most_threads = max_cells / 8;
  __device__ static int size() { return gridDim.x * blockDim.x; }
  __device__ static int rank() { return blockIdx.x * blockDim.x + threadIdx.x; }
  __device__ static int number() { return blockIdx.y; }
  __device__ static void sync() {
#if __CUDA_ARCH__ >= 900
    cooperative_groups::this_cluster().sync();
#endif
  }
};

// As `Known`, it selects PeriodicCube.
template <int Side>
struct KnownCube : Assumptions<true, false> {
  static constexpr int side = Side;
};
template <class Known>
concept IsCube = requires {
  Known::side;
};

template <class Known, class Stencil, class Real>
__device__ __forceinline__ auto region_of(Stencil stencil, const SiteCouplings<Real>& couplings,
                                          const Lattice& lattice, const Rounds& rounds,
                                          int component, Real* field) {
  if constexpr (IsCube<Known>) {
    return PeriodicCube<Known::side, Stencil::wide>{couplings, field};
  } else {
    return WholeLattice<Stencil, Real, Known>{
        stencil, couplings, lattice,
        rounds,  component, field + component * static_cast<int>(lattice.volume)};
  }
}

template <class Team, class Real>
__device__ __forceinline__ void copy_field(Real* to, const Real* from, int values) {
#pragma unroll 8
  for (int index = Team::rank(); index < values; index += Team::size()) to[index] = from[index];
  Team::sync();
}

template <class Stencil, class Real, class Family, class Known, int Lanes, class Team>
__global__
__launch_bounds__(Team::most_threads, ceil_div(512, Team::most_threads)) void resident_kernel(
    Stencil stencil, const __grid_constant__ Chains<Real> chains,
    const __grid_constant__ Rounds rounds, const __grid_constant__ ResidentRows<Real> work,
    uint64_t* accepted) {
  constexpr bool copied = !std::is_same_v<Team, ClusterTeam>;
  const Lattice& lattice = chains.lattice;
  const ChainConstants<Real> chain = chains.constants[Team::number()];
  const int values = static_cast<int>(lattice.values());
  Real* const field = copied ? shared_buffer<Real>() : chains.field(Team::number());
  if (copied) copy_field<Team>(field, chains.field(Team::number()), values);

  uint64_t step = work.steps_done;
  for (int row = 0; row < work.rows; ++row) {
    uint64_t hits = 0;
    for (const uint64_t end = step + work.interval; step < end; ++step) {
      const int reflections = chain.reflections_in(step);
      for_each_pass(step, true, chain.local_sweeps, reflections, [&](const Pass& pass) {
        for (int component = 0; component < (Known::scalar ? 1 : lattice.components); ++component) {
          auto region =
              region_of<Known>(stencil, chain.couplings, lattice, rounds, component, field);
          hits +=
              TeamSweep<Family, Lanes, Real, decltype(region), Team>(region, chain, 0, pass).run(1);
        }
      });
    }
    const int64_t frame = int64_t{row} * chains.count + Team::number();
    count_accepted(accepted + frame, hits);
    if (work.frames != nullptr) copy_field<Team>(work.frames + frame * values, field, values);
  }
  if (copied) copy_field<Team>(chains.field(Team::number()), field, values);
}

template <class Family, class Known, class Stencil, class Real>
void launch_resident(Stencil stencil, const Chains<Real>& chains, const Rounds& rounds,
                     const ResidentRows<Real>& work, uint64_t* accepted) {
  const int processors = device_attribute(cudaDevAttrMultiProcessorCount);
  for (const int blocks : {16, 8}) {
    // Clusters of 16 fit only once in each group of processors, so they are for very few chains.
    if (rounds.cells < 1024 || chains.count * (blocks == 16 ? 32 : 4) > processors) continue;
    const auto kernel = resident_kernel<Stencil, Real, Family, Known, 1, ClusterTeam>;
    const int threads = threads_for(rounds.cells, blocks);
    if (clusters_at_once(kernel, blocks, threads, 0) == 0) continue;
    return launch(kernel, Grid{blocks, threads}.in_rows(chains.count).as_clusters(), stencil,
                  chains, rounds, work, accepted);
  }
  const int shared_bytes = static_cast<int>(chains.lattice.values() * sizeof(Real));
  constexpr int many = 16 / sizeof(Real);
  if constexpr (IsCube<Known>) {
    constexpr int cells = PeriodicCube<Known::side, true>::cells();
    constexpr int threads = std::min(cells, resident_threads);
    launch(resident_kernel<Stencil, Real, Family, Known, cells / threads, BlockTeam<threads>>,
           {chains.count, threads, shared_bytes}, stencil, chains, rounds, work, accepted);
  } else {
    // Several cells to a thread cost fewer instructions, but need enough cells to fill the card.
    const bool plenty =
        rounds.cells >= 256 && int64_t{rounds.cells} * chains.count >= 512 * many * processors;
    const int lanes = plenty || rounds.cells > resident_threads ? many : 1;
    launch(lanes == 1 ? resident_kernel<Stencil, Real, Family, Known, 1, BlockTeam<>>
                      : resident_kernel<Stencil, Real, Family, Known, many, BlockTeam<>>,
           {chains.count, threads_for(rounds.cells, lanes), shared_bytes}, stencil, chains, rounds,
           work, accepted);
  }
}

}  // namespace

template <class Real>
void sweep_resident(const Chains<Real>& chains, const Rounds& rounds,
                    const ResidentRows<Real>& work, uint64_t* accepted) {
  with_generator(chains.generator, [&]<class Family>(Family) {
    with_stencil(chains.stencil, [&]<class Stencil>(Stencil stencil) {
      // Only the commonest cases get kernels of their own, to keep the build short.
      if constexpr (sizeof(Real) == 4 && std::is_same_v<Family, GeneratorFamily<HybridTaus>> &&
                    (Stencil::dimensions == 2 || Stencil::dimensions == 3)) {
        if constexpr (Stencil::dimensions == 3) {
          if (chains.lattice == Lattice({8, 8, 8}, 1)) {
            return launch_resident<Family, KnownCube<8>>(stencil, chains, rounds, work, accepted);
          }
          if (chains.lattice == Lattice({32, 32, 32}, 1)) {
            return launch_resident<Family, KnownCube<32>>(stencil, chains, rounds, work, accepted);
          }
        }
        if (chains.lattice.components == 1) {
          return launch_resident<Family, Assumptions<true, false>>(stencil, chains, rounds, work,
                                                                   accepted);
        }
      }
      launch_resident<Family, NoAssumptions>(chains.stencil, chains, rounds, work, accepted);
    });
  });
}

template void sweep_resident(const Chains<float>&, const Rounds&, const ResidentRows<float>&,
                             uint64_t*);
template void sweep_resident(const Chains<double>&, const Rounds&, const ResidentRows<double>&,
                             uint64_t*);

}  // namespace phisweep::gpu
