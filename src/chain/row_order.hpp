// The sweep order of chain version 2 for all but the largest lattices. docs/sampler.md describes
// it.
//
// A row is a line of sites along x. Rows are coloured so that no two of one colour hold neighbours,
// and a row is cut into groups of four sites, or three where its length requires. Each group has a
// lane, and the lanes of a row update their first sites together, then their second, and so on.
#pragma once

#include "phisweep/backend.hpp"

namespace phisweep {

inline constexpr int row_warp_lanes = 32;

// A GPU may hold a field up to this size in shared memory, and then measures copies of it.
inline constexpr int64_t max_on_chip_bytes = 3 << 20;

// What the code that sweeps a shape by rows must be able to do.
struct RowModel {
  // It has one component, no tables, no weight, and no term of potential.hpp but the sextic one.
  bool uniform;
  bool extended;
  bool bounded;  // it has a boundary, or a stiffness for each axis

  explicit RowModel(const Shape& shape);
};

// How the rows of a lattice are divided into groups and given to lanes.
struct RowLayout {
  int rows, length;
  int groups, short_groups;  // the short ones come first
  int lanes;                 // of one row
  // A row whose groups would fill a warp badly is swept in several stretches, one after another.
  // Its first and last lane then only read the groups on either side of the stretch.
  int stretches = 1;
  int margin;  // 1 in that case, else 0

  // `lattice` is the shape's own, or a padded subdomain of it.
  RowLayout(const Shape& shape, const Lattice& lattice);

  [[nodiscard]] constexpr int first_site(int group) const {
    return 4 * group - std::min(group, short_groups);
  }
  [[nodiscard]] constexpr int sites_in(int group) const { return group < short_groups ? 3 : 4; }

  struct LaneGroup {
    int group;
    bool updated;
  };
  [[nodiscard]] constexpr LaneGroup group_of(int lane, int stretch) const {
    const int group = stretch * (lanes - 2) + lane - margin;
    const bool inner = lane >= margin && lane < lanes - margin;
    return {group < 0 ? groups - 1 : (group < groups ? group : 0), inner && group < groups};
  }
};

// What a sweep needs to know of a row, as 16-bit numbers. Rows are numbered as they lie in memory.
struct RowEntry {
  enum Field {
    own,
    position,    // in the sweep order, which selects its random numbers
    copy_below,  // where the slabs on either side hold it in their halos, or `none`
    copy_above,
    neighbours  // the nearest rows come first, then those two steps away, then the diagonal ones
  };
  static constexpr uint16_t none = UINT16_MAX;

  static constexpr int nearest(AnyStencil stencil) { return 2 * (stencil.dimensions - 1); }
  static constexpr int far(AnyStencil stencil) { return stencil.wide ? nearest(stencil) : 0; }
  static constexpr int diagonal(AnyStencil stencil) {
    return far(stencil) * (stencil.dimensions - 2);
  }
  // Padded to whole loads of 16 bytes.
  static constexpr int size(AnyStencil stencil) {
    return ceil_div(neighbours + nearest(stencil) + far(stencil) + diagonal(stencil), 8) * 8;
  }
};

// From a row to those that hold its sites' neighbours, in the order of a RowEntry. Axis 0 is y.
std::vector<Coordinates> neighbour_offsets(AnyStencil stencil);

// Rows are of one kind if they lie alike towards the boundaries. Kind 0 feels none.
class RowKinds {
 public:
  RowKinds(const Lattice& lattice, AnyStencil stencil)
      : lattice_(lattice), reach_(stencil.reach()) {}

  [[nodiscard]] int count() const;
  [[nodiscard]] int kind_at(const Coordinates& x) const;
  // A site of that kind, in the middle of its row, if the lattice has one.
  [[nodiscard]] Coordinates example(int kind) const;

 private:
  // A coordinate lies inside, in one of the first two layers, or in one of the last two.
  static constexpr int places = 5;

  Lattice lattice_;
  int reach_;
};

// The rows of a lattice that is cut into slabs along its last axis, each with a halo unless it is
// the only one. The number of slabs changes no result.
struct RowTable {
  struct Slab {
    int first_row, rows;  // of the lattice
  };

  std::vector<Slab> slabs;
  int halo_rows = 0;               // on each side of a slab
  std::vector<uint16_t> entries;   // by slab, then by colour
  std::vector<uint8_t> kinds;      // of each entry's row
  std::vector<int> colour_starts;  // the first entry of each slab's each colour, and the end
};

class RowOrder {
 public:
  // Whether chains of this shape are swept by rows. The others are swept by tiles.
  static bool applies_to(const Shape& shape);

  explicit RowOrder(const Shape& shape);
  // The rows of a subdomain, which must be whole along x, as they lie in its padded lattice.
  RowOrder(const Shape& shape, const SubdomainLayout& subdomain);

  [[nodiscard]] int colours() const { return static_cast<int>(rows_by_colour_.size()); }
  [[nodiscard]] std::vector<Tile> rows_as_tiles(int colour) const;
  [[nodiscard]] int most_slabs() const;
  [[nodiscard]] RowTable table(int slabs) const;

  const RowLayout layout;

 private:
  struct Row {
    int number, position;  // as `own` and `position` of a RowEntry
    int kind;
  };

  AnyStencil stencil_;
  Lattice rows_;  // the axes but x
  std::vector<std::vector<Row>> rows_by_colour_;
};

}  // namespace phisweep
