// The `Warp` of row_loader.hpp for a GPU thread, in global and in shared memory.
#pragma once

#include <cooperative_groups.h>

#include "row_sweeper.cuh"

namespace phisweep::gpu {

// It runs `Width` consecutive lanes of one row.
template <class Stencil, class Real, int Width>
class ThreadWarp {
 public:
  static constexpr int lanes = Width;
  static constexpr bool wide = Stencil::wide;
  static constexpr bool has_vote = true;
  static constexpr bool in_one_row = true;
  using Values = std::array<Real, Width>;
  using Four = Group<Real>;

  __device__ __forceinline__ ThreadWarp(const DeviceRows& all, int slab) : rows(all) {
    const int lane = threadIdx.x % warp_lanes;
    const int count = rows.row_threads;
    const int row_in_warp = min(lane / count, rows.rows_in_warp - 1);
    // A lane beyond the last row has a place that group_of() never updates.
    in_row_ = held(lane < rows.rows_in_warp * count ? lane % count : count);
    left_ = held(lane + (in_row_ == 0 ? count - 1 : -1));
    right_ = held(lane + (in_row_ == count - 1 ? 1 - count : 1));
    __builtin_assume(in_row_ >= 0);
    first_entry_ = held((slab * rows.first_visit[rows.colours] * rows.rows_in_warp + row_in_warp) *
                        entry_loads);
  }

  __device__ __forceinline__ void take_rows(int visit) {
    const unsigned first = first_entry_ + visit * (rows.rows_in_warp * entry_loads);
#pragma unroll
    for (int load = 0; load < entry_loads; ++load)
      entry_[load] = __ldg(rows.entries + first + load);
    kind_ = rows.kinds[first / entry_loads];  // A kernel that never asks for it drops this load.
  }

  template <class Work>
  __device__ __forceinline__ static void with_stencil(const Work& work) {
    work(Stencil{});
  }
  template <class Work>
  __device__ __forceinline__ static void compiled_once(const Work& work) {
    work();
  }
  template <class T>
  __device__ __forceinline__ static T fetch(const T* address) {
    __builtin_assume(__isGlobal(address));
    return *address;
  }
  __device__ __forceinline__ bool has_row(int) const {
    return number(RowEntry::position) != RowEntry::none;
  }
  __device__ __forceinline__ int row_kind(int) const { return kind_; }
  __device__ __forceinline__ bool feels_boundary() const { return any(kind_ > 0); }
  __device__ __forceinline__ int lane_in_row(int lane) const { return Width * in_row_ + lane; }
  // Only a thread of one lane can be mirrored.
  __device__ __forceinline__ Values from_left(const Values& values, bool mirrored) const {
    Values moved{__shfl_sync(~0U, values[Width - 1], mirrored ? right_ : left_)};
#pragma unroll
    for (int lane = 1; lane < Width; ++lane) moved[lane] = values[lane - 1];
    return moved;
  }
  __device__ __forceinline__ Values from_right(const Values& values, bool mirrored) const {
    Values moved;
#pragma unroll
    for (int lane = 1; lane < Width; ++lane) moved[lane - 1] = values[lane];
    moved[Width - 1] = __shfl_sync(~0U, values[0], mirrored ? left_ : right_);
    return moved;
  }
  __device__ __forceinline__ static bool any(bool vote) { return __any_sync(~0U, vote); }
  __device__ __forceinline__ static void sync() { __syncwarp(); }

  __device__ __forceinline__ StreamOrigin origin(Key key, const Pass& pass) const {
    return {key,
            counter_at(number(RowEntry::position) * rows.layout.lanes + lane_in_row(0), pass, 0),
            1};
  }

  const DeviceRows& rows;

 protected:
  // The group of the thread's first lane, in units of `Width`. Lanes past the last row get 0.
  __device__ __forceinline__ int place_of(int group) const {
    return Width == 1 ? group : (in_row_ < rows.row_threads ? in_row_ : 0);
  }
  // Two of the entry's numbers.
  __device__ __forceinline__ unsigned pair(int which) const {
    const uint4& load = entry_[which / 8];
    return std::array{load.x, load.y, load.z, load.w}[which % 8 / 2];
  }
  __device__ __forceinline__ unsigned number(int which) const {
    return which % 2 == 0 ? pair(which) & 0xFFFF : pair(which) >> 16;
  }

 private:
  static constexpr int entry_loads = RowEntry::size(Stencil::any()) / 8;

  int in_row_, left_, right_, first_entry_;
  int kind_ = 0;
  std::array<uint4, entry_loads> entry_{};
};

// A row lies as [lane of a thread][thread], so that the threads of a warp load side by side.
template <class Stencil, class Real, int Width>
struct GlobalWarp : ThreadWarp<Stencil, Real, Width> {
  Group<Real>* field;
  unsigned pitch = held(this->rows.layout.groups * sizeof(Group<Real>));

  __device__ __forceinline__ Group<Real>& at(int lane, int which, int component, int group) const {
    const RowLayout& layout = this->rows.layout;
    Group<Real>* address = field + (component * layout.rows * layout.groups +
                                    lane * this->rows.row_threads + this->place_of(group));
    // Left to itself, the compiler keeps every row's offset in two registers.
    asm volatile("mad.wide.u32 %0, %1, %2, %0;"
                 : "+l"(address)
                 : "r"(this->number(which)), "r"(pitch));
    __builtin_assume(__isGlobal(address));
    return *address;
  }
  __device__ __forceinline__ Group<Real> load(int lane, int which, int component, int group) const {
    return at(lane, which, component, group);
  }
  __device__ __forceinline__ void store(int lane, int component, int group,
                                        const Group<Real>& values) const {
    at(lane, RowEntry::own, component, group) = values;
  }
  __device__ __forceinline__ int lattice_row(int) const { return this->number(RowEntry::own); }
};

// The halos of a cluster's slabs. A block sends each group that it has updated straight to its
// neighbours' shared memory, where a barrier for each colour counts the bytes that have arrived.
// That is several times faster than a barrier of the whole cluster.
//
// A sender cannot overwrite what is still being read: the rows that read one of its rows are
// neighbours of it, so it has waited for them to arrive, and they were sent after their reads.
class SlabHalos {
 public:
  __device__ __forceinline__ explicit SlabHalos(int colours) {
    own_ = static_cast<unsigned>(__cvta_generic_to_shared(shared_buffer<char>()));
#if __CUDA_ARCH__ >= 900 && CUDART_VERSION >= 12010
    if (gridDim.x == 1) return;
    for (int side = 0; side < 2; ++side) {
      const unsigned slab = (blockIdx.x + (side == 0 ? gridDim.x - 1 : 1)) % gridDim.x;
      asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(beside_[side]) : "r"(own_), "r"(slab));
    }
    if (threadIdx.x < colours)
      asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(own_ + 8 * threadIdx.x)
                   : "memory");
#endif
  }

  // Where the field begins in shared memory.
  __device__ __forceinline__ unsigned field() const { return own_ + row_barrier_bytes; }

  __device__ __forceinline__ static void sync_all() {
#if __CUDA_ARCH__ >= 900
    if (gridDim.x > 1) return cooperative_groups::this_cluster().sync();
#endif
    __syncthreads();
  }

  // Side 0 is the slab below. `address` is the place that the values would have in this block.
  __device__ __forceinline__ void send([[maybe_unused]] int side, [[maybe_unused]] unsigned address,
                                       [[maybe_unused]] uint4 values,
                                       [[maybe_unused]] int colour) const {
#if __CUDA_ARCH__ >= 900 && CUDART_VERSION >= 12010
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1, %2, %3, %4}, "
        "[%5];" ::"r"(address - own_ + beside_[side]),
        "r"(values.x), "r"(values.y), "r"(values.z), "r"(values.w), "r"(beside_[side] + 8 * colour)
        : "memory");
#endif
  }

  // Thread n holds the bytes that colour n brings. `parity` alternates from sweep to sweep.
  __device__ __forceinline__ void await([[maybe_unused]] int colour, [[maybe_unused]] int bytes,
                                        [[maybe_unused]] int parity) const {
#if __CUDA_ARCH__ >= 900 && CUDART_VERSION >= 12010
    if (threadIdx.x == colour)
      asm volatile(
          "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(own_ + 8 * colour),
          "r"(bytes)
          : "memory");
    for (int done = 0; !__all_sync(~0U, done);) {
      asm volatile(
          "{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.b32 %0, 1, 0, "
          "p;}"
          : "=r"(done)
          : "r"(own_ + 8 * colour), "r"(parity)
          : "memory");
    }
#endif
  }

 private:
  unsigned own_;
  std::array<unsigned, 2> beside_{};
};

// Shared memory holds a slab as [component][lane of a thread][row][thread], so that the threads of
// a warp load side by side.
template <class Stencil, class Real, int Width>
struct SharedWarp : ThreadWarp<Stencil, Real, Width> {
  static constexpr unsigned group_bytes = sizeof(Group<Real>);
  using Pieces = std::array<uint4, group_bytes / 16>;

  const SlabHalos& halos;
  int first_row;  // of the lattice, at the start of shared memory
  int colour = 0;

  __device__ __forceinline__ unsigned address(int lane, int which, int component, int group) const {
    const int plane =
        this->rows.held_rows * (Width == 1 ? this->rows.layout.groups : this->rows.row_threads);
    const unsigned column =
        halos.field() + (component * Width * plane + this->place_of(group)) * group_bytes;
    // One instruction picks the number from its pair, scales it and adds it.
    return __dp2a_lo(this->pair(which), group_bytes << (which % 2 * 8), column) +
           lane * plane * group_bytes;
  }
  __device__ __forceinline__ Group<Real> load(int lane, int which, int component, int group) const {
    return *static_cast<const Group<Real>*>(
        __cvta_shared_to_generic(address(lane, which, component, group)));
  }
  __device__ __forceinline__ void store(int lane, int component, int group,
                                        const Group<Real>& values) const {
    *static_cast<Group<Real>*>(
        __cvta_shared_to_generic(address(lane, RowEntry::own, component, group))) = values;
    if (this->pair(RowEntry::copy_below) == ~0U) return;
    const auto pieces = std::bit_cast<Pieces>(values);
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      if (this->number(RowEntry::copy_below + side) == RowEntry::none) continue;
#pragma unroll
      for (unsigned piece = 0; piece < pieces.size(); ++piece)
        halos.send(side, address(lane, RowEntry::copy_below + side, component, group) + 16 * piece,
                   pieces[piece], colour);
    }
  }
  __device__ __forceinline__ int lattice_row(int) const {
    return first_row + this->number(RowEntry::own) * Width / this->rows.layout.groups;
  }
};

}  // namespace phisweep::gpu
