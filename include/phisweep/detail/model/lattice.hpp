#pragma once

#include <algorithm>
#include <vector>

#include "phisweep/detail/base/portable.hpp"

namespace phisweep {

inline constexpr int max_dimensions = 4;
inline constexpr int max_components = 16;
inline constexpr int max_side = 1 << 30;
inline constexpr int64_t max_volume = int64_t{1} << 40;
inline constexpr std::array<char, max_dimensions> axis_names{'x', 'y', 'z', 'w'};

using Coordinates = std::array<int, max_dimensions>;

enum class Precision { float32, float64 };

constexpr int bytes_of(Precision precision) { return precision == Precision::float32 ? 4 : 8; }

// Calls work(float{}) or work(double{}).
template <class Work>
decltype(auto) with_real(Precision precision, Work&& work) {
  return precision == Precision::float32 ? work(float{}) : work(double{});
}

// The ghost beyond an end of an axis is the site at the other end, minus that site, the site next
// to it, or a fixed value. The last two are walls.
enum class Boundary { periodic, antiperiodic, neumann, dirichlet };

// Memory always wraps around. A boundary only changes the weights of the links that cross it.
struct AxisEnds {
  Boundary boundary = Boundary::periodic;
  int first = 0, last = 0;  // the coordinates of the outermost sites, unless it is periodic

  [[nodiscard]] constexpr bool is_periodic() const { return boundary == Boundary::periodic; }
  [[nodiscard]] constexpr bool has_walls() const { return boundary >= Boundary::neumann; }
  // The factor of a site at the other end.
  [[nodiscard]] constexpr int seam() const { return is_periodic() ? 1 : (has_walls() ? 0 : -1); }
  // The factor of the site that lies `distance` from x, which is at most one period.
  [[nodiscard]] constexpr int factor(int x, int distance) const {
    return (x < first || x > last) != (x + distance < first || x + distance > last) ? seam() : 1;
  }
  // 1 if x is next to a wall, or to a Neumann wall, and else 0.
  [[nodiscard]] constexpr int walls_at(int x) const {
    return static_cast<int>(has_walls() && (x == first || x == last));
  }
  [[nodiscard]] constexpr int mirrors_at(int x) const {
    return boundary == Boundary::neumann ? walls_at(x) : 0;
  }
  [[nodiscard]] constexpr bool is_within(int reach, int x) const {
    return !is_periodic() && (x - first < reach || last - x < reach);
  }

  bool operator==(const AxisEnds&) const = default;
};

// A lattice, and how a field lies in memory: x runs fastest, the component slowest. Axes beyond
// `dimensions` have a side of 1.
struct Lattice {
  int dimensions = 0;
  int components = 1;
  Coordinates side{1, 1, 1, 1};
  std::array<int64_t, max_dimensions> stride{};
  int64_t volume = 1;
  std::array<AxisEnds, max_dimensions> ends{};

  Lattice() = default;
  Lattice(const std::vector<int>& sides, int field_components)
      : dimensions(static_cast<int>(sides.size())), components(field_components) {
    for (int axis = 0; axis < max_dimensions; ++axis) {
      if (axis < dimensions) side[axis] = sides[axis];
      stride[axis] = volume;
      volume *= side[axis];
    }
  }

  void set_boundary(int axis, Boundary boundary) {
    ends[axis] = {boundary, 0, boundary == Boundary::periodic ? 0 : side[axis] - 1};
  }
  [[nodiscard]] constexpr bool is_periodic() const {
    return ends[0].is_periodic() && ends[1].is_periodic() && ends[2].is_periodic() &&
           ends[3].is_periodic();
  }
  [[nodiscard]] constexpr bool has(Boundary boundary) const {
    return ends[0].boundary == boundary || ends[1].boundary == boundary ||
           ends[2].boundary == boundary || ends[3].boundary == boundary;
  }
  [[nodiscard]] constexpr bool is_near_boundary(const Coordinates& x, int reach) const {
    return ends[0].is_within(reach, x[0]) || ends[1].is_within(reach, x[1]) ||
           ends[2].is_within(reach, x[2]) || ends[3].is_within(reach, x[3]);
  }

  [[nodiscard]] std::vector<int> sides() const { return {side.begin(), side.begin() + dimensions}; }
  [[nodiscard]] int longest_side() const { return *std::max_element(side.begin(), side.end()); }
  [[nodiscard]] PHISWEEP_INLINE int64_t values() const { return volume * components; }

  // For a coordinate at most one period outside the lattice.
  [[nodiscard]] PHISWEEP_INLINE int wrap(int axis, int x) const {
    return x < 0 ? x + side[axis] : (x >= side[axis] ? x - side[axis] : x);
  }

  [[nodiscard]] PHISWEEP_INLINE int64_t index(const Coordinates& x) const {
    return x[0] + x[1] * stride[1] + x[2] * stride[2] + x[3] * stride[3];
  }

  [[nodiscard]] PHISWEEP_INLINE Coordinates coordinates(int64_t index) const {
    Coordinates x{};
    PHISWEEP_UNROLL
    for (int axis = 0; axis < max_dimensions; ++axis) {
      if (axis >= dimensions) break;
      // Division is several times faster in 32 bits.
      const int64_t rest = index >> 32 == 0
                               ? static_cast<uint32_t>(index) / static_cast<uint32_t>(side[axis])
                               : index / side[axis];
      x[axis] = static_cast<int>(index - rest * side[axis]);
      index = rest;
    }
    return x;
  }

  // The change of index on going `distance` along an axis from coordinate x.
  [[nodiscard]] PHISWEEP_INLINE int64_t hop(int axis, int x, int distance) const {
    return (wrap(axis, x + distance) - x) * stride[axis];
  }

  struct Hops {
    const Lattice& lattice;
    Coordinates from;
    PHISWEEP_INLINE int64_t operator()(int axis, int distance) const {
      return lattice.hop(axis, from[axis], distance);
    }
  };
  [[nodiscard]] PHISWEEP_INLINE Hops hops_from(const Coordinates& x) const { return {*this, x}; }

  bool operator==(const Lattice&) const = default;
};

// The shape of an array that ends in the lattice's axes, x last.
inline std::vector<int64_t> site_shape(const Lattice& lattice, std::vector<int64_t> leading = {}) {
  for (int axis = lattice.dimensions - 1; axis >= 0; --axis) leading.push_back(lattice.side[axis]);
  return leading;
}

// Which sites a site's energy involves. `wide` adds the diagonal and two-step neighbours that the
// lambda term brings.
struct AnyStencil {
  int dimensions;
  bool wide;
  bool long_tiles = false;  // see has_long_tiles()

  [[nodiscard]] constexpr int reach() const { return wide ? 2 : 1; }
  bool operator==(const AnyStencil&) const = default;
};

// The same, known to the compiler.
template <int Dimensions, bool Wide, bool LongTiles = false>
struct FixedStencil {
  static constexpr int dimensions = Dimensions;
  static constexpr bool wide = Wide;

  static constexpr AnyStencil any() { return {Dimensions, Wide, LongTiles}; }
};

// Calls work(FixedStencil<...>{}), for work that involves no tiles.
template <int Dimensions = 1, class Work>
decltype(auto) with_stencil(AnyStencil stencil, Work&& work) {
  if constexpr (Dimensions < max_dimensions) {
    if (stencil.dimensions > Dimensions) return with_stencil<Dimensions + 1>(stencil, work);
  }
  return stencil.wide ? work(FixedStencil<Dimensions, true>{})
                      : work(FixedStencil<Dimensions, false>{});
}

// Calls work(std::integral_constant<int, dimensions>{}).
template <class Work>
void with_dimensions(const Lattice& lattice, Work&& work) {
  with_stencil({lattice.dimensions, false}, [&]<class Stencil>(Stencil) {
    work(std::integral_constant<int, Stencil::dimensions>{});
  });
}

}  // namespace phisweep
