// The two kernels that sweep by rows.
#pragma once

#include "row_warps.cuh"
#include "team_sweep.cuh"

namespace phisweep::gpu {

// What a kernel knows of its lattice when it is compiled.
enum class RowCase {
  any,
  forward,  // no chain sweeps backward, and knowing that makes the others 5% faster
  uniform,  // as in RowModel
  // Uniform, and a warp holds whole rows. A thread runs one lane of them, or several, which saves
  // instructions and can fill the warp better.
  in_ones,
  in_twos,
  in_threes
};

constexpr bool is_uniform(RowCase known) { return known >= RowCase::uniform; }

template <RowCase Case, class Real>
__device__ __forceinline__ ChainConstants<Real> constants_in(const Chains<Real>& chains) {
  ChainConstants<Real> chain = chains.constants[blockIdx.y];
  if constexpr (Case != RowCase::any) chain.backward = false;
  return chain;
}

constexpr int width_of(RowCase known) {
  return known == RowCase::in_threes ? 3 : (known == RowCase::in_twos ? 2 : 1);
}

// Calls repeat(visit), where visit() sweeps the rows that the warp holds then, and returns its
// hits.
template <RowCase Case, Covered Has, class Real, class Warp, class Repeat>
__device__ __forceinline__ void with_rule(const Chains<Real>& chains,
                                          const ChainConstants<Real>& chain,
                                          ReflectionPass<Real>& reflection, const Pass& pass,
                                          const Warp& warp, const Repeat& repeat) {
  RowLayout layout = warp.rows.layout;
  if constexpr (Case >= RowCase::in_ones) {
    layout.stretches = 1;
    layout.margin = 0;
  }
  const RowSweep<is_uniform(Case), Has, Real, Warp> sweep{layout, chain, chains.lattice.components,
                                                          chains.lattice.ends[0].boundary, warp};
  if (pass.purpose == Purpose::reflection) {
    const Pass known{pass.step, Purpose::reflection, pass.index};
    reflection.start(chain.key, known);
    repeat([&] {
      return sweep.run(RowReflection<Real, Warp::lanes>(reflection, warp.origin(chain.key, known)));
    });
  } else if (chains.generator == Generator::hybrid_taus) {
    repeat([&] {
      return sweep.run(RowMetropolis<Real, Warp::lanes, HybridTaus<Warp::lanes>>(
          chain, warp.origin(chain.key, pass)));
    });
  } else {
    repeat([&] {
      return sweep.run(RowMetropolis<Real, Warp::lanes, Philox<Warp::lanes>>(
          chain, warp.origin(chain.key, pass)));
    });
  }
}

// The same for all threads of a warp, in a way that the compiler can see.
__device__ __forceinline__ int warp_in_block() {
  return __shfl_sync(~0U, threadIdx.x / warp_lanes, 0);
}

__device__ __forceinline__ void wait_cycles(unsigned cycles) {
  const auto start = static_cast<unsigned>(clock());
  while (static_cast<unsigned>(clock()) - start < cycles) {
  }
}

// Calls visit(a group in shared memory, its row in the field, its number) for `count` rows of the
// slab, from row `first` of shared memory on.
template <int Width, class Real, class Visit>
__device__ __forceinline__ void for_each_held_group(const DeviceRows& rows, int components,
                                                    int row_offset, int first, int count,
                                                    const Visit& visit) {
  const RowLayout& layout = rows.layout;
  const int places = layout.groups / Width;
  Group<Real>* const held = shared_buffer<Group<Real>>() + row_barrier_bytes / sizeof(Group<Real>);
  const int2 stride{static_cast<int>(blockDim.x) % places, static_cast<int>(blockDim.x) / places};
  for (int component = 0; component < components; ++component) {
    int place = threadIdx.x % places;
    int held_row = first + threadIdx.x / places;
#pragma unroll 2
    for (int index = threadIdx.x; index < count * places; index += blockDim.x) {
      const int row = held_row + row_offset;
      const int wrapped =
          row < 0 ? row + layout.rows : (row < layout.rows ? row : row - layout.rows);
#pragma unroll
      for (int lane = 0; lane < Width; ++lane) {
        visit(held[((component * Width + lane) * rows.held_rows + first) * places + index],
              component * layout.rows + wrapped, Width * place + lane);
      }
      place += stride.x;
      held_row += stride.y + (place >= places ? 1 : 0);
      if (place >= places) place -= places;
    }
  }
}

// As many as leave each thread the registers that it needs.
template <RowCase Case, Covered Has, class Real>
constexpr int on_chip_threads() {
  if (sizeof(Real) == 8) return covers_boundaries(Has) ? 384 : 512;
  constexpr std::array<int, 6> bounded{512, 512, 768, 768, 512, 0};
  constexpr std::array<int, 6> periodic{768, 768, 768, 1024, 640, 384};
  return (covers_boundaries(Has) ? bounded : periodic)[static_cast<int>(Case)];
}

// The same for two blocks on a processor.
template <RowCase Case, Covered Has, class Real>
constexpr int colour_threads() {
  if (sizeof(Real) == 8) return covers_boundaries(Has) ? 192 : 256;
  return std::min(320, on_chip_threads<Case, Has, Real>() / 2);
}

// blockIdx.x is the slab, and blockIdx.y the chain. Frames and counts are `all_chains` apart. Each
// colour has as many visits for every warp.
template <class Stencil, RowCase Case, Covered Has, class Real>
__global__ __launch_bounds__((on_chip_threads<Case, Has, Real>())) void on_chip_kernel(
    const __grid_constant__ Chains<Real> chains, const __grid_constant__ DeviceRows rows,
    const __grid_constant__ ResidentRows<Real> work, int all_chains, uint64_t* accepted) {
  const RowLayout& layout = rows.layout;
  const int components = is_uniform(Case) ? 1 : chains.lattice.components;
  const ChainConstants<Real> chain = constants_in<Case>(chains);
  const RowTable::Slab slab = rows.slab_rows[blockIdx.x];
  const int row_offset = slab.first_row - rows.halo_rows;
  const bool aligned = layout.short_groups == 0;
  const auto write_to = [&](Real* field) {
    for_each_held_group<width_of(Case), Real>(
        rows, components, row_offset, rows.halo_rows, slab.rows,
        [&](const Group<Real>& values, int row, int group) {
          if (!aligned) return scatter_group(layout, field, row, group, values);
          reinterpret_cast<Group<Real>*>(field)[row * layout.groups + group] = values;
        });
  };
  Real* const field = chains.field(blockIdx.y);
  for_each_held_group<width_of(Case), Real>(
      rows, components, row_offset, 0, slab.rows + 2 * rows.halo_rows,
      [&](Group<Real>& values, int row, int group) {
        values = aligned ? reinterpret_cast<const Group<Real>*>(field)[row * layout.groups + group]
                         : gather_group(layout, field, row, group);
      });

  const SlabHalos halos(rows.colours);
  const int arriving_bytes = threadIdx.x < rows.colours
                                 ? rows.arriving_groups[blockIdx.x * rows.colours + threadIdx.x] *
                                       components * sizeof(Group<Real>)
                                 : 0;
  SharedWarp<Stencil, Real, width_of(Case)> warp{
      {rows, static_cast<int>(blockIdx.x)}, halos, row_offset};
  ReflectionPass<Real> reflection(chain);
  const int own_warp = warp_in_block();
  const int warps = blockDim.x / warp_lanes;
  const unsigned delay = own_warp / 4 * rows.stagger;
  int hits = 0;
  int parity = 0;
  const int visits = rows.first_visit[rows.colours];
  const bool backward = chain.backward;
  const auto take_rows = [&](int visit) { warp.take_rows(backward ? visits - 1 - visit : visit); };
  take_rows(own_warp);
  SlabHalos::sync_all();
  const auto all_colours = [&](const auto& sweep_rows) {
    int visit = own_warp;
#pragma unroll 1
    for (int turn = 0; visit < visits; ++turn) {
      warp.colour = backward ? rows.colours - 1 - turn : turn;
      const int end =
          backward ? visits - rows.first_visit[warp.colour] : rows.first_visit[turn + 1];
      if (delay > 0) wait_cycles(delay);
#pragma unroll 1
      do {
        if (warp.any(warp.has_row(0))) hits += sweep_rows();
        visit += warps;
        // The next colour's entry arrives while the barrier waits.
        take_rows(visit < visits ? visit : own_warp);
      } while (visit < end);
      if (gridDim.x > 1) halos.await(warp.colour, arriving_bytes, parity);
      __syncthreads();
    }
    parity ^= 1;
  };
  uint64_t step = work.steps_done;
  for (int row = 0; row < work.rows; ++row) {
    const int64_t frame = int64_t{row} * all_chains + blockIdx.y;
    for (const uint64_t end = step + work.interval; step < end; ++step) {
      const int passes = chain.local_sweeps + chain.reflections_in(step);
#pragma unroll 1
      for (int turn = 0; turn < passes; ++turn) {
        const int index = backward ? passes - 1 - turn : turn;
        const bool metropolis = index < chain.local_sweeps;
        const Pass pass{step, metropolis ? Purpose::metropolis : Purpose::reflection,
                        metropolis ? index : index - chain.local_sweeps};
        with_rule<Case, Has>(chains, chain, reflection, pass, warp, all_colours);
        if (metropolis) count_accepted(accepted + frame, std::exchange(hits, 0));
      }
    }
    if (work.frames == nullptr) continue;
    write_to(work.frames + frame * chains.lattice.values());
    __syncthreads();
  }
  // No block may end while its values are still on their way to another.
  SlabHalos::sync_all();
  if (work.interval > 0) write_to(field);
}

// One colour of one pass, on fields in the padded layout.
template <class Stencil, RowCase Case, Covered Has, class Real>
__global__ __launch_bounds__((colour_threads<Case, Has, Real>()),
                             2) void colour_kernel(const __grid_constant__ Chains<Real> chains,
                                                   const __grid_constant__ DeviceRows rows,
                                                   Pass pass, int colour, uint64_t* accepted) {
  const ChainConstants<Real> chain = constants_in<Case>(chains);
  const int64_t groups = int64_t{chains.lattice.components} * rows.layout.rows * rows.layout.groups;
  GlobalWarp<Stencil, Real, width_of(Case)> warp{
      {rows, 0}, reinterpret_cast<Group<Real>*>(chains.fields) + blockIdx.y * groups};
  // A block takes consecutive rows, whose neighbours then meet in its cache.
  const int visits = rows.first_visit[colour + 1] - rows.first_visit[colour];
  const int end = rows.first_visit[colour] + visits * (blockIdx.x + 1) / gridDim.x;
  int visit = rows.first_visit[colour] + visits * blockIdx.x / gridDim.x + warp_in_block();
  const bool follows = Case != RowCase::any || chain.follows(pass);
  if (visit >= end || chain.sweeps_in(pass, true) == 0 || !follows) return follow_previous_kernel();
  warp.take_rows(visit);
  ReflectionPass<Real> reflection(chain);
  int hits = 0;
  with_rule<Case, Has>(chains, chain, reflection, pass, warp, [&](const auto& sweep_rows) {
    follow_previous_kernel();
#pragma unroll 1
    while (visit < end) {
      hits += sweep_rows();
      visit += blockDim.x / warp_lanes;
      if (visit < end) warp.take_rows(visit);
    }
  });
  if (pass.purpose == Purpose::metropolis) count_accepted(accepted + blockIdx.y, hits);
}

// In global memory, only three dimensions have threads of two lanes, and none has wider ones.
template <class Stencil, RowCase Case, Covered Has, class Real>
RowKernel<Real> kernel_for() {
  RowKernel<Real> kernel{on_chip_kernel<Stencil, Case, Has, Real>, nullptr, width_of(Case),
                         on_chip_threads<Case, Has, Real>(), colour_threads<Case, Has, Real>()};
  if constexpr (width_of(Case) == 1 || (width_of(Case) == 2 && Stencil::dimensions == 3))
    kernel.by_colour = colour_kernel<Stencil, Case, Has, Real>;
  return kernel;
}

// To keep the build short, only three dimensions without boundaries have the widest.
template <Covered Has>
RowKernels<float> uniform_row_kernels(const Shape& shape) {
  const RowLayout layout(shape, shape.lattice());
  return with_stencil<2>(shape.stencil(), [&]<class Stencil>(Stencil) {
    RowKernels<float> kernels;
    if constexpr (Has == Covered::none || Stencil::dimensions < 4) {
      if (layout.stretches > 1)
        return RowKernels<float>{kernel_for<Stencil, RowCase::uniform, Has, float>()};
      kernels.push_back(kernel_for<Stencil, RowCase::in_ones, Has, float>());
      if (layout.lanes % 2 == 0)
        kernels.push_back(kernel_for<Stencil, RowCase::in_twos, Has, float>());
    }
    if constexpr (Stencil::dimensions == 3 && !covers_boundaries(Has)) {
      if (layout.lanes % 3 == 0)
        kernels.push_back(kernel_for<Stencil, RowCase::in_threes, Has, float>());
    }
    return kernels;
  });
}

template <Covered Has, bool Backward, class Real>
RowKernels<Real> general_row_kernels(const Shape& shape) {
  return with_stencil<2>(shape.stencil(), []<class Stencil>(Stencil) {
    return RowKernels<Real>{kernel_for < Stencil, Backward ? RowCase::any : RowCase::forward, Has,
                            Real > ()};
  });
}

}  // namespace phisweep::gpu
