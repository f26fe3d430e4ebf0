#include "parallel/process_grid.hpp"

#include "chain/row_order.hpp"

namespace phisweep {
namespace {

// The places along an axis where subdomains may meet, with both its ends.
std::vector<int> seams_of(const Shape& shape, int axis) {
  const int side = shape.lattice().side[axis];
  std::vector<int> seams;
  if (RowOrder::applies_to(shape)) {
    const int pieces = axis == 0 ? 1 : std::max(side / 2, 1);  // None is thinner than a halo.
    for (int piece = 0; piece <= pieces; ++piece) seams.push_back(side * int64_t{piece} / pieces);
  } else {
    const AxisCut tiles(shape.lattice(), shape.stencil(), shape.precision, axis);
    for (int piece = 0; piece <= tiles.pieces(); ++piece) seams.push_back(tiles.boundary(piece));
  }
  return seams;
}

bool has_grid(const Shape& shape, const Split& split) {
  if (!RowOrder::applies_to(shape)) return can_split(shape, split);
  for (int axis = 0; axis < max_dimensions; ++axis) {
    if (split.ranks[axis] >= std::ssize(seams_of(shape, axis))) return false;
  }
  return RowLayout(shape, ProcessGrid(shape, split).largest_padded()).rows < RowEntry::none;
}

}  // namespace

Coordinates most_ranks(const Shape& shape) {
  Coordinates most{1, 1, 1, 1};
  for (int axis = 0; axis < shape.lattice().dimensions; ++axis) {
    if (shape.lattice().side[axis] < 4) continue;  // Its tiles are thinner than a halo.
    const auto tiles = [&](bool wide) {
      AnyStencil stencil = shape.stencil();
      stencil.wide = wide;
      return AxisCut(shape.lattice(), stencil, shape.precision, axis).pieces();
    };
    most[axis] = std::min(tiles(false), tiles(true));
  }
  return most;
}

bool can_split(const Shape& shape, const Split& split) {
  const Coordinates most = most_ranks(shape);
  return std::equal(split.ranks.begin(), split.ranks.end(), most.begin(), std::less_equal<>());
}

std::optional<Split> granted_split(const Shape& shape, const Split& asked) {
  if (!can_split(shape, asked)) return std::nullopt;
  return has_grid(shape, asked) ? asked : best_split(shape, static_cast<int>(asked.count()));
}

bool is_measured_whole(const Shape& shape) {
  return RowOrder::applies_to(shape) || shape.sums.extra_count > 0;
}

ProcessGrid::ProcessGrid(const Shape& shape, const Split& split)
    : whole_(shape.lattice()), grid_({split.ranks.begin(), split.ranks.end()}, 1) {
  const Coordinates most = most_ranks(shape);
  for (int axis = 0; axis < max_dimensions; ++axis) {
    const int64_t count = split.ranks[axis];
    const std::vector<int> seams = seams_of(shape, axis);
    const int64_t pieces = std::ssize(seams) - 1;
    has_ghosts_[axis] = count > 1 || (split.ghosts_everywhere && most[axis] > 1 && pieces > 1);
    edges_[axis] = {seams.front()};
    for (int64_t place = 1; place <= count; ++place) {
      const int edge = seams[pieces * place / count];
      largest_extent_[axis] = std::max(largest_extent_[axis], edge - edges_[axis].back());
      edges_[axis].push_back(edge);
    }
  }
}

int ProcessGrid::neighbour(int rank, const Coordinates& direction) const {
  Coordinates place = grid_.coordinates(rank);
  for (int axis = 0; axis < max_dimensions; ++axis)
    place[axis] = grid_.wrap(axis, place[axis] + direction[axis]);
  return static_cast<int>(grid_.index(place));
}

Box ProcessGrid::box_of(int rank) const {
  const Coordinates place = grid_.coordinates(rank);
  Box box{};
  for (int axis = 0; axis < max_dimensions; ++axis) {
    box.origin[axis] = edges_[axis][place[axis]];
    box.extent[axis] = edges_[axis][place[axis] + 1] - box.origin[axis];
  }
  return box;
}

Lattice ProcessGrid::padded(const Coordinates& extent) const {
  std::vector<int> sides(whole_.dimensions);
  for (int axis = 0; axis < whole_.dimensions; ++axis) {
    sides[axis] = extent[axis] + (has_ghosts_[axis] ? SubdomainLayout::ghost_room[axis] : 0);
  }
  return {sides, whole_.components};
}

SubdomainLayout ProcessGrid::layout_of(int rank) const {
  const Box box = box_of(rank);
  return SubdomainLayout::of_box(whole_, box, padded(box.extent));
}

int64_t subdomain_bytes(const Shape& shape, const Split& split, int chains) {
  const ProcessGrid grid(shape, split);
  Shape subdomain = shape;
  subdomain.clusters = false;
  subdomain.sums = {
      .lattice = grid.largest_padded(), .tables = shape.sums.tables, .more = shape.sums.more};
  int64_t halos = 0;  // two layers on two sides, going out and coming in
  int64_t lines = 0;  // the whole lines that are gathered for correlations, and their buffers
  for (int axis = 0; axis < shape.lattice().dimensions; ++axis) {
    if (grid.has_ghosts(axis))
      halos += 8 * subdomain.field_bytes() / subdomain.lattice().side[axis];
    const Lines along(shape.lattice(), axis);
    if (shape.sums.correlations) {
      lines = std::max(lines, 3 * shape.field_bytes() / along.count *
                                  std::min<int64_t>(along.count, partial_lanes));
    }
  }
  const int64_t gathered =
      is_measured_whole(shape) ? shape.field_bytes() + ensemble_bytes(shape, 1) : lines;
  return ensemble_bytes(subdomain, chains) + chains * (halos + sample_bytes(shape)) + gathered;
}

std::optional<Split> best_split(const Shape& shape, int ranks) {
  std::optional<Split> best;
  int64_t least = INT64_MAX;
  const auto choose_from = [&](const auto& self, Split split, int axis, int left) -> void {
    if (axis < max_dimensions) {
      for (int& count = split.ranks[axis]; count <= left; ++count) {
        if (left % count == 0) self(self, split, axis + 1, left / count);
      }
    } else if (left == 1 && has_grid(shape, split)) {
      // Least memory also means least work: it counts the largest subdomain and its halos, and
      // most of all those across x, which are slow to pack.
      const int64_t bytes = subdomain_bytes(shape, split, 1);
      if (bytes < least) best = split;
      least = std::min(least, bytes);
    }
  };
  choose_from(choose_from, {}, 0, ranks);
  return best;
}

}  // namespace phisweep
