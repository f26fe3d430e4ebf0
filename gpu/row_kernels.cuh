// The two kernels that sweep by rows.
#pragma once

#include "row_warps.cuh"
#include "team_sweep.cuh"

namespace phisweep::gpu {

// Calls repeat(visit), where visit() sweeps the rows that the warp holds then, and returns its
// hits.
template <bool Uniform, class Real, class Warp, class Repeat>
__device__ __forceinline__ void with_rule(const Chains<Real>& chains,
                                          const ChainConstants<Real>& chain,
                                          ReflectionPass<Real>& reflection, const Pass& pass,
                                          const Warp& warp, const Repeat& repeat) {
  const RowSweep<Uniform, Real, Warp> sweep{warp.rows.layout, chain, chains.lattice.components,
                                            warp};
  if (pass.purpose == Purpose::reflection) {
    const Pass known{pass.step, Purpose::reflection, pass.index};
    reflection.start(chain.key, known);
    repeat([&] {
      return sweep.run(RowReflection<Real, 1>(reflection, warp.origin(chain.key, known)));
    });
  } else if (chains.generator == Generator::hybrid_taus) {
    repeat([&] {
      return sweep.run(RowMetropolis<Real, 1, HybridTaus<1>>(chain, warp.origin(chain.key, pass)));
    });
  } else {
    repeat([&] {
      return sweep.run(RowMetropolis<Real, 1, Philox<1>>(chain, warp.origin(chain.key, pass)));
    });
  }
}

// The same for all threads of a warp, in a way that the compiler can see.
__device__ __forceinline__ int warp_in_block() {
  return __shfl_sync(~0U, threadIdx.x / warp_lanes, 0);
}

// Calls visit(a group in shared memory, its row in the field, its number) for `count` rows of the
// slab, from row `first` of shared memory on.
template <class Real, class Visit>
__device__ __forceinline__ void for_each_held_group(const DeviceRows& rows, int components,
                                                    int row_offset, int first, int count,
                                                    const Visit& visit) {
  const RowLayout& layout = rows.layout;
  for (int component = 0; component < components; ++component) {
#pragma unroll 4
    for (int index = threadIdx.x; index < count * layout.groups; index += blockDim.x) {
      const int held_row = first + index / layout.groups;
      const int row = held_row + row_offset;
      visit(shared_buffer<Group<Real>>()[row_barrier_bytes / sizeof(Group<Real>) +
                                         (component * rows.held_rows + first) * layout.groups +
                                         index],
            component * layout.rows +
                (row < 0 ? row + layout.rows : (row < layout.rows ? row : row - layout.rows)),
            index % layout.groups);
    }
  }
}

// blockIdx.x is the slab, and blockIdx.y the chain. Frames and counts are `all_chains` apart.
template <class Stencil, bool Uniform, class Real>
__global__ __launch_bounds__(on_chip_threads<Real>) void on_chip_kernel(
    const __grid_constant__ Chains<Real> chains, const __grid_constant__ DeviceRows rows,
    const __grid_constant__ ResidentRows<Real> work, int all_chains, uint64_t* accepted) {
  const RowLayout& layout = rows.layout;
  const int components = Uniform ? 1 : chains.lattice.components;
  const ChainConstants<Real> chain = chains.constants[blockIdx.y];
  const RowTable::Slab slab = rows.slab_rows[blockIdx.x];
  const int row_offset = slab.first_row - rows.halo_rows;
  const bool aligned = layout.short_groups == 0;
  const auto write_to = [&](Real* field) {
    for_each_held_group<Real>(rows, components, row_offset, rows.halo_rows, slab.rows,
                              [&](const Group<Real>& values, int row, int group) {
                                if (!aligned)
                                  return scatter_group(layout, field, row, group, values);
                                reinterpret_cast<Group<Real>*>(field)[row * layout.groups + group] =
                                    values;
                              });
  };
  Real* const field = chains.field(blockIdx.y);
  for_each_held_group<Real>(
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
  SharedWarp<Stencil, Real> warp{{rows, static_cast<int>(blockIdx.x)}, halos, row_offset};
  ReflectionPass<Real> reflection(chain);
  const int own_warp = warp_in_block();
  const int warps = blockDim.x / warp_lanes;
  int hits = 0;
  int parity = 0;
  // Each visit's entry is loaded ahead, so that it arrives while a barrier waits.
  const auto prefetch = [&](int colour) {
    warp.take_rows(min(rows.first_visit[colour] + own_warp, rows.first_visit[colour + 1] - 1));
  };
  prefetch(0);
  SlabHalos::sync_all();
  const auto all_colours = [&](const auto& sweep_rows) {
#pragma unroll 1
    for (warp.colour = 0; warp.colour < rows.colours; ++warp.colour) {
      const int end = rows.first_visit[warp.colour + 1];
#pragma unroll 1
      for (int visit = rows.first_visit[warp.colour] + own_warp; visit < end;) {
        if (warp.any(warp.has_row(0))) hits += sweep_rows();
        visit += warps;
        if (visit < end) warp.take_rows(visit);
      }
      prefetch(warp.colour + 1 < rows.colours ? warp.colour + 1 : 0);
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
      for (int index = 0; index < passes; ++index) {
        const bool metropolis = index < chain.local_sweeps;
        const Pass pass{step, metropolis ? Purpose::metropolis : Purpose::reflection,
                        metropolis ? index : index - chain.local_sweeps};
        with_rule<Uniform>(chains, chain, reflection, pass, warp, all_colours);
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
template <class Stencil, bool Uniform, class Real>
__global__ __launch_bounds__(colour_threads<Real>,
                             2) void colour_kernel(const __grid_constant__ Chains<Real> chains,
                                                   const __grid_constant__ DeviceRows rows,
                                                   Pass pass, int colour, uint64_t* accepted) {
  const ChainConstants<Real> chain = chains.constants[blockIdx.y];
  const int64_t groups = int64_t{chains.lattice.components} * rows.layout.rows * rows.layout.groups;
  GlobalWarp<Stencil, Real> warp{
      {rows, 0}, reinterpret_cast<Group<Real>*>(chains.fields) + blockIdx.y * groups};
  // A block takes consecutive rows, whose neighbours then meet in its cache.
  const int visits = rows.first_visit[colour + 1] - rows.first_visit[colour];
  const int end = rows.first_visit[colour] + visits * (blockIdx.x + 1) / gridDim.x;
  int visit = rows.first_visit[colour] + visits * blockIdx.x / gridDim.x + warp_in_block();
  if (visit >= end || chain.sweeps_in(pass, true) == 0) return follow_previous_kernel();
  warp.take_rows(visit);
  ReflectionPass<Real> reflection(chain);
  int hits = 0;
  with_rule<Uniform>(chains, chain, reflection, pass, warp, [&](const auto& sweep_rows) {
    follow_previous_kernel();
#pragma unroll 1
    while (visit < end) {
      hits += sweep_rows();
      visit += colour_threads<Real> / warp_lanes;
      if (visit < end) warp.take_rows(visit);
    }
  });
  if (pass.purpose == Purpose::metropolis) count_accepted(accepted + blockIdx.y, hits);
}

// Calls choose(the stencil, whether it is uniform). Only float32 has kernels for the uniform case,
// to keep the build short.
template <class Real, class Choose>
auto choose_row_kernel(const Shape& shape, const Choose& choose) {
  return with_stencil<2>(shape.stencil(), [&]<class Stencil>(Stencil) {
    if constexpr (sizeof(Real) == 4) {
      if (shape.lattice().components == 1 && !shape.sums.tables.any())
        return choose(Stencil{}, std::true_type{});
    }
    return choose(Stencil{}, std::false_type{});
  });
}

template <class Real>
OnChipKernel<Real> on_chip_kernel_for(const Shape& shape) {
  return choose_row_kernel<Real>(
      shape,
      []<class Stencil, bool Uniform>(Stencil, std::bool_constant<Uniform>) -> OnChipKernel<Real> {
        return on_chip_kernel<Stencil, Uniform, Real>;
      });
}

template <class Real>
ColourKernel<Real> colour_kernel_for(const Shape& shape) {
  return choose_row_kernel<Real>(
      shape,
      []<class Stencil, bool Uniform>(Stencil, std::bool_constant<Uniform>) -> ColourKernel<Real> {
        return colour_kernel<Stencil, Uniform, Real>;
      });
}

}  // namespace phisweep::gpu
