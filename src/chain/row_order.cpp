#include "chain/row_order.hpp"

#include <utility>

namespace phisweep {
namespace {

// A larger field does not stay in a GPU's cache from one colour to the next, so tiles are faster.
constexpr int64_t max_field_bytes = 24 << 20;

int row_at(const Lattice& rows, Coordinates x, const Coordinates& offset) {
  for (int axis = 0; axis < rows.dimensions; ++axis)
    x[axis] = rows.wrap(axis, x[axis] + offset[axis]);
  return static_cast<int>(rows.index(x));
}

// Colours a row by the phase of a plane wave, which is periodic on any sides. The best wave keeps
// the phases of neighbours furthest apart, and so needs the fewest colours. Empty if none will do.
std::vector<int> colours_by_wave(const Lattice& rows, const std::vector<Coordinates>& offsets) {
  const int64_t turn = rows.volume;
  const auto phase = [&](const Coordinates& wave, const Coordinates& x) {
    int64_t sum = 0;
    for (int axis = 0; axis < rows.dimensions; ++axis)
      sum += int64_t{wave[axis]} * x[axis] * (turn / rows.side[axis]);
    return (sum % turn + turn) % turn;
  };
  Coordinates best{};
  int64_t widest_gap = 0;
  for (int64_t number = 0; number < turn; ++number) {
    const Coordinates wave = rows.coordinates(number);
    int64_t gap = turn;
    // Each offset's opposite is among them too.
    for (size_t next = 0; next < offsets.size() && gap > widest_gap; ++next)
      gap = std::min(gap, phase(wave, offsets[next]));
    if (gap <= widest_gap) continue;
    widest_gap = gap;
    best = wave;
  }
  std::vector<int> colours;
  for (int64_t row = 0; widest_gap > 0 && row < turn; ++row)
    colours.push_back(
        static_cast<int>(phase(best, rows.coordinates(row)) * ceil_div(turn, widest_gap) / turn));
  return colours;
}

// Each row in turn takes the lowest colour that no neighbour has. It wins on some short sides.
std::vector<int> colours_by_first_fit(const Lattice& rows,
                                      const std::vector<Coordinates>& offsets) {
  std::vector<int> colours(rows.volume);
  for (int row = 0; row < rows.volume; ++row) {
    uint64_t taken = 0;
    const Coordinates x = rows.coordinates(row);
    for (const Coordinates& offset : offsets) {
      if (const int other = row_at(rows, x, offset); other < row)
        taken |= uint64_t{1} << colours[other];
    }
    colours[row] = std::countr_one(taken);
  }
  return colours;
}

// Rows whose numbers go round modulo 8 fill the banks of shared memory as consecutive rows would.
void spread_rows_over_banks(std::vector<int>& rows) {
  std::array<int, 8> seen{};
  std::vector<std::array<int, 3>> ranked;
  ranked.reserve(rows.size());
  for (const int row : rows) ranked.push_back({seen[row % 8]++, row % 8, row});
  std::sort(ranked.begin(), ranked.end());
  for (size_t place = 0; place < rows.size(); ++place) rows[place] = ranked[place][2];
}

Lattice rows_of(const Lattice& lattice) {
  const std::vector<int> sides = lattice.sides();
  return {{sides.begin() + 1, sides.end()}, 1};
}

// The rows of each colour, in the order of a sweep.
std::vector<std::vector<int>> coloured_rows(const Lattice& rows, AnyStencil stencil) {
  const std::vector<Coordinates> offsets = neighbour_offsets(stencil);
  std::vector<int> colours = colours_by_wave(rows, offsets);
  const std::vector<int> first_fit = colours_by_first_fit(rows, offsets);
  if (colours.empty() || std::ranges::max(first_fit) < std::ranges::max(colours))
    colours = first_fit;
  std::vector<std::vector<int>> by_colour(std::ranges::max(colours) + 1);
  for (int row = 0; row < rows.volume; ++row) by_colour[colours[row]].push_back(row);
  std::erase(by_colour, std::vector<int>{});
  for (std::vector<int>& colour : by_colour) spread_rows_over_banks(colour);
  return by_colour;
}

}  // namespace

std::vector<Coordinates> neighbour_offsets(AnyStencil stencil) {
  std::vector<Coordinates> offsets;
  for (int distance = 1; distance <= stencil.reach(); ++distance) {
    for (int axis = 0; axis + 1 < stencil.dimensions; ++axis) {
      for (const int sign : {1, -1}) offsets.emplace_back()[axis] = sign * distance;
    }
  }
  for (int one = 0; stencil.wide && one < RowEntry::nearest(stencil); ++one) {
    for (int other = 0; other < one / 2 * 2; ++other) {
      Coordinates sum = offsets[one];
      sum[other / 2] = offsets[other][other / 2];
      offsets.push_back(sum);
    }
  }
  return offsets;
}

// An extended model is taken as uniform only where the GPU has kernels for that.
RowModel::RowModel(const Shape& shape)
    : uniform(shape.lattice().components == 1 && !shape.sums.tables.any() && !shape.weighted),
      extended(shape.extended),
      bounded(!shape.lattice().is_periodic() ||
              shape.sums.more.counts[MoreSums::axis_gradients] > 0) {
  const MoreSums& more = shape.sums.more;
  if (extended) {
    uniform &= (more.named_terms & ~(1U << sextic_term)) == 0 &&
               more.counts[MoreSums::monomials] == 0 && shape.precision == Precision::float32 &&
               shape.lattice().dimensions < 4;
  }
}

int RowKinds::count() const {
  int kinds = 1;
  for (int axis = 1; axis < lattice_.dimensions; ++axis)
    kinds *= lattice_.ends[axis].is_periodic() ? 1 : places;
  return kinds;
}

int RowKinds::kind_at(const Coordinates& x) const {
  int kind = 0;
  for (int axis = lattice_.dimensions - 1; axis > 0; --axis) {
    const AxisEnds& ends = lattice_.ends[axis];
    if (ends.is_periodic()) continue;
    const int low = x[axis] - ends.first;
    const int high = ends.last - x[axis];
    kind = places * kind + (low < reach_ ? 1 + low : (high < reach_ ? 3 + high : 0));
  }
  return kind;
}

Coordinates RowKinds::example(int kind) const {
  Coordinates x{reach_};
  for (int axis = 1; axis < lattice_.dimensions; ++axis) {
    const AxisEnds& ends = lattice_.ends[axis];
    if (ends.is_periodic()) continue;
    x[axis] = std::array{reach_, 0, 1, ends.last, ends.last - 1}[kind % places];
    kind /= places;
  }
  return x;
}

RowLayout::RowLayout(const Shape& shape, const Lattice& lattice)
    : rows(static_cast<int>(lattice.volume / lattice.side[0])),
      length(lattice.side[0]),
      groups(ceil_div(length, 4)) {
  // Where a GPU thread can run two lanes, three such rows fill a warp, if need be with a group
  // more.
  const bool in_few_threads = RowModel(shape).uniform && shape.precision == Precision::float32 &&
                              lattice.dimensions == 3 && groups > 16 && groups <= 20;
  if (in_few_threads) groups += groups % 2;
  short_groups = 4 * groups - length;
  lanes = groups;
  // The warp visits that 96 rows need. Each stretch counts a little more, as it makes a row slower.
  const auto cost = [](int row_lanes, int count) {
    return 96 / (row_warp_lanes / row_lanes) * count * (32 + std::min(count, 4));
  };
  for (const int width : {32, 16, 10, 8}) {
    const int count = ceil_div(groups, width - 2);
    if (count == 1 || in_few_threads ||
        (lanes <= row_warp_lanes && cost(width, count) >= cost(lanes, stretches)))
      continue;
    lanes = width;
    stretches = count;
  }
  margin = stretches > 1 ? 1 : 0;
}

bool RowOrder::applies_to(const Shape& shape) {
  const Lattice& lattice = shape.lattice();
  const int length = lattice.side[0];
  const int64_t rows = lattice.volume / length;
  const std::vector<int> sides = lattice.sides();
  // A side of 2 makes a row its own neighbour, and 5 is no sum of threes and fours.
  // The last group before a boundary must have four sites. So must the first, if it is to take the
  // place of the last at a mirror.
  const bool mirrors_both = shape.weighted && lattice.ends[0].boundary == Boundary::neumann;
  const bool ends_fit = lattice.ends[0].is_periodic() ||
                        (mirrors_both ? length % 4 == 0 : length % 3 != 0 || length > 9);
  const bool fits = std::ranges::min(sides) > 2 && length != 5 && rows < RowEntry::none && ends_fit;
  // A few long rows would leave most lanes of a GPU idle.
  // An extended model has no tuned kernels for tiles.
  const bool pays = length <= std::min<int64_t>(1024, 16 * rows) &&
                    shape.field_bytes() <= (shape.extended ? 1 << 30 : max_field_bytes);
  return shape.chain_version >= 2 && shape.equation == Equation::sampling &&
         !shape.sums.tables.links && lattice.dimensions > 1 && fits && pays;
}

RowOrder::RowOrder(const Shape& shape)
    : RowOrder(shape, SubdomainLayout::all_of(shape.lattice())) {}

RowOrder::RowOrder(const Shape& shape, const SubdomainLayout& subdomain)
    : layout(shape, subdomain.padded), stencil_(shape.stencil()), rows_(rows_of(subdomain.padded)) {
  const RowKinds kinds(subdomain.whole, stencil_);
  int position = 0;
  for (const std::vector<int>& colour : coloured_rows(rows_of(subdomain.whole), stencil_)) {
    std::vector<Row>& own = rows_by_colour_.emplace_back();
    for (const int row : colour) {
      Coordinates x = subdomain.whole.coordinates(int64_t{row} * layout.length);
      if (subdomain.box.overlap({x, {1, 1, 1, 1}}).volume() > 0) {
        const int kind = kinds.kind_at(x);
        for (int axis = 0; axis < max_dimensions; ++axis) x[axis] -= subdomain.box.origin[axis];
        own.push_back(
            {static_cast<int>(subdomain.padded.index(x) / layout.length), position, kind});
      }
      ++position;
    }
  }
}

std::vector<Tile> RowOrder::rows_as_tiles(int colour) const {
  std::vector<Tile> tiles;
  for (const Row& row : rows_by_colour_[colour]) {
    const Coordinates x = rows_.coordinates(row.number);
    Tile& tile = tiles.emplace_back();
    tile.origin = {0, x[0], x[1], x[2]};
    tile.extent = {layout.length, 1, 1, 1};
  }
  return tiles;
}

int RowOrder::most_slabs() const { return rows_.side[rows_.dimensions - 1] / stencil_.reach(); }

RowTable RowOrder::table(int slabs) const {
  const int last = rows_.dimensions - 1;
  const int layer_rows = static_cast<int>(rows_.stride[last]);
  RowTable table;
  table.halo_rows = slabs > 1 ? stencil_.reach() * layer_rows : 0;
  for (int slab = 0; slab < slabs; ++slab) {
    const int first = rows_.side[last] * slab / slabs;
    table.slabs.push_back(
        {first * layer_rows, (rows_.side[last] * (slab + 1) / slabs - first) * layer_rows});
  }
  const std::vector<Coordinates> offsets = neighbour_offsets(stencil_);
  for (int slab = 0; slab < slabs; ++slab) {
    const auto [first_row, rows] = table.slabs[slab];
    const int rows_below = table.slabs[(slab + slabs - 1) % slabs].rows;
    const int halo = table.halo_rows;
    for (const std::vector<Row>& colour : rows_by_colour_) {
      table.colour_starts.push_back(static_cast<int>(table.entries.size()) /
                                    RowEntry::size(stencil_));
      for (const auto [row, position, kind] : colour) {
        const int inside = row - first_row;
        if (inside < 0 || inside >= rows) continue;
        std::vector<int> entry{halo + inside, position,
                               inside < halo ? halo + rows_below + inside : RowEntry::none,
                               inside >= rows - halo ? inside - (rows - halo) : RowEntry::none};
        for (Coordinates offset : offsets) {
          // In a slab, the halo takes the place of wrapping around the last axis.
          const int layers = slabs > 1 ? std::exchange(offset[last], 0) : 0;
          entry.push_back(row_at(rows_, rows_.coordinates(row), offset) + layers * layer_rows +
                          halo - first_row);
        }
        entry.resize(RowEntry::size(stencil_));
        table.entries.insert(table.entries.end(), entry.begin(), entry.end());
        table.kinds.push_back(kind);
      }
    }
  }
  table.colour_starts.push_back(static_cast<int>(table.entries.size()) / RowEntry::size(stencil_));
  return table;
}

}  // namespace phisweep
