// The order in which sites are updated, and which random stream each one uses. It follows from the
// point alone, never from the machine, so every back end and kernel runs the same chain.
#pragma once

#include <vector>

#include "phisweep/detail/chain/tile.hpp"

namespace phisweep {

// The newest version of the chain, which new runs use. A version fixes all bits of a run for ever.
inline constexpr int chain_version = 2;

// A lattice whose field is no larger is one periodic tile.
inline constexpr int64_t whole_lattice_bytes = 128 << 10;

// One site in the sweep of a lattice that is a single tile: its index, and which of its hops cross
// the boundary. An empty slot names another site of its colour, whose neighbours are safe to read.
struct Slot {
  uint32_t bits;

  static constexpr uint32_t empty = 0x8000;
  static constexpr int hop_number(int axis, int distance) {
    return 4 * axis + (distance > 0 ? distance + 1 : distance + 2);
  }
  static constexpr uint32_t crossing(int axis, int distance) {
    return 0x10000U << hop_number(axis, distance);
  }
  [[nodiscard]] constexpr bool holds_site() const { return (bits & empty) == 0; }
  [[nodiscard]] constexpr int site() const { return static_cast<int>(bits & 0x7FFF); }
};

// A sweep of a whole lattice goes through rounds, in each of which a cell updates at most one site.
// A colour is one or more rounds whose sites are not neighbours.
struct Rounds {
  struct Hop {
    int bytes, more_if_crossing;
  };

  int cells = 0;
  int count = 0;
  uint64_t colour_ends = 0;  // bit r: round r is the last of its colour
  std::array<Hop, 4 * max_dimensions> hops{};
  const Slot* slots = nullptr;

  // Any cell below max_cells may be asked for.
  [[nodiscard]] constexpr Slot slot(int round, int cell) const {
    return slots[static_cast<unsigned>(round * max_cells + cell)];
  }
};

// How one axis is cut into tiles. No tile meets itself across the boundary, so unless the lattice
// is whole there are at least two.
class AxisCut {
 public:
  AxisCut(const Lattice& lattice, AnyStencil stencil, Precision precision, int axis);

  [[nodiscard]] int pieces() const { return pieces_; }
  [[nodiscard]] int boundary(int piece) const {
    return static_cast<int>(int64_t{side_ / grain_} * piece / pieces_) * grain_;
  }

 private:
  int side_;
  int pieces_ = 1;
  int grain_ = 1;
};

class SweepOrder {
 public:
  SweepOrder(const Lattice& lattice, AnyStencil stencil, Precision precision);

  static bool is_whole(const Lattice& lattice, Precision precision) {
    return lattice.values() * bytes_of(precision) <= whole_lattice_bytes;
  }
  // Known without listing the tiles, which may be too many for the memory.
  static int64_t tile_count(const Lattice& lattice, AnyStencil stencil, Precision precision);
  [[nodiscard]] bool whole() const { return !slots_.empty(); }

  // Sorted by phase. No site of a tile is a neighbour of a site in another tile of its phase.
  [[nodiscard]] const std::vector<Tile>& tiles() const { return tiles_; }
  [[nodiscard]] int phases() const { return static_cast<int>(phase_start_.size()) - 1; }
  [[nodiscard]] int first_tile(int phase) const { return phase_start_[phase]; }
  [[nodiscard]] int tiles_in(int phase) const { return first_tile(phase + 1) - first_tile(phase); }

  // The largest extent of any tile along each axis.
  [[nodiscard]] const Coordinates& largest_extent() const { return largest_extent_; }

  // Only for a lattice that is a single tile.
  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }
  [[nodiscard]] Rounds rounds() const {
    Rounds rounds = rounds_;
    rounds.slots = slots_.data();
    return rounds;
  }

 private:
  void cut_into_tiles(const Lattice& lattice, AnyStencil stencil, Precision precision);
  void deal_into_rounds(const Lattice& lattice, AnyStencil stencil, Precision precision);

  std::vector<Tile> tiles_;
  std::vector<int> phase_start_;
  Coordinates largest_extent_{};
  std::vector<Slot> slots_;
  Rounds rounds_;
};

}  // namespace phisweep
