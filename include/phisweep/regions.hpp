// A region is one component of a tile, as a sweep sees it. All regions have the same members:
//
//   values                 the array that holds the sites
//   cells(), rounds()      a sweep gives each cell at most one site in each round
//   ends_colour(round)     whether later rounds read what this one wrote
//   cell(number)           what a sweep keeps of a cell from round to round
//   open(cell, round, ...) puts that site into a lane, and returns its index in `values`, or -1
#pragma once

#include "phisweep/local_updates.hpp"
#include "phisweep/schedule.hpp"

namespace phisweep {

// The first `length` of `Size` consecutive values, and zeros after them.
template <int Size, class Real>
PHISWEEP_INLINE std::array<Real, Size> load_run(const Real* first, int length) {
  struct alignas(chunk_bytes) Run {
    std::array<Real, Size> values;
  };
  Run run{};
#ifdef __CUDA_ARCH__
  if (length >= Size && reinterpret_cast<uintptr_t>(first) % chunk_bytes == 0) {
    run = *reinterpret_cast<const Run*>(first);
    return run.values;
  }
#endif
  PHISWEEP_UNROLL
  for (int along = 0; along < Size; ++along) {
    if (along < length) run.values[along] = first[along];
  }
  return run.values;
}

// A tile copied into a buffer with its halo.
template <class Stencil, class Real>
struct BufferedTile {
  using Layout = HaloLayout<Stencil, Real>;
  using Index = int;
  struct Cell {
    int number, first_index, first_colour, length;
  };

  const SiteCouplings<Real>& couplings;
  int component;
  Real* values;
  Real* quadratics;  // [site in cell][cell], used when the field has several components
  bool several_components;
  int width;
  TileCells numbering;

  PHISWEEP_INLINE BufferedTile(const SiteCouplings<Real>& site_couplings, const Lattice& lattice,
                               const Tile& tile, int tile_component, Real* buffer)
      : couplings(site_couplings),
        component(tile_component),
        values(buffer),
        quadratics(buffer + Layout::size),
        several_components(lattice.components > 1),
        width(tile.extent[0]),
        numbering(Stencil::any(), sizeof(Real), tile.extent) {}

  static constexpr int buffer_size(int components) {
    return Layout::size + (components > 1 ? Layout::sites : 0);
  }

  [[nodiscard]] PHISWEEP_INLINE int cells() const { return numbering.count(); }
  static constexpr int rounds() { return Layout::colours; }
  static constexpr bool ends_colour(int /*round*/) { return true; }

  [[nodiscard]] PHISWEEP_INLINE Cell cell(int number) const {
    const Coordinates x = numbering.first_site(number);
    const bool exists = number < cells() && x[0] < width;
    return {number, Layout::index(exists ? x : Coordinates{}), exists ? colour_sum(x) : 0,
            exists ? width - x[0] : 0};
  }

  [[nodiscard]] PHISWEEP_INLINE Real& quadratic_of(int cell_number, int along) const {
    return quadratics[along * Layout::cells + cell_number];
  }

  // Fills in the quadratics of one cell, from the other components in `field`.
  PHISWEEP_INLINE void find_quadratics(const Lattice& lattice, const Tile& tile, const Real* field,
                                       int cell_number) const {
    const Coordinates x = numbering.first_site(cell_number);
    const Real* first = field + lattice.index(tile.origin) + lattice.index(x);
    const int length = width - x[0];
    std::array<Real, Layout::colours> a;
    PHISWEEP_UNROLL
    for (Real& value : a) value = couplings.a;
    for (int other = 0; other < lattice.components; ++other, first += lattice.volume) {
      if (other == component) continue;
      const auto run = load_run<Layout::colours>(first, length);
      PHISWEEP_UNROLL
      for (int along = 0; along < Layout::colours; ++along) {
        a[along] = stiffened(a[along], couplings.quartic, run[along]);
      }
    }
    PHISWEEP_UNROLL
    for (int along = 0; along < Layout::colours; ++along)
      quadratic_of(cell_number, along) = a[along];
  }

  template <int Lanes>
  PHISWEEP_INLINE Index open(const Cell& cell, int round, Sites<Real, Lanes>& sites,
                             int lane) const {
    const int along = (round - cell.first_colour) & (Layout::colours - 1);
    const int index = cell.first_index + along;
    // A place past the cell's end has the round's colour too, so its neighbours are safe to read.
    const bool exists = along < cell.length;
    if (exists) sites.phi[lane] = values[index];
    sites.a[lane] = several_components ? quadratic_of(cell.number, along) : couplings.a;
    sites.b[lane] = pull(Stencil{}, couplings, component, values + index,
                         [](int axis, int distance) { return distance * Layout::stride(axis); });
    return exists ? index : -1;
  }
};

// Puts a site of a field that lies as Lattice describes into a lane. `values` is its component.
template <class Stencil, class Real, class Index, int Lanes, class Hop>
PHISWEEP_INLINE void open_in_field(Stencil stencil, const SiteCouplings<Real>& couplings,
                                   const Lattice& lattice, int component, const Real* values,
                                   Index index, Hop hop, Sites<Real, Lanes>& sites, int lane) {
  const Real* site = values + index;
  const auto volume = static_cast<Index>(lattice.volume);
  sites.phi[lane] = *site;
  Real a = couplings.a;
  if (lattice.components > 1) {
    PHISWEEP_ROLLED
    for (int other = 0; other < lattice.components; ++other) {
      if (other != component)
        a = stiffened(a, couplings.quartic, site[(other - component) * volume]);
    }
  }
  sites.a[lane] = a;
  sites.b[lane] = pull(stencil, couplings, component, site, hop);
}

// A tile of any shape, where it lies in the field.
template <class Real>
struct TileInField {
  using Index = int64_t;
  using Cell = int;

  AnyStencil stencil;
  const SiteCouplings<Real>& couplings;
  const Lattice& lattice;
  const Tile& tile;
  int component;
  Real* values;
  TileCells numbering{stencil, sizeof(Real), tile.extent};

  [[nodiscard]] PHISWEEP_INLINE int cells() const { return numbering.count(); }
  [[nodiscard]] PHISWEEP_INLINE int rounds() const { return colours_of(stencil); }
  static constexpr bool ends_colour(int /*round*/) { return true; }
  static constexpr Cell cell(int number) { return number; }

  template <int Lanes>
  PHISWEEP_INLINE Index open(Cell cell, int round, Sites<Real, Lanes>& sites, int lane) const {
    Coordinates x = numbering.first_site(cell);
    x[0] += (round - colour_sum(x)) & (rounds() - 1);
    if (cell >= cells() || x[0] >= tile.extent[0]) return -1;
    PHISWEEP_UNROLL
    for (int axis = 0; axis < max_dimensions; ++axis) x[axis] += tile.origin[axis];
    const Index index = lattice.index(x);
    const auto hop = [&](int axis, int distance) { return lattice.hop(axis, x[axis], distance); };
    open_in_field(stencil, couplings, lattice, component, values, index, hop, sites, lane);
    return index;
  }
};

// A small lattice as one periodic tile.
template <class Stencil, class Real>
struct WholeLattice {
  using Index = int;
  using Cell = int;

  Stencil stencil;
  const SiteCouplings<Real>& couplings;
  const Lattice& lattice;
  const Rounds& table;
  int component;
  Real* values;

  [[nodiscard]] PHISWEEP_INLINE int cells() const { return table.cells; }
  [[nodiscard]] PHISWEEP_INLINE int rounds() const { return table.count; }
  [[nodiscard]] PHISWEEP_INLINE bool ends_colour(int round) const {
    return (table.colour_ends >> round & 1) != 0;
  }
  static constexpr Cell cell(int number) { return number; }

  template <int Lanes>
  PHISWEEP_INLINE Index open(Cell cell, int round, Sites<Real, Lanes>& sites, int lane) const {
    const Slot slot = cell < table.cells ? table.slots[round * table.cells + cell] : Slot{};
    if (!slot.holds_site()) return -1;
    const auto hop = [&](int axis, int distance) {
      const int period = distance > 0 ? lattice.side[axis] : -lattice.side[axis];
      const int stride = axis == 0 ? 1 : static_cast<int>(lattice.stride[axis]);
      return slot.crosses(axis, distance) ? (distance - period) * stride : distance * stride;
    };
    open_in_field(stencil, couplings, lattice, component, values, slot.site(), hop, sites, lane);
    return slot.site();
  }
};

// The cells that one GPU thread, or one CPU vector, takes through a sweep.
template <class Region, int Lanes>
class CellGroup {
 public:
  PHISWEEP_INLINE CellGroup(const Region& region, int first, int spacing) {
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < Lanes; ++lane) cells_[lane] = region.cell(first + lane * spacing);
  }

  // Applies update(sites) to the cells' sites of one round, and returns what it returns.
  template <class Update>
  PHISWEEP_INLINE int update(const Region& region, int round, Update&& update) const {
    Sites<std::remove_pointer_t<decltype(region.values)>, Lanes> sites;
    std::array<typename Region::Index, Lanes> index;
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < Lanes; ++lane) {
      sites.leave_empty(lane);
      index[lane] = region.open(cells_[lane], round, sites, lane);
    }
    const int accepted = update(sites);
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < Lanes; ++lane) {
      if (index[lane] >= 0) region.values[index[lane]] = sites.phi[lane];
    }
    return accepted;
  }

 private:
  std::array<typename Region::Cell, Lanes> cells_;
};

}  // namespace phisweep
