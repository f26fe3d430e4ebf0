// One rank's subdomain of a split lattice, as a back end holds it. The back end knows no other
// rank: it sweeps and sums the tiles that it is told to, and moves values to and from a buffer.
#pragma once

#include <cstddef>
#include <memory>

#include "phisweep/detail/chain/chain.hpp"
#include "phisweep/detail/chain/sums.hpp"

namespace phisweep {

// Axes that the lattice lacks have an extent of 1.
struct Box {
  Coordinates origin, extent;

  [[nodiscard]] constexpr int64_t volume() const {
    return int64_t{extent[0]} * extent[1] * extent[2] * extent[3];
  }
  // Its volume is 0 if they do not meet.
  [[nodiscard]] constexpr Box overlap(const Box& other) const {
    Box both{};
    for (int axis = 0; axis < max_dimensions; ++axis) {
      const int end =
          std::min(origin[axis] + extent[axis], other.origin[axis] + other.extent[axis]);
      both.origin[axis] = std::max(origin[axis], other.origin[axis]);
      both.extent[axis] = std::max(end - both.origin[axis], 0);
    }
    return both;
  }
};

// A subdomain is stored in a slightly larger periodic lattice, `padded`, so that the usual kernels
// run on it. It begins at the origin; its upper ghosts follow it, and its lower ghosts wrap around
// to the end.
struct SubdomainLayout {
  // The sites added for ghosts along a split axis. It keeps rows aligned, and the tiles' colours
  // periodic.
  static constexpr Coordinates ghost_room{32, 8, 4, 4};

  Lattice whole;
  Box box;
  Lattice padded;

  static SubdomainLayout all_of(const Lattice& lattice) {
    return {lattice, {{}, lattice.side}, lattice};
  }

  // The subdomain of a box, in a padded lattice of those sides.
  static SubdomainLayout of_box(const Lattice& lattice, const Box& box, Lattice padded) {
    for (int axis = 0; axis < lattice.dimensions; ++axis) {
      const auto [boundary, first, last] = lattice.ends[axis];
      if (boundary != Boundary::periodic)
        padded.ends[axis] = {boundary, first - box.origin[axis], last - box.origin[axis]};
    }
    return {lattice, box, padded};
  }

  [[nodiscard]] PHISWEEP_INLINE int in_whole(int axis, int x) const {
    const bool below = 2 * int64_t{x} >= int64_t{box.extent[axis]} + padded.side[axis];
    const int side = whole.side[axis];
    return ((box.origin[axis] + (below ? x - padded.side[axis] : x)) % side + side) % side;
  }
  [[nodiscard]] PHISWEEP_INLINE int64_t site_in_whole(int64_t site) const {
    Coordinates x = padded.coordinates(site);
    PHISWEEP_UNROLL
    for (int axis = 0; axis < max_dimensions; ++axis) x[axis] = in_whole(axis, x[axis]);
    return whole.index(x);
  }

  // The whole lattice's lowest_waves(), for the padded one's coordinates.
  [[nodiscard]] std::vector<portable::Phase> waves() const {
    std::vector<portable::Phase> all;
    for (int axis = 0; axis < whole.dimensions; ++axis) {
      for (int x = 0; x < padded.side[axis]; ++x) {
        all.push_back(lowest_wave(in_whole(axis, x), whole.side[axis]));
      }
    }
    return all;
  }
};

// A box of sites to pack or unpack. It begins at index `first` of the array, and at `place` times
// the number of planes in the buffer, where its planes lie one after another.
struct Patch {
  int64_t first, place;
  Coordinates extent;

  [[nodiscard]] constexpr int64_t volume() const { return Box{{}, extent}.volume(); }
};

// How an array lies in memory. A plane is one component of one chain.
struct Strides {
  std::array<int64_t, max_dimensions> along;
  int64_t plane;

  [[nodiscard]] constexpr int64_t of(const Coordinates& x) const {
    return x[0] * along[0] + x[1] * along[1] + x[2] * along[2] + x[3] * along[3];
  }
};

// All pointers are to the back end's memory. Patches that are added must not overlap.
struct PatchCopy {
  enum Kind { pack, unpack, add } kind;
  const Patch* patches;
  int64_t count;
  int64_t largest_volume;
  Strides strides;
  int planes;
  std::byte* array;
  std::byte* buffer;

  template <class Real>
  PHISWEEP_INLINE void apply(Real& in_array, Real& in_buffer) const {
    if (kind == pack) {
      in_buffer = in_array;
    } else {
      in_array = kind == add ? in_array + in_buffer : in_buffer;
    }
  }
};

// On a GPU, sweeps, moves and sums return at once and run in the order given.
class Subdomain {
 public:
  using Memory = std::shared_ptr<std::byte>;

  virtual ~Subdomain() = default;

  [[nodiscard]] virtual bool is_on_host() const = 0;
  [[nodiscard]] virtual Memory allocate(int64_t bytes) const = 0;
  // On the host, and pinned if that makes copies faster.
  [[nodiscard]] virtual Memory allocate_staging(int64_t bytes) const = 0;
  // Between any two places, after the last move. Sweeps that were begun since go on meanwhile.
  virtual void copy(std::byte* to, const std::byte* from, int64_t bytes) = 0;
  virtual void move(const PatchCopy& copy) = 0;
  virtual void await_moves() = 0;

  // As [chain][component][site of the padded lattice].
  [[nodiscard]] virtual std::byte* fields() = 0;
  // At most as many chains as in its plan. Their tables are those of the padded lattice.
  virtual void set_chains(std::span<const Chain> chains) = 0;
  virtual void fill(int chain, const Fill& fill) = 0;
  // The tiles are numbered as in its plan. A lattice that is swept by rows has colours in their
  // place. Under dynamics it makes one stage of a step, on all tiles.
  virtual void sweep(const Pass& pass, int first_tile, int tiles) = 0;

  virtual void sum_sites() = 0;
  // `values` holds whole lines along the axis, component after component.
  virtual void sum_lines(int chain, int axis, const Lines& lines, const std::byte* values) = 0;
  // Hands over each chain's accumulators and accepted hits, and clears them.
  virtual void take_sums(std::span<ExactSum> accumulators, std::span<uint64_t> hits) = 0;
};

}  // namespace phisweep
