// The geometry of a tile: its largest shape, its cells and colours, and its copy with a halo.
#pragma once

#include <algorithm>

#include "phisweep/detail/model/lattice.hpp"

namespace phisweep {

// A box of the lattice. Axes that the lattice lacks have an extent of 1.
struct alignas(16) Tile {
  Coordinates origin;
  Coordinates extent;
  int number = 0;  // its place in the whole lattice's sweep order

  [[nodiscard]] constexpr int volume() const {
    return extent[0] * extent[1] * extent[2] * extent[3];
  }
};

inline Coordinates largest_extent_of(const std::vector<Tile>& tiles) {
  Coordinates largest{};
  for (const Tile& tile : tiles) {
    for (int axis = 0; axis < max_dimensions; ++axis) {
      largest[axis] = std::max(largest[axis], tile.extent[axis]);
    }
  }
  return largest;
}

// Tile number t owns the random streams from t * max_cells on.
inline constexpr int max_cells = 4096;

// Fields are copied in pieces of this size where the lattice allows.
inline constexpr int chunk_bytes = 16;

// Chosen by measurement on an H100. They fix the order of updates, so every device must use them.
constexpr Coordinates largest_tile(AnyStencil stencil, int value_bytes) {
  const bool single = value_bytes == 4;
  switch (stencil.dimensions) {
    case 1:
      return {single ? 8192 : 4096, 1, 1, 1};
    case 2:
      return {single ? 128 : 64, 64, 1, 1};
    case 3:
      if (stencil.long_tiles) return {64, 16, 8, 1};
      return {single ? 32 : 16, 16, 16, 1};
    default:
      if (single) return {stencil.wide ? 16 : 32, 8, 8, 4};
      return {16, 8, 4, 4};
  }
}

// Memory is read 64 bytes at a time, so the halo along x costs the most, and longer rows save
// traffic. They pay only where they fill the lattice exactly.
constexpr bool has_long_tiles(const Lattice& lattice, Precision precision) {
  return lattice.dimensions == 3 && precision == Precision::float32 && lattice.side[0] % 128 == 0 &&
         lattice.side[1] % 32 == 0 && lattice.side[2] % 16 == 0;
}

// Whether every tile has the largest shape.
constexpr bool tiles_are_full(const Lattice& lattice, AnyStencil stencil, int value_bytes) {
  const Coordinates largest = largest_tile(stencil, value_bytes);
  for (int axis = 0; axis < lattice.dimensions; ++axis) {
    if (lattice.side[axis] % (2 * largest[axis]) != 0) return false;
  }
  return true;
}

// Calls work(FixedStencil<...>{}), with the shape of the tiles.
template <class Real, class Work>
decltype(auto) with_tiling(AnyStencil stencil, Work&& work) {
  if constexpr (sizeof(Real) == 4) {
    if (stencil.long_tiles) {
      return stencil.wide ? work(FixedStencil<3, true, true>{})
                          : work(FixedStencil<3, false, true>{});
    }
  }
  return with_stencil(stencil, work);
}

// A site's colour is (x + 3y + 2z + 4w) mod colours, and no two neighbours share one. The odd
// weight of y spreads eight rows over all banks of shared memory, at an even pitch.
constexpr int colours_of(AnyStencil stencil) {
  return stencil.dimensions == 4 && stencil.wide ? 16 : 8;
}
constexpr int colour_sum(const Coordinates& x) { return x[0] + 3 * x[1] + 2 * x[2] + 4 * x[3]; }

// Numbers the cells of a tile. A cell is a run along x with one site of each colour, and has one
// random stream. Cells come in bands 128 bytes wide, so that a warp covers several rows.
class TileCells {
 public:
  PHISWEEP_INLINE TileCells(AnyStencil stencil, int value_bytes, const Coordinates& extent)
      : dimensions_(stencil.dimensions), length_(colours_of(stencil)), radix_(extent) {
    const int in_row = ceil_div(extent[0], length_);
    radix_[0] = std::min(in_row, 128 / (length_ * value_bytes));
    count_ = ceil_div(in_row, radix_[0]);
    PHISWEEP_UNROLL
    for (int axis = 0; axis < max_dimensions; ++axis) {
      count_ *= radix_[axis];
      reciprocal_[axis] = (1U << 20) / radix_[axis] + 1;
    }
  }

  [[nodiscard]] PHISWEEP_INLINE int count() const { return count_; }
  // How many cells of a row are numbered consecutively.
  [[nodiscard]] PHISWEEP_INLINE int in_band() const { return radix_[0]; }

  // Within the tile. The last band may stick out along x.
  [[nodiscard]] PHISWEEP_INLINE Coordinates first_site(int cell) const {
    Coordinates x{};
    PHISWEEP_UNROLL
    for (int axis = 0; axis < max_dimensions; ++axis) {
      if (axis >= dimensions_) break;
      // cell / radix, exact for cell < max_cells and radix <= 256.
      const int rest = static_cast<int>(cell * reciprocal_[axis] >> 20);
      x[axis] = cell - rest * radix_[axis];
      cell = rest;
    }
    x[0] = (x[0] + cell * radix_[0]) * length_;
    return x;
  }

 private:
  int dimensions_, length_, count_;
  Coordinates radix_;
  std::array<uint32_t, max_dimensions> reciprocal_;
};

// Where a tile and its halo lie in a buffer. The strides are those of the largest tile, so the
// offset of every neighbour is a constant.
template <class Stencil, class Real>
struct HaloLayout {
  static constexpr int chunk = chunk_bytes / sizeof(Real);

  static constexpr int extent(int axis) { return largest_tile(Stencil::any(), sizeof(Real))[axis]; }
  static constexpr int margin(int axis) {
    if (axis == 0) return chunk;
    return axis < Stencil::dimensions ? Stencil::any().reach() : 0;
  }
  static constexpr int stride(int axis) {
    int product = 1;
    for (int below = 0; below < axis; ++below) product *= extent(below) + 2 * margin(below);
    return product;
  }
  static constexpr int index(const Coordinates& x) {
    return x[0] + margin(0) + (x[1] + margin(1)) * stride(1) + (x[2] + margin(2)) * stride(2) +
           (x[3] + margin(3)) * stride(3);
  }

  static constexpr int size = stride(max_dimensions);
  static constexpr int sites = extent(0) * extent(1) * extent(2) * extent(3);
  static constexpr int colours = colours_of(Stencil::any());
  static constexpr int cells = sites / colours;
};

// How far outside [0, extent) a coordinate lies. Only sites whose depths add up to the stencil's
// reach or less may be read: the others can belong to a tile that is being updated.
constexpr int halo_depth(int x, int extent) { return x < 0 ? -x : std::max(0, x - extent + 1); }

}  // namespace phisweep
