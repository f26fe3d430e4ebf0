// A region is one component of a tile, as a sweep sees it. All regions have the same members:
//
//   values                 the array that holds the sites
//   cells(), rounds()      a sweep gives each cell at most one site in each round
//   ends_colour(round)     whether later rounds read what this one wrote
//   cell(number)           what a sweep keeps of a cell from round to round
//   beyond(cell, further)  the same for a cell with a higher number
//   open(cell, round, ...) puts that site into a lane, and says where it is
//
// A region with links also has a second_part(), and that of an extended model has its own kind of
// Sites: see coupled_regions.hpp.
#pragma once

#include "phisweep/detail/chain/local_updates.hpp"
#include "phisweep/detail/chain/sweep_order.hpp"

namespace phisweep {

template <class Index>
struct Place {
  Index index;  // in `values`
  bool exists;
};

// What a tuned kernel may assume at compile time. It changes no result.
struct NoAssumptions {
  static constexpr bool scalar = false;  // the field has one component
  static constexpr bool full = false;    // every tile has the largest shape
};
template <bool Scalar, bool Full>
struct Assumptions {
  static constexpr bool scalar = Scalar;
  static constexpr bool full = Full;
};

// The first `length` of `Size` consecutive values, and zeros after them.
template <int Size, bool Aligned, class Real>
PHISWEEP_INLINE std::array<Real, Size> load_run(const Real* first, int length) {
  struct alignas(chunk_bytes) Chunks {
    std::array<Real, Size> values;
  };
  Chunks run{};
#ifdef __CUDA_ARCH__
  const bool whole =
      Aligned || (length >= Size && reinterpret_cast<uintptr_t>(first) % chunk_bytes == 0);
  if (whole) {
    run = *reinterpret_cast<const Chunks*>(first);
    length = 0;
  }
#endif
  PHISWEEP_UNROLL
  for (int along = 0; along < Size; ++along) {
    if (along < length) run.values[along] = first[along];
  }
  return run.values;
}

// The coefficients of phi^2 for one component of `length` sites, the first of which is `site` in
// component 0.
template <int Size, bool Aligned = false, class Real>
PHISWEEP_INLINE std::array<Real, Size> quadratics_of_run(const SiteCouplings<Real>& couplings,
                                                         const Lattice& lattice, int component,
                                                         const Real* site, int length) {
  std::array<Real, Size> a;
  PHISWEEP_UNROLL
  for (Real& value : a) value = couplings.a;
#ifdef __CUDA_ARCH__
#pragma unroll(Aligned ? 3 : 1)  // so that the loads are in flight together
#endif
  for (int count = 1; count < lattice.components; ++count) {
    const int other = count > component ? count : count - 1;
    const auto run = load_run<Size, Aligned>(site + other * lattice.volume, length);
    PHISWEEP_UNROLL
    for (int along = 0; along < Size; ++along) {
      a[along] = with_other_component(a[along], couplings.quartic, run[along]);
    }
  }
  return a;
}

// A tile copied into a buffer with its halo.
template <class Stencil, class Real, class Known = NoAssumptions>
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
        several_components(!Known::scalar && (Known::full || lattice.components > 1)),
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
    if constexpr (Known::full) {
      return {number, held(Layout::index(x)), held(colour_sum(x)), Layout::colours};
    }
    const bool exists = number < cells() && x[0] < width;
    return {number, Layout::index(exists ? x : Coordinates{}), exists ? colour_sum(x) : 0,
            exists ? width - x[0] : 0};
  }

  [[nodiscard]] PHISWEEP_INLINE Cell beyond(const Cell& first, int further) const {
    if constexpr (!Known::full) return cell(first.number + further);
    // `further` is a multiple of a power of 2 above the first's number, so their digits add with no
    // carry, and a thread's cells lie at constant offsets from each other.
    const Coordinates more = numbering.first_site(further);
    return {first.number + further, first.first_index + (Layout::index(more) - Layout::index({})),
            first.first_colour + colour_sum(more) % Layout::colours, Layout::colours};
  }

  [[nodiscard]] PHISWEEP_INLINE Real& quadratic_of(int cell_number, int along) const {
    return quadratics[along * Layout::cells + cell_number];
  }

  // Computes the coefficients of phi^2 for one cell, from the other components in `field`.
  PHISWEEP_INLINE void find_quadratics(const Lattice& lattice, const Tile& tile, const Real* field,
                                       int cell_number) const {
    const Coordinates x = numbering.first_site(cell_number);
    const auto a = quadratics_of_run<Layout::colours, Known::full>(
        couplings, lattice, component, field + lattice.index(tile.origin) + lattice.index(x),
        width - x[0]);
    PHISWEEP_UNROLL
    for (int along = 0; along < Layout::colours; ++along) {
      quadratic_of(cell_number, along) = a[along];
    }
  }

  template <int Lanes>
  PHISWEEP_INLINE Place<Index> open(const Cell& cell, int round, Sites<Real, Lanes>& sites,
                                    int lane) const {
    const int along = (round - cell.first_colour) & (Layout::colours - 1);
    const int index = cell.first_index + along;
    // A place past the cell's end has the round's colour too, so its neighbours are safe to read.
    const bool exists = along < cell.length;
    sites.phi[lane] = exists ? values[index] : no_site<Real>;
    sites.a[lane] = several_components ? quadratic_of(cell.number, along) : couplings.a;
    sites.b[lane] =
        local_field(Stencil{}, couplings, component, values + index,
                    [](int axis, int distance) { return distance * Layout::stride(axis); });
    return {index, exists};
  }
};

// The coefficient of phi^2 at a site of a field that lies as Lattice describes.
template <class Index, class Real>
PHISWEEP_INLINE Real quadratic_in_field(const SiteCouplings<Real>& couplings,
                                        const Lattice& lattice, int component, const Real* site) {
  Real a = couplings.a;
  if (lattice.components == 1) return a;
  PHISWEEP_ROLLED
  for (int other = 0; other < lattice.components; ++other) {
    if (other == component) continue;
    a = with_other_component(a, couplings.quartic,
                             site[(other - component) * static_cast<Index>(lattice.volume)]);
  }
  return a;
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
  static constexpr Cell beyond(Cell first, int further) { return first + further; }

  template <int Lanes>
  PHISWEEP_INLINE Place<Index> open(Cell cell, int round, Sites<Real, Lanes>& sites,
                                    int lane) const {
    Coordinates x = numbering.first_site(cell);
    x[0] += (round - colour_sum(x)) & (rounds() - 1);
    if (cell >= cells() || x[0] >= tile.extent[0]) {
      sites.phi[lane] = sites.a[lane] = sites.b[lane] = no_site<Real>;
      return {0, false};
    }
    PHISWEEP_UNROLL
    for (int axis = 0; axis < max_dimensions; ++axis) x[axis] += tile.origin[axis];
    const Index index = lattice.index(x);
    sites.phi[lane] = values[index];
    sites.a[lane] = quadratic_in_field<Index>(couplings, lattice, component, values + index);
    sites.b[lane] =
        local_field(stencil, couplings, component, values + index, lattice.hops_from(x));
    return {index, true};
  }
};

// A small lattice as one periodic tile.
template <class Stencil, class Real, class Known = NoAssumptions>
struct WholeLattice {
  using Index = int;
  using Cell = int;

  Stencil stencil;
  const SiteCouplings<Real>& couplings;
  const Lattice& lattice;
  const Rounds& table;
  int component;
  Real* values;

  // Offsets in bytes spare the GPU a multiplication for each neighbour.
  struct ByBytes {
    const Real* site;
    PHISWEEP_INLINE Real operator[](int bytes) const {
      return *reinterpret_cast<const Real*>(reinterpret_cast<const char*>(site) + bytes);
    }
  };

  [[nodiscard]] PHISWEEP_INLINE int cells() const { return table.cells; }
  [[nodiscard]] PHISWEEP_INLINE int rounds() const { return table.count; }
  [[nodiscard]] PHISWEEP_INLINE bool ends_colour(int round) const {
    return (table.colour_ends >> round & 1) != 0;
  }
  static constexpr Cell cell(int number) { return number; }
  static constexpr Cell beyond(Cell first, int further) { return first + further; }

  template <int Lanes>
  PHISWEEP_INLINE Place<Index> open(Cell cell, int round, Sites<Real, Lanes>& sites,
                                    int lane) const {
    const Slot slot = table.slot(round, cell);
    const Real* site = values + slot.site();
    sites.phi[lane] = slot.holds_site() ? *site : no_site<Real>;
    sites.a[lane] = Known::scalar ? couplings.a
                                  : quadratic_in_field<Index>(couplings, lattice, component, site);
    sites.b[lane] =
        local_field(stencil, couplings, component, ByBytes{site}, [&](int axis, int distance) {
          const Rounds::Hop& hop = table.hops[Slot::hop_number(axis, distance)];
          return hop.bytes +
                 if_bit(slot.bits, Slot::crossing(axis, distance), hop.more_if_crossing);
        });
    return {slot.site(), slot.holds_site()};
  }
};

template <class Region>
concept HasSecondPart = requires(const Region& region) {
  region.second_part();
};

template <class Region>
concept IsExtended = requires(const Region& region) {
  region.model;
};

// The cells that one GPU thread, or one CPU vector, takes through a sweep.
template <class Region, int Lanes>
class CellGroup {
 public:
  PHISWEEP_INLINE CellGroup(const Region& region, int first, int spacing) {
    cells_[0] = region.cell(first);
    PHISWEEP_EACH_LANE
    for (int lane = 1; lane < Lanes; ++lane)
      cells_[lane] = region.beyond(cells_[0], lane * spacing);
  }

  // Applies update(sites) to the cells' sites of one round, and returns what it returns. Lanes from
  // `used` on are known to have no cell.
  template <class Update>
  PHISWEEP_INLINE int update(const Region& region, int round, Update&& update,
                             int used = Lanes) const {
    using Real = std::remove_pointer_t<decltype(region.values)>;
    std::conditional_t<IsExtended<Region>, PolynomialSites<Real, Lanes>, Sites<Real, Lanes>> sites;
    std::array<decltype(region.open(cells_[0], round, sites, 0)), Lanes> places;
    if (used < Lanes) sites.clear();
    PHISWEEP_EACH_LANE
    for (int lane = 0; lane < used; ++lane) {
      places[lane] = region.open(cells_[lane], round, sites, lane);
    }
    const auto update_into = [&](auto* values) {
      const int moves = update(sites);
      PHISWEEP_EACH_LANE
      for (int lane = 0; lane < used; ++lane) {
        if (places[lane].exists) values[places[lane].index] = sites.phi[lane];
      }
      return moves;
    };
    int accepted = update_into(region.values);
    if constexpr (HasSecondPart<Region>) {
      if (region.second_part() == nullptr) return accepted;
      PHISWEEP_EACH_LANE
      for (int lane = 0; lane < used; ++lane) {
        open_second_part(places[lane], region.couplings.quartic, region.second_part(), sites, lane);
      }
      accepted += update_into(region.second_part());
    }
    return accepted;
  }

 private:
  std::array<typename Region::Cell, Lanes> cells_;
};

}  // namespace phisweep
