// Walks a lattice in groups of four sites along x, which share their loads.
#pragma once

#include "chain/row_terms.hpp"
#include "phisweep/backend.hpp"

namespace phisweep {

// The groups of a subdomain. They begin at multiples of four in the whole lattice.
struct SiteGroups {
  Lattice memory;
  Coordinates origin, extent, whole_side;
  int depth;      // the groups that a job takes in turn along the last axis; it changes no result
  Lattice grid;   // of the jobs
  Lattice cells;  // of the groups of the whole lattice

  SiteGroups(const SubdomainLayout& layout, int job_depth)
      : memory(layout.padded),
        origin(layout.box.origin),
        extent(layout.box.extent),
        whole_side(layout.whole.side),
        depth(memory.dimensions > 1 ? job_depth : 1),
        grid(in_fours(extent, origin[0] % 4, depth)),
        cells(in_fours(whole_side, 0, 1)) {}

  // Deep jobs share the work of finding their place, but a GPU needs many.
  static int depth_for(const SubdomainLayout& layout, int chains) {
    constexpr int64_t enough_jobs = 1 << 17;
    const int layers = layout.box.extent[layout.whole.dimensions - 1];
    const auto most =
        static_cast<int>(std::clamp<int64_t>(layout.box.volume() / 4 * chains / enough_jobs, 1, 4));
    return ceil_div(layers, ceil_div(layers, most));
  }

  [[nodiscard]] bool are_aligned() const {
    return whole_side[0] % 4 == 0 && origin[0] % 4 == 0 && extent[0] % 4 == 0 &&
           memory.side[0] % 4 == 0 && memory.volume <= INT32_MAX && memory.is_periodic();
  }

 private:
  [[nodiscard]] Lattice in_fours(const Coordinates& box, int skipped, int layers) const {
    std::vector<int> sides(box.begin(), box.begin() + memory.dimensions);
    sides[0] = ceil_div(sides[0] + skipped, 4);
    sides.back() = ceil_div(sides.back(), layers);
    return {sides, 1};
  }
};

// An offset from a group's first site. Offsets are constants once the loops are unrolled, so the
// compiler merges the loads that several sites share.
struct Offset {
  Coordinates along{};

  constexpr Offset operator+(const Offset& other) const {
    return {{along[0] + other.along[0], along[1] + other.along[1], along[2] + other.along[2],
             along[3] + other.along[3]}};
  }
};

// Left to itself, a GPU's compiler loads the values that are used one by one.
template <class Real>
PHISWEEP_INLINE Group<Real> load_together(const Real* first) {
#ifdef __CUDA_ARCH__
  Group<Real> four;
  auto& [a, b, c, d] = four.sites;
  if constexpr (sizeof(Real) == 4) {
    asm("ld.global.v4.f32 {%0, %1, %2, %3}, [%4];"
        : "=f"(a), "=f"(b), "=f"(c), "=f"(d)
        : "l"(first));
  } else {
    asm("ld.global.v2.f64 {%0, %1}, [%4]; ld.global.v2.f64 {%2, %3}, [%4 + 16];"
        : "=d"(a), "=d"(b), "=d"(c), "=d"(d)
        : "l"(first));
  }
  return four;
#else
  return {{first[0], first[1], first[2], first[3]}};
#endif
}

// The same pointer. A GPU's compiler would add its 64-bit offset anew to the index of each load.
template <class Value>
PHISWEEP_INLINE Value* summed_once(Value* values) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(values));
  __builtin_assume(__isGlobal(values));
#endif
  return values;
}

// One group. If it is `Aligned`, the lattice is periodic, and all four sites exist and are loaded
// together.
template <int Dimensions, bool Aligned, class Real>
class SiteGroup {
 public:
  using Index = std::conditional_t<Aligned, uint32_t, uint64_t>;

  PHISWEEP_INLINE SiteGroup(const SiteGroups& groups, int64_t number) : groups_(groups) {
    auto rest = static_cast<Index>(number);
    PHISWEEP_UNROLL
    for (int axis = 0; axis < Dimensions; ++axis) {
      const auto next = axis + 1 < Dimensions ? rest / groups.grid.side[axis] : 0;
      x[axis] = static_cast<int>(rest - next * groups.grid.side[axis]);
      rest = next;
    }
    x[0] = 4 * x[0] - (Aligned ? 0 : groups.origin[0] % 4);
    x[last] *= groups.depth;
    end_ = std::min(x[last] + groups.depth, groups.extent[last]);
    PHISWEEP_UNROLL
    for (int axis = 0; axis < Dimensions; ++axis) {
      const int side = groups.memory.side[axis];
      const auto stride = static_cast<Index>(axis == 0 ? 1 : groups.memory.stride[axis]);
      PHISWEEP_UNROLL
      for (int distance = -2; distance < 6; ++distance) {
        int at = x[axis] + distance;
        if (distance < 0 || !Aligned) at += at < 0 ? side : 0;
        if (distance > 0) at -= at >= side ? side : 0;
        starts_[axis][2 + distance] = at * stride;
      }
    }
  }

  Coordinates x{};  // of its first site, in memory

  // Moves on to the job's next group, if it has one.
  PHISWEEP_INLINE bool advance() {
    if (++x[last] >= end_) return false;
    PHISWEEP_UNROLL
    for (int place = 0; place < 4; ++place) starts_[last][place] = starts_[last][place + 1];
    starts_[last][4] =
        groups_.memory.wrap(last, x[last] + 2) * static_cast<Index>(groups_.memory.stride[last]);
    return true;
  }

  [[nodiscard]] PHISWEEP_INLINE bool has(int j) const {
    return Aligned || (x[0] + j >= 0 && x[0] + j < groups_.extent[0]);
  }
  [[nodiscard]] PHISWEEP_INLINE Index index(const Offset& offset) const {
    Index index = starts_[0][2 + offset.along[0]];
    PHISWEEP_UNROLL
    for (int axis = 1; axis < Dimensions; ++axis) index += starts_[axis][2 + offset.along[axis]];
    return index;
  }
  [[nodiscard]] PHISWEEP_INLINE Real load(const Real* values, Offset offset) const {
    const int j = offset.along[0];
    if (!Aligned || j < 0 || j > 3) return values[index(offset)];
    offset.along[0] = 0;
    return load_together(values + index(offset)).sites[j];
  }
  [[nodiscard]] PHISWEEP_INLINE Group<Real> load(const Real* values) const {
    Group<Real> four{};
    PHISWEEP_UNROLL
    for (int j = 0; j < 4; ++j) {
      if (has(j)) four.sites[j] = load(values, {{j}});
    }
    return four;
  }
  PHISWEEP_INLINE void store(Real* values, const Group<Real>& four) const {
    if constexpr (Aligned) {
      *reinterpret_cast<Group<Real>*>(values + index({})) = four;
    } else {
      PHISWEEP_UNROLL
      for (int j = 0; j < 4; ++j) {
        if (has(j)) values[index({{j}})] = four.sites[j];
      }
    }
  }

  // The coordinates in the whole lattice of the first site, or of the one behind it along an axis.
  [[nodiscard]] PHISWEEP_INLINE Coordinates in_whole(int behind = -1) const {
    Coordinates at{};
    PHISWEEP_UNROLL
    for (int axis = 0; axis < Dimensions; ++axis) {
      at[axis] = groups_.origin[axis] + x[axis];
      if (axis == behind) at[axis] = (at[axis] == 0 ? groups_.whole_side[axis] : at[axis]) - 1;
    }
    return at;
  }

 private:
  static constexpr int last = Dimensions - 1;

  const SiteGroups& groups_;
  int end_;
  // What each axis adds to the index of a site, from two steps behind on.
  std::array<std::array<Index, 8>, Dimensions> starts_{};
};

}  // namespace phisweep
