#include "parallel/send_lists.hpp"

namespace phisweep {
namespace {

// The most that the back ends move as one patch.
constexpr int64_t largest_patch = int64_t{1} << 31;

// 1 for a neighbour across a face, 2 for one across an edge, and so on.
int axes_crossed(const Coordinates& direction) {
  return max_dimensions - static_cast<int>(std::count(direction.begin(), direction.end(), 0));
}

std::vector<Coordinates> halo_directions(const ProcessGrid& grid, int reach) {
  const Lattice all({3, 3, 3, 3}, 1);
  std::vector<Coordinates> directions;
  for (int64_t number = 0; number < all.volume; ++number) {
    Coordinates direction = all.coordinates(number);
    bool exists = true;
    for (int axis = 0; axis < max_dimensions; ++axis) {
      exists &= --direction[axis] == 0 || grid.has_ghosts(axis);
    }
    if (exists && axes_crossed(direction) > 0 && axes_crossed(direction) <= reach)
      directions.push_back(direction);
  }
  return directions;
}

// The sites of a subdomain that its neighbour in that direction reads.
Box boundary_of(Box subdomain, const Coordinates& direction, int reach) {
  const int depth = reach + 1 - axes_crossed(direction);
  for (int axis = 0; axis < max_dimensions; ++axis) {
    if (direction[axis] > 0) subdomain.origin[axis] += subdomain.extent[axis] - depth;
    if (direction[axis] != 0) subdomain.extent[axis] = depth;
  }
  return subdomain;
}

// Whether a tile overlaps the subdomain or its halo, on the periodic lattice.
bool is_near(const SubdomainLayout& subdomain, const Tile& tile, int reach) {
  for (int axis = 0; axis < subdomain.whole.dimensions; ++axis) {
    const int64_t side = subdomain.whole.side[axis];
    const int64_t ahead =
        (tile.origin[axis] + tile.extent[axis] - 1 - subdomain.box.origin[axis] + reach + side) %
        side;
    if (ahead >= int64_t{subdomain.box.extent[axis]} + 2 * reach + tile.extent[axis] - 1)
      return false;
  }
  return true;
}

// `offset` is subtracted from the box's index in the array. A box that is too large is halved.
void add_patch(Route& route, const Box& box, const Strides& strides, int64_t offset) {
  if (box.volume() == 0) return;
  if (box.volume() <= largest_patch)
    return route.patches.push_back({strides.of(box.origin) - offset, 0, box.extent});
  const auto axis = std::max_element(box.extent.begin(), box.extent.end()) - box.extent.begin();
  Box half = box;
  half.extent[axis] /= 2;
  add_patch(route, half, strides, offset);
  half.origin[axis] += half.extent[axis];
  half.extent[axis] = box.extent[axis] - half.extent[axis];
  add_patch(route, half, strides, offset);
}

}  // namespace

SendLists halo_lists(const ProcessGrid& grid, int rank, AnyStencil stencil,
                     std::span<const Tile> tiles) {
  const SubdomainLayout own = grid.layout_of(rank);
  const Strides strides{own.padded.stride, own.padded.volume};
  SendLists lists{{strides, {}}, {strides, {}}};
  std::vector<Tile> near;
  std::copy_if(tiles.begin(), tiles.end(), std::back_inserter(near),
               [&](const Tile& tile) { return is_near(own, tile, stencil.reach()); });
  const auto route = [&](int peer, const Box& boundary, const Coordinates& local_origin) {
    Route listed{peer, {}};
    for (const Tile& tile : near) {
      add_patch(listed, boundary.overlap({tile.origin, tile.extent}), strides,
                strides.of(boundary.origin) - strides.of(local_origin));
    }
    return listed;
  };
  for (const Coordinates& direction : halo_directions(grid, stencil.reach())) {
    const int sender =
        grid.neighbour(rank, {-direction[0], -direction[1], -direction[2], -direction[3]});
    const Box sent = boundary_of(own.box, direction, stencil.reach());
    const Box received = boundary_of(grid.box_of(sender), direction, stencil.reach());
    Coordinates inside{};
    Coordinates ghosts{};
    for (int axis = 0; axis < max_dimensions; ++axis) {
      inside[axis] = sent.origin[axis] - own.box.origin[axis];
      if (direction[axis] > 0) ghosts[axis] = own.padded.side[axis] - received.extent[axis];
      if (direction[axis] < 0) ghosts[axis] = own.box.extent[axis];
    }
    lists.out.routes.push_back(route(grid.neighbour(rank, direction), sent, inside));
    lists.in.routes.push_back(route(sender, received, ghosts));
  }
  return lists;
}

bool touches_halo(const ProcessGrid& grid, const Box& subdomain, const Tile& tile, int reach) {
  for (int axis = 0; axis < max_dimensions; ++axis) {
    const int before = tile.origin[axis] - subdomain.origin[axis];
    const int after = subdomain.extent[axis] - before - tile.extent[axis];
    if (grid.has_ghosts(axis) && std::min(before, after) < reach) return true;
  }
  return false;
}

// Covers consecutive sites with boxes: the rest of a line along x, then whole lines, whole planes
// and so on, and then ever smaller boxes again.
Selection select_sites(int rank, const Lattice& lattice, int64_t first, int64_t count) {
  Selection selection{rank, {}, {lattice.stride, count}, first};
  while (count > 0) {
    Box box{lattice.coordinates(first), {1, 1, 1, 1}};
    for (int axis = 0; axis < max_dimensions && lattice.stride[axis] <= count; ++axis) {
      box.extent[axis] = static_cast<int>(
          std::min<int64_t>(lattice.side[axis] - box.origin[axis], count / lattice.stride[axis]));
      if (box.extent[axis] < lattice.side[axis]) break;
    }
    first += box.volume();
    count -= box.volume();
    selection.boxes.push_back(box);
  }
  return selection;
}

Lines packed_lines(const Lattice& lattice, int axis, int64_t count) {
  Lines lines(lattice, axis);
  lines.count = count;
  if (axis > 0) lines.stride = count;
  return lines;
}

Selection select_lines(int rank, const Lattice& lattice, int axis, int64_t first, int64_t count) {
  std::vector<int> sides = lattice.sides();
  sides[axis] = 1;
  Selection selection = select_sites(rank, Lattice(sides, 1), first, count);
  const Lines lines = packed_lines(lattice, axis, count);
  for (Box& box : selection.boxes) box.extent[axis] = lines.length;
  const int64_t between_lines = axis == 0 ? lines.length : 1;
  for (int64_t& stride : selection.strides.along) stride *= between_lines;
  selection.offset *= between_lines;
  selection.strides.along[axis] = lines.stride;
  selection.strides.plane = lines.sites();
  return selection;
}

SendLists gather_lists(const ProcessGrid& grid, int rank,
                       const std::vector<Selection>& selections) {
  const SubdomainLayout own = grid.layout_of(rank);
  SendLists lists{{{own.padded.stride, own.padded.volume}, {}}, {}};
  for (const Selection& selection : selections) {
    Route& route = lists.out.routes.emplace_back(Route{selection.rank, {}});
    for (const Box& box : selection.boxes)
      add_patch(route, box.overlap(own.box), lists.out.strides,
                lists.out.strides.of(own.box.origin));
    if (selection.rank != rank) continue;
    lists.in.strides = selection.strides;
    for (int owner = 0; owner < grid.ranks(); ++owner) {
      Route& from_owner = lists.in.routes.emplace_back(Route{owner, {}});
      for (const Box& box : selection.boxes)
        add_patch(from_owner, box.overlap(grid.box_of(owner)), selection.strides, selection.offset);
    }
  }
  return lists;
}

}  // namespace phisweep
