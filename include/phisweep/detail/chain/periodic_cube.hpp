#pragma once

#include "phisweep/detail/chain/regions.hpp"

namespace phisweep {

// A faster WholeLattice for a scalar field in float32 on 8^3 or 32^3. There the order of the sites
// follows a formula, so it needs no list of slots, and a thread's cells share most of their index
// arithmetic.
template <int Side, bool Wide>
struct PeriodicCube {
  using Stencil = FixedStencil<3, Wide>;
  using Index = int;
  static constexpr int side = Side;
  static constexpr int side_bits = std::countr_zero(unsigned{Side});
  static constexpr int colours = Wide ? 8 : 2;
  static constexpr int cells_in_plane = side * side / colours;

  // A thread's cells are whole planes apart, by a multiple of 1024 cells, so that they have the
  // same pattern of colours. `raised` is a constant once the lanes are unrolled.
  struct Cell {
    int first, raised;
  };

  const SiteCouplings<float>& couplings;
  float* values;
  static constexpr int component = 0;

  static constexpr int cells() { return side * side * side / rounds(); }
  static constexpr int rounds() { return 8; }
  static constexpr bool ends_colour(int round) { return (round + 1) % (rounds() / colours) == 0; }
  static constexpr Cell cell(int number) { return {number, 0}; }
  static constexpr Cell beyond(Cell first, int further) {
    return {first.first, further / cells_in_plane};
  }

  struct Step {
    Coordinates x{};
    constexpr Step operator+(const Step& other) const {
      return {{x[0] + other.x[0], x[1] + other.x[1], x[2] + other.x[2]}};
    }
  };
  struct Neighbours {
    const float* values;
    Coordinates x;  // of the thread's first cell
    int raised;

    [[nodiscard]] constexpr int bytes(const Step& step) const {
      const auto wrapped = [&](int axis, int more) {
        const int shift = 2 + side_bits * axis;
        return ((x[axis] << shift) + more * (1 << shift)) & ((side - 1) << shift);
      };
      // A thread with several cells has its first in the lowest eight planes, so most need no
      // wrapping.
      const int up = raised + step.x[2];
      const int plane = Wide && raised > 0 && up + 7 < side ? wrapped(2, 0) + up * 4 * side * side
                                                            : wrapped(2, up);
      return wrapped(0, step.x[0]) + wrapped(1, step.x[1]) + plane;
    }
    PHISWEEP_INLINE float operator[](const Step& step) const {
      return *reinterpret_cast<const float*>(reinterpret_cast<const char*>(values) + bytes(step));
    }
  };

  template <int Lanes>
  PHISWEEP_INLINE Place<Index> open(Cell cell, int round, Sites<float, Lanes>& sites,
                                    int lane) const {
    constexpr int rounds_in_colour = rounds() / colours;
    const int run = ((round & (rounds_in_colour - 1)) * cells() + cell.first) * colours;
    Coordinates x{run & (side - 1), run >> side_bits & (side - 1), run >> 2 * side_bits};
    x[0] += (round / rounds_in_colour - (Wide ? colour_sum(x) : x[1] + x[2])) & (colours - 1);
    const Neighbours around{values, x, cell.raised};
    sites.phi[lane] = around[{}];
    sites.a[lane] = couplings.a;
    sites.b[lane] =
        local_field(Stencil{}, couplings, component, around, [](int axis, int distance) {
          Step step;
          step.x[axis] = distance;
          return step;
        });
    return {x[0] + side * x[1] + side * side * (x[2] + cell.raised), true};
  }
};

}  // namespace phisweep
