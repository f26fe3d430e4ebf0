// A tile laid out so that the sites of one colour in consecutive rows are consecutive in memory.
// Their neighbours are then consecutive too, and can be summed in vector lanes.
#pragma once

#include "cpu/sweep.hpp"
#include "phisweep/detail/chain/regions.hpp"

// The iterations of the next loop do not depend on each other, and are best left to the vectoriser.
#ifdef __clang__
#define PHISWEEP_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define PHISWEEP_INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

namespace phisweep::cpu {

// condition ? one : other, in a form that the compiler cannot turn into a branch around a load.
template <class Real>
Real blend(bool condition, Real one, Real other) {
  using Bits = std::conditional_t<sizeof(Real) == 4, int32_t, int64_t>;
  const Bits mask = -static_cast<Bits>(condition);
  return std::bit_cast<Real>((std::bit_cast<Bits>(one) & mask) |
                             (std::bit_cast<Bits>(other) & ~mask));
}

template <class Stencil, class Real>
class ColumnTile {
 public:
  using Layout = HaloLayout<Stencil, Real>;
  static constexpr int colours = Layout::colours;
  // Values lie as [colour][cell along x, with one of halo at each end][row, with the halo's].
  static constexpr int rows = Layout::size / Layout::stride(1);
  static constexpr int plane = (Layout::extent(0) / colours + 2) * rows;
  static constexpr int size = colours * plane;
  // The rows that one vector covers.
  static constexpr int run = std::min(16, Layout::extent(1));

  // Lanes are then cells of one column at equal spacing in their numbering, as streams need.
  static bool suits(const Tile& tile) {
    const int tile_rows = tile.volume() / tile.extent[0];
    return tile.extent[1] % run == 0 && tile_rows % lanes == 0;
  }

  // Cells `first`, `first` + `spacing`, ...
  struct Group {
    int first, spacing;
    std::array<Coordinates, lanes / run> starts;  // the first site of each run's first cell
  };

  ColumnTile(const SiteCouplings<Real>& couplings, const Tile& tile, int component)
      : couplings_(couplings), width_(tile.extent[0]), component_(component) {
    const TileCells numbering(Stencil::any(), sizeof(Real), tile.extent);
    const int spacing = numbering.in_band();
    for (int block = 0; block < numbering.count(); block += spacing * lanes) {
      for (int first = block; first < block + spacing; ++first) {
        Group group{first, spacing, {}};
        for (int part = 0; part < lanes / run; ++part) {
          group.starts[part] = numbering.first_site(first + part * run * spacing);
        }
        if (group.starts[0][0] < width_) groups_.push_back(group);
      }
    }
  }

  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }

  // For x from -colours on.
  static constexpr int place_at(const Coordinates& row, int x) {
    return ((x + colour_sum(row)) & (colours - 1)) * plane + (x + colours) / colours * rows +
           row_of(row);
  }

  // Calls visit(x, place) for the first `width` sites of a row.
  template <class Visit>
  static void along_row(const Coordinates& row, int width, const Visit& visit) {
    if (width < Layout::extent(0)) {
      for (int x = 0; x < width; ++x) visit(x, place_at(row, x));
      return;
    }
    PHISWEEP_UNROLL
    for (int along = 0; along < colours; ++along) {
      const int place = place_at(row, along);
      constexpr int cells = Layout::extent(0) / colours;
      PHISWEEP_UNROLL
      for (int cell = 0; cell < cells; ++cell) {
        visit(cell * colours + along, place + cell * rows);
      }
    }
  }

  // `quadratics` is laid out as `values`, or null for a field of one component.
  template <class Update>
  int update(const Group& group, int colour, Real* values, const Real* quadratics,
             const Update& update) const {
    Sites<Real, lanes> sites;
    const SiteCouplings<Real> couplings = couplings_;
    for (int part = 0; part < lanes / run; ++part) {
      const Coordinates& start = group.starts[part];
      const int first = place_of(start);
      const int first_colour = colour_sum(start);
      const int length = width_ - start[0];
      const int component = component_;
      PHISWEEP_INDEPENDENT
      for (int row = 0; row < run; ++row) {
        const Neighbours around{
            values + first + row, colour,
            (colour - first_colour - colour_sum({0, row, 0, 0})) & (colours - 1)};
        sites.phi[part * run + row] = blend(around.along < length, around[Offset{}], no_site<Real>);
        sites.b[part * run + row] = local_field(Stencil{}, couplings, component, around, hop);
      }
      if (quadratics == nullptr) {
        std::fill_n(&sites.a[part * run], run, couplings.a);
      } else {
        std::copy_n(quadratics + colour * plane + first, run, &sites.a[part * run]);
      }
    }
    const int accepted = update(sites);
    for (int part = 0; part < lanes / run; ++part) {
      Real* own = values + colour * plane + place_of(group.starts[part]);
      PHISWEEP_INDEPENDENT
      for (int row = 0; row < run; ++row) {
        const Real next = sites.phi[part * run + row];
        own[row] = blend(std::isnan(next), own[row], next);  // Past the tile's end is its halo.
      }
    }
    return accepted;
  }

 private:
  static constexpr int row_of(const Coordinates& x) {
    return Layout::index({0, x[1], x[2], x[3]}) / Layout::stride(1);
  }
  static constexpr int place_of(const Coordinates& start) {
    return (start[0] / colours + 1) * rows + row_of(start);
  }

  struct Offset {
    int x = 0, row = 0, colour = 0;
    constexpr Offset operator+(const Offset& other) const {
      return {x + other.x, row + other.row, colour + other.colour};
    }
  };
  static constexpr auto hop = [](int axis, int distance) {
    Coordinates step{};
    step[axis] = distance;
    return Offset{step[0], row_of(step) - row_of({}), colour_sum(step)};
  };

  struct Neighbours {
    const Real* cell;
    int colour, along;

    Real operator[](const Offset& offset) const {
      const Real* same = cell + ((colour + offset.colour) & (colours - 1)) * plane + offset.row;
      if (offset.x == 0) return *same;
      return blend(static_cast<unsigned>(along + offset.x) < colours, *same,
                   same[offset.x > 0 ? rows : -rows]);
    }
  };

  const SiteCouplings<Real>& couplings_;
  int width_, component_;
  std::vector<Group> groups_;
};

}  // namespace phisweep::cpu
