// The order in which chain version 2 adds the terms of a sum over sites.
#pragma once

#include "phisweep/detail/chain/sums.hpp"

namespace phisweep {

// Larger partials make fewer atomic additions, which queue up at each exact sum.
inline constexpr int max_bundles = 8;

// A layer is a cut across the last axis. The lanes of a bundle start
// at 32 consecutive sites of a layer, and each walks a stretch of its line along that axis. Loads
// are then side by side on any sides, and a lane finds its neighbours and its waves only once.
struct StretchOrder {
  static constexpr int most_sites = 32;

  int layer;                                                   // its sites
  int length;                                                  // of a line
  int sites = ceil_div(length, ceil_div(length, most_sites));  // of each stretch but the last
  int layer_bundles = ceil_div(layer, partial_lanes);
  int all_bundles = layer_bundles * ceil_div(length, sites);
  int partials = ceil_div(all_bundles, max_bundles);
  int bundles = ceil_div(all_bundles, partials);  // of a partial

  explicit StretchOrder(const Lattice& lattice)
      : layer(static_cast<int>(lattice.stride[lattice.dimensions - 1])),
        length(lattice.side[lattice.dimensions - 1]) {}

  // The first site of the layer at coordinate t, which may be one step outside the lattice.
  [[nodiscard]] PHISWEEP_INLINE int layer_at(int t) const {
    return (t < 0 ? length - 1 : (t == length ? 0 : t)) * layer;
  }
};

// The sites of one lane. A lane beyond the layer's end does not exist, and repeats the last one.
template <int Dimensions>
struct Stretch {
  static constexpr int last_axis = Dimensions - 1;

  bool exists;
  int place;       // within a layer
  int begin, end;  // along the last axis
  // For the other axes: the coordinate, and the change of index on going ahead and behind.
  std::array<int, Dimensions> x{};
  std::array<std::array<int, 2>, Dimensions> hops{};

  PHISWEEP_INLINE Stretch(const Lattice& lattice, const StretchOrder& order, unsigned partial,
                          int bundle, int lane) {
    const unsigned number = partial * order.bundles + bundle;
    const int wanted = static_cast<int>(number % order.layer_bundles) * partial_lanes + lane;
    exists = wanted < order.layer && static_cast<int>(number) < order.all_bundles;
    place = std::min(wanted, order.layer - 1);
    begin = static_cast<int>(number / order.layer_bundles) * order.sites;
    end = std::min(begin + order.sites, order.length);
    unsigned rest = place;
    PHISWEEP_UNROLL
    for (int axis = 0; axis < last_axis; ++axis) {
      x[axis] = static_cast<int>(axis + 1 < last_axis ? rest % lattice.side[axis] : rest);
      rest /= lattice.side[axis];
    }
    find_hops(lattice);
  }

  // Spares a CPU the divisions.
  void go_to_next_lane(const Lattice& lattice, const StretchOrder& order) {
    exists = place + 1 < order.layer;
    if (!exists) return;
    ++place;
    PHISWEEP_UNROLL
    for (int axis = 0; axis < last_axis; ++axis) {
      if (++x[axis] < lattice.side[axis]) break;
      x[axis] = 0;
    }
    find_hops(lattice);
  }

 private:
  PHISWEEP_INLINE void find_hops(const Lattice& lattice) {
    PHISWEEP_UNROLL
    for (int axis = 0; axis < last_axis; ++axis) {
      const int side = lattice.side[axis];
      const auto stride = static_cast<int>(lattice.stride[axis]);
      hops[axis] = {x[axis] + 1 < side ? stride : stride * (1 - side),
                    x[axis] > 0 ? -stride : stride * (side - 1)};
    }
  }
};

}  // namespace phisweep
