#include "parallel/process_grid.hpp"

namespace phisweep {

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

ProcessGrid::ProcessGrid(const Shape& shape, const Split& split)
    : whole_(shape.lattice()), grid_({split.ranks.begin(), split.ranks.end()}, 1) {
  const Coordinates most = most_ranks(shape);
  for (int axis = 0; axis < max_dimensions; ++axis) {
    const int64_t count = split.ranks[axis];
    has_ghosts_[axis] = count > 1 || (split.ghosts_everywhere && most[axis] > 1);
    const AxisCut tiles(whole_, shape.stencil(), shape.precision, axis);
    edges_[axis] = {tiles.boundary(0)};
    for (int64_t place = 1; place <= count; ++place) {
      const int edge = tiles.boundary(static_cast<int>(tiles.pieces() * place / count));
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
  return {whole_, box, padded(box.extent)};
}

int64_t subdomain_bytes(const Shape& shape, const Split& split, int chains) {
  const ProcessGrid grid(shape, split);
  Shape subdomain = shape;
  subdomain.clusters = false;
  subdomain.sums = {.lattice = grid.largest_padded(), .tables = shape.sums.tables};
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
  return ensemble_bytes(subdomain, chains) + chains * (halos + sample_bytes(shape)) + lines;
}

std::optional<Split> best_split(const Shape& shape, int ranks) {
  std::optional<Split> best;
  int64_t least = INT64_MAX;
  const auto choose_from = [&](const auto& self, Split split, int axis, int left) -> void {
    if (axis < max_dimensions) {
      for (int& count = split.ranks[axis]; count <= left; ++count) {
        if (left % count == 0) self(self, split, axis + 1, left / count);
      }
    } else if (left == 1 && can_split(shape, split)) {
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
