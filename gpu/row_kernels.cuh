// The two kernels that sweep by rows.
#pragma once

#include <cooperative_groups.h>

#include "row_sweeper.cuh"
#include "team_sweep.cuh"

namespace phisweep::gpu {

// A thread's view of its warp's rows. With `InSlab`, it also copies its row to its neighbours'
// halos.
template <class Stencil, class Real, bool InSlab>
struct ThreadWarp {
  static constexpr int lanes = 1;
  static constexpr int entry_loads = RowEntry::size(Stencil::any()) / 8;
  using Values = std::array<Real, 1>;
  using Entry = std::array<uint4, entry_loads>;

  const DeviceRows& rows;
  Group<Real>* field;
  int first_row;
  int row_in_warp, in_row, left, right;
  bool active = false;
  Entry entry{};

  __device__ __forceinline__ ThreadWarp(const DeviceRows& all, Group<Real>* values, int row_offset)
      : rows(all), field(values), first_row(row_offset) {
    const int lane = threadIdx.x % warp_lanes;
    const int count = rows.layout.lanes;
    row_in_warp = held(lane / count);
    in_row = held(lane % count);
    left = held(lane + (in_row == 0 ? count - 1 : -1));
    right = held(lane + (in_row == count - 1 ? 1 - count : 1));
  }

  // The warp's rows are the entries from `first` up to `end`. A lane beyond them reads the last
  // one.
  __device__ __forceinline__ void take_rows(int first, int end) {
    const int count = min(rows.layout.rows_in_warp, end - first);
    active = row_in_warp < count;
    const uint4* own = rows.entries + (first + min(row_in_warp, count - 1)) * entry_loads;
#pragma unroll
    for (int load = 0; load < entry_loads; ++load) entry[load] = __ldg(own + load);
  }

  __device__ __forceinline__ bool has_row(int) const { return active; }
  __device__ __forceinline__ int lane_in_row(int) const { return in_row; }
  __device__ __forceinline__ int row(int, int number) const {
    const uint4& load = entry[number / 8];
    const unsigned pair = std::array{load.x, load.y, load.z, load.w}[number % 8 / 2];
    return static_cast<int>(number % 2 == 0 ? pair & 0xFFFF : pair >> 16);
  }
  __device__ __forceinline__ Group<Real>* address(int component, int row_number, int number) const {
    constexpr unsigned bytes = sizeof(Group<Real>);
    const unsigned pitch = rows.layout.groups * bytes;
    char* const column =
        reinterpret_cast<char*>(field) + (component * rows.held_rows * pitch + number * bytes);
    return reinterpret_cast<Group<Real>*>(column + row_number * pitch);
  }
  __device__ __forceinline__ Group<Real> group(int component, int row_number, int number) const {
    return *address(component, row_number, number);
  }
  __device__ __forceinline__ void store(int, int component, int number,
                                        const Group<Real>& values) const {
    *address(component, row(0, RowEntry::own), number) = values;
    if (!InSlab || rows.slabs == 1) return;
#if __CUDA_ARCH__ >= 900
    const auto copy = [&](int row_number, int slab) {
      if (row_number == RowEntry::none) return;
      *cooperative_groups::this_cluster().map_shared_rank(address(component, row_number, number),
                                                          slab) = values;
    };
    copy(row(0, RowEntry::copy_below), (blockIdx.x == 0 ? rows.slabs : blockIdx.x) - 1);
    copy(row(0, RowEntry::copy_above), blockIdx.x + 1 == gridDim.x ? 0 : blockIdx.x + 1);
#endif
  }
  __device__ __forceinline__ Values from_left(const Values& values) const {
    return {__shfl_sync(~0U, values[0], left)};
  }
  __device__ __forceinline__ Values from_right(const Values& values) const {
    return {__shfl_sync(~0U, values[0], right)};
  }
  __device__ __forceinline__ static void sync() { __syncwarp(); }

  __device__ __forceinline__ StreamOrigin origin(Key key, const Pass& pass) const {
    return {
        key,
        counter_at(static_cast<unsigned>(row(0, RowEntry::position) * rows.layout.lanes + in_row),
                   pass, 0),
        1};
  }
};

// Calls repeat(visit), where visit() sweeps the rows that the warp holds then, and returns its
// hits.
template <class Stencil, bool Uniform, class Real, class Warp, class Repeat>
__device__ __forceinline__ void with_rule(const Chains<Real>& chains,
                                          const ChainConstants<Real>& chain,
                                          ReflectionPass<Real>& reflection, const Pass& pass,
                                          const Warp& warp, const Repeat& repeat) {
  const RowSweep<Stencil, Uniform, Real, Warp> sweep{warp.rows.layout, chain,
                                                     chains.lattice.components, warp};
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

__device__ __forceinline__ void sync_slabs() {
#if __CUDA_ARCH__ >= 900
  if (gridDim.x > 1) return cooperative_groups::this_cluster().sync();
#endif
  __syncthreads();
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
      visit(shared_buffer<Group<Real>>()[(component * rows.held_rows + first) * layout.groups +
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

  ThreadWarp<Stencil, Real, true> warp(rows, shared_buffer<Group<Real>>(), row_offset);
  ReflectionPass<Real> reflection(chain);
  const int warp_start = threadIdx.x / warp_lanes * layout.rows_in_warp;
  const int block_rows = blockDim.x / warp_lanes * layout.rows_in_warp;
  // Lane n keeps where colour n begins, since a load after each barrier would be slow.
  const int colour_start =
      rows.colour_starts[blockIdx.x * rows.colours + min(threadIdx.x % warp_lanes, rows.colours)];
  int hits = 0;
  const auto all_colours = [&](const auto& visit) {
#pragma unroll 1
    for (int colour = 0; colour < rows.colours; ++colour) {
      int first = __shfl_sync(~0U, colour_start, colour) + warp_start;
      const int end = __shfl_sync(~0U, colour_start, colour + 1);
      // The entry is loaded while the barrier waits.
      if (first < end) warp.take_rows(first, end);
      sync_slabs();
#pragma unroll 1
      while (first < end) {
        hits += visit();
        first += block_rows;
        if (first < end) warp.take_rows(first, end);
      }
    }
  };
  uint64_t step = work.steps_done;
  for (int row = 0; row < work.rows; ++row) {
    const int64_t frame = int64_t{row} * all_chains + blockIdx.y;
    for (const uint64_t end = step + work.interval; step < end; ++step) {
      const int passes = chain.local_sweeps + chain.overrelaxation;
#pragma unroll 1
      for (int index = 0; index < passes; ++index) {
        const bool metropolis = index < chain.local_sweeps;
        const Pass pass{step, metropolis ? Purpose::metropolis : Purpose::reflection,
                        metropolis ? index : index - chain.local_sweeps};
        with_rule<Stencil, Uniform>(chains, chain, reflection, pass, warp, all_colours);
        if (metropolis) count_accepted(accepted + frame, std::exchange(hits, 0));
      }
    }
    if (work.frames == nullptr) continue;
    __syncthreads();
    write_to(work.frames + frame * chains.lattice.values());
  }
  // No block may end while another can still write to its halo, or read its part of the field.
  sync_slabs();
  if (work.interval > 0) write_to(field);
}

// One colour of one pass, whose rows are the entries from `begin` up to `end`. The fields are
// padded.
template <class Stencil, bool Uniform, class Real>
__global__ __launch_bounds__(colour_threads) void colour_kernel(
    const __grid_constant__ Chains<Real> chains, const __grid_constant__ DeviceRows rows, Pass pass,
    int begin, int end, uint64_t* accepted) {
  const ChainConstants<Real> chain = chains.constants[blockIdx.y];
  const int64_t groups = int64_t{chains.lattice.components} * rows.layout.rows * rows.layout.groups;
  ThreadWarp<Stencil, Real, false> warp(
      rows, reinterpret_cast<Group<Real>*>(chains.fields) + blockIdx.y * groups, 0);
  const int first =
      begin + (blockIdx.x * blockDim.x + threadIdx.x) / warp_lanes * rows.layout.rows_in_warp;
  const bool has_work = first < end && chain.sweeps_in(pass, true) > 0;
  if (!has_work) return follow_previous_kernel();
  warp.take_rows(first, end);
  ReflectionPass<Real> reflection(chain);
  with_rule<Stencil, Uniform>(chains, chain, reflection, pass, warp, [&](const auto& visit) {
    follow_previous_kernel();
    const int hits = visit();
    if (pass.purpose == Purpose::metropolis) count_accepted(accepted + blockIdx.y, hits);
  });
}

// Calls choose<Stencil, Uniform>(). Only float32 has kernels for the uniform case, to keep the
// build short.
template <class Real, class Choose>
auto choose_row_kernel(const Shape& shape, const Choose& choose) {
  return with_stencil<2>(shape.stencil(), [&]<class Stencil>(Stencil) {
    if constexpr (sizeof(Real) == 4) {
      if (shape.lattice().components == 1 && !shape.sums.tables.any())
        return choose.template operator()<Stencil, true>();
    }
    return choose.template operator()<Stencil, false>();
  });
}

template <class Real>
OnChipKernel<Real> on_chip_kernel_for(const Shape& shape) {
  return choose_row_kernel<Real>(shape, []<class Stencil, bool Uniform>() -> OnChipKernel<Real> {
    return on_chip_kernel<Stencil, Uniform, Real>;
  });
}

template <class Real>
ColourKernel<Real> colour_kernel_for(const Shape& shape) {
  return choose_row_kernel<Real>(shape, []<class Stencil, bool Uniform>() -> ColourKernel<Real> {
    return colour_kernel<Stencil, Uniform, Real>;
  });
}

}  // namespace phisweep::gpu
