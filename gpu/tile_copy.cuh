// Moves a tile between the field and shared memory. A thread keeps its place in the x-y sheet and
// goes through the sheets, so that most of the index arithmetic is done once.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "phisweep/detail/chain/tile.hpp"

namespace phisweep::gpu {

// `Width` values at a time: a chunk where the tile is aligned, else one.
template <class Stencil, class Real, int Width, class Team>
struct TileCopy {
  using Layout = HaloLayout<Stencil, Real>;
  struct alignas(Width * sizeof(Real)) Piece {
    Real values[Width];
  };
  static constexpr int reach = Stencil::any().reach();

  // Starts the copy of the tile and of as much halo as the stencil reaches.
  __device__ __forceinline__ static void load(const Lattice& lattice, const Tile& tile,
                                              const Real* field, Real* buffer) {
    constexpr int before = Width > 1 ? Width : reach;
    constexpr int in_row = (Layout::extent(0) + 2 * before) / Width;
    const int places = in_row * (tile.extent[1] + 2 * Layout::margin(1));
    for (int place = Team::rank(); place < places; place += Team::size()) {
      const int x = place % in_row * Width - before;
      const int y = place / in_row - Layout::margin(1);
      const int depth =
          halo_depth(x < 0 ? x + Width - 1 : x, tile.extent[0]) + halo_depth(y, tile.extent[1]);
      if (depth > reach) continue;
      const Real* from = field + lattice.wrap(0, tile.origin[0] + x) +
                         lattice.wrap(1, tile.origin[1] + y) * lattice.stride[1];
      load_along<Stencil::dimensions - 1>(lattice, tile, from, buffer + Layout::index({x, y, 0, 0}),
                                          reach - depth);
    }
    __pipeline_commit();
  }

  __device__ __forceinline__ static void store(const Lattice& lattice, const Tile& tile,
                                               Real* field, const Real* buffer) {
    constexpr int in_row = Layout::extent(0) / Width;
    // A sheet can have fewer places than the block has threads, so two are taken at a time.
    constexpr int sheets = Stencil::dimensions > 2 ? 2 : 1;
    constexpr int in_sheet = in_row * Layout::extent(1);
    for (int place = Team::rank(); place < sheets * in_sheet; place += Team::size()) {
      const Coordinates first{place % in_row * Width, place % in_sheet / in_row, place / in_sheet};
      if (first[0] >= tile.extent[0] || first[1] >= tile.extent[1]) continue;
      for (int w = 0; w < (Stencil::dimensions > 3 ? tile.extent[3] : 1); ++w) {
        Real* to =
            field + lattice.index(tile.origin) + lattice.index({first[0], first[1], first[2], w});
        const Real* from = buffer + Layout::index({first[0], first[1], first[2], w});
#pragma unroll
        for (int z = 0; z < Layout::extent(2); z += sheets) {
          if (first[2] + z >= tile.extent[2]) break;
          *reinterpret_cast<Piece*>(to) = *reinterpret_cast<const Piece*>(from);
          to += sheets * lattice.stride[2];
          from += sheets * Layout::stride(2);
        }
      }
    }
  }

 private:
  template <int Axis>
  __device__ __forceinline__ static void load_along(const Lattice& lattice, const Tile& tile,
                                                    const Real* from, Real* to, int reach_left) {
    if constexpr (Axis < 2) {
      __pipeline_memcpy_async(to, from, sizeof(Piece));
    } else {
      const Real* inside = from + tile.origin[Axis] * lattice.stride[Axis];
#pragma unroll(Axis == 2 ? Layout::extent(2) : 1)
      for (int x = 0; x < Layout::extent(Axis); ++x) {
        if (x >= tile.extent[Axis]) break;
        load_along<Axis - 1>(lattice, tile, inside, to + x * Layout::stride(Axis), reach_left);
        inside += lattice.stride[Axis];
      }
#pragma unroll(Axis == 2 ? 2 * reach : 1)
      for (int layer = 0; layer < 2 * reach; ++layer) {
        const int depth = 1 + layer / 2;
        if (depth > reach_left) break;
        const int x = layer % 2 == 0 ? -depth : tile.extent[Axis] - 1 + depth;
        load_along<Axis - 1>(
            lattice, tile, from + lattice.wrap(Axis, tile.origin[Axis] + x) * lattice.stride[Axis],
            to + x * Layout::stride(Axis), reach_left - depth);
      }
    }
  }
};

}  // namespace phisweep::gpu
