// Sweeps a tile with one thread, making the hits of 32 cells in vector lanes.
#include "cpu/sweep.hpp"

#include <algorithm>

#include "cpu/column_tile.hpp"
#include "cpu/vectorised.hpp"
#include "phisweep/detail/chain/coupled_regions.hpp"

namespace phisweep::cpu {
namespace {

// The random streams of a tile's cells, and the update that they drive. Kept apart from the
// regions, so that it is compiled once for all stencils.
template <class Real>
class CellStreams {
 public:
  CellStreams(const TileVisit<Real>& visit, int component) : visit_(visit), component_(component) {
    with_streams([](auto& all) { return all.clear(), 0; });
  }

  // Adds the group of cells `first`, `first` + `spacing`, ...
  [[gnu::noinline]] void add_group(int first, uint32_t spacing) const {
    const uint64_t cell = uint64_t{max_cells} * visit_.tile.number + first;
    const StreamOrigin origin{visit_.chain.key, counter_at(cell, visit_.pass, component_), spacing};
    with_streams([&]<class Streams>(std::vector<Streams>& all) {
      all.push_back(vectorised(visit_.instructions, [origin] { return Streams(origin); }));
      return 0;
    });
  }

  template <class AnySites>
  [[gnu::noinline]] int update(size_t group, AnySites& sites) const {
    return with_streams([&](auto& all) {
      const auto apply = [&](const auto& rule) {
        return vectorised(visit_.instructions, [&, rule] {
          // Copies cannot alias, which the vectoriser needs to know.
          auto own_sites = sites;
          auto own_streams = all[group];
          const int accepted = rule(own_sites, own_streams);
          sites.phi = own_sites.phi;
          all[group] = own_streams;
          return accepted;
        });
      };
      if (visit_.pass.purpose == Purpose::metropolis) return apply(visit_.chain.metropolis());
      apply(visit_.chain.reflection());
      return 0;
    });
  }

 private:
  template <class Streams>
  static std::vector<Streams>& streams_of_thread() {
    thread_local std::vector<Streams> all;
    return all;
  }

  template <class Work>
  int with_streams(const Work& work) const {  // NOLINT(modernize-use-nodiscard)
    return with_generator(visit_.shape.generator, [&]<class Family>(Family) {
      return work(streams_of_thread<typename Family::template Streams<lanes>>());
    });
  }

  const TileVisit<Real>& visit_;
  int component_;
};

// A tiny lattice has fewer cells than lanes. TileInField skips absent cells itself, and is faster
// with a constant count.
template <class Real, class Region>
int lanes_used(const Region& region, size_t group) {
  if constexpr (std::is_base_of_v<TileInField<Real>, Region>) return lanes;
  return std::min(lanes, region.cells() - static_cast<int>(group) * lanes);
}

template <class Real, class Region>
uint64_t sweep_region(const TileVisit<Real>& visit, const Region& region, int sweeps) {
  thread_local std::vector<CellGroup<Region, lanes>> groups_of_thread;
  auto& groups = groups_of_thread;
  groups.clear();
  const CellStreams<Real> streams(visit, region.component);
  for (int first = 0; first < region.cells(); first += lanes) {
    groups.emplace_back(region, first, 1);
    streams.add_group(first, 1);
  }

  return scalar(visit.instructions, [&, region] {
    uint64_t accepted = 0;
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      for (int turn = 0; turn < region.rounds(); ++turn) {
        const int round = visit.pass.in_turn(turn, region.rounds());
        for (size_t group = 0; group < groups.size(); ++group) {
          accepted += groups[group].update(
              region, round, [&](auto& sites) { return streams.update(group, sites); },
              lanes_used<Real>(region, group));
        }
      }
    }
    return accepted;
  });
}

// Calls visit(row, its first value in the field, depth) for the rows of a tile's component that are
// at most `reach` deep in its halo. The first value is that at x = 0 of the lattice.
template <class Stencil, class Real, class Visit>
void for_each_row(const TileVisit<Real>& of, int component, int reach, const Visit& visit) {
  const Lattice& lattice = of.lattice;
  const Tile& tile = of.tile;
  const auto margin = [&](int axis) { return axis < Stencil::dimensions ? reach : 0; };
  const auto offset = [&](int axis, int x) {
    return lattice.wrap(axis, tile.origin[axis] + x) * lattice.stride[axis];
  };
  for (int w = -margin(3); w < tile.extent[3] + margin(3); ++w) {
    for (int z = -margin(2); z < tile.extent[2] + margin(2); ++z) {
      Real* sheet = of.field + component * lattice.volume + offset(3, w) + offset(2, z);
      const int outside = halo_depth(z, tile.extent[2]) + halo_depth(w, tile.extent[3]);
      for (int y = -margin(1); y < tile.extent[1] + margin(1); ++y) {
        const int depth = outside + halo_depth(y, tile.extent[1]);
        if (depth <= reach) visit(Coordinates{0, y, z, w}, sheet + offset(1, y), depth);
      }
    }
  }
}

// Calls visit(x in the tile, x in the lattice) for the halo before and after a row.
template <class Visit>
void beside_row(const Lattice& lattice, const Tile& tile, int depth, const Visit& visit) {
  for (int out = 1; out <= depth; ++out) {
    const int after = tile.extent[0] - 1 + out;
    visit(-out, lattice.wrap(0, tile.origin[0] - out));
    visit(after, lattice.wrap(0, tile.origin[0] + after));
  }
}

template <class Stencil, class Real>
uint64_t sweep_buffered(const TileVisit<Real>& visit, int component, int sweeps) {
  using Region = BufferedTile<Stencil, Real>;
  using Layout = typename Region::Layout;
  constexpr int reach = Stencil::any().reach();
  const Lattice& lattice = visit.lattice;
  const Tile& tile = visit.tile;
  thread_local std::vector<Real> buffer(Region::buffer_size(max_components));
  const Region region(visit.chain.couplings, lattice, tile, component, buffer.data());

  for_each_row<Stencil>(visit, component, reach,
                        [&](const Coordinates& row, Real* from, int depth) {
                          Real* to = region.values + Layout::index(row);
                          std::copy_n(from + tile.origin[0], tile.extent[0], to);
                          beside_row(lattice, tile, reach - depth,
                                     [&](int x, int wrapped) { to[x] = from[wrapped]; });
                        });
  if (lattice.components > 1) {
    scalar(visit.instructions, [&] {
      for (int cell = 0; cell < region.cells(); ++cell) {
        region.find_quadratics(lattice, tile, visit.field, cell);
      }
    });
  }
  const uint64_t accepted = sweep_region(visit, region, sweeps);
  for_each_row<Stencil>(visit, component, 0, [&](const Coordinates& row, Real* to, int) {
    std::copy_n(region.values + Layout::index(row), tile.extent[0], to + tile.origin[0]);
  });
  return accepted;
}

template <class Stencil, class Real>
uint64_t sweep_columns(const TileVisit<Real>& visit, int component, int sweeps) {
  using Columns = ColumnTile<Stencil, Real>;
  constexpr int reach = Stencil::any().reach();
  constexpr int longest = Columns::Layout::extent(0);
  const Lattice& lattice = visit.lattice;
  const Tile& tile = visit.tile;
  const int width = tile.extent[0];
  thread_local std::vector<Real> buffer(2 * Columns::size);
  Real* const values = buffer.data();
  Real* const quadratics = lattice.components > 1 ? values + Columns::size : nullptr;
  const Columns columns(visit.chain.couplings, tile, component);
  const CellStreams<Real> streams(visit, component);
  for (const auto& group : columns.groups()) streams.add_group(group.first, group.spacing);

  return vectorised(visit.instructions, [&] {
    for_each_row<Stencil>(
        visit, component, reach, [&](const Coordinates& row, Real* from, int depth) {
          const Real* first = from + tile.origin[0];
          Columns::along_row(row, width, [&](int x, int place) { values[place] = first[x]; });
          beside_row(lattice, tile, reach - depth, [&](int x, int wrapped) {
            values[Columns::place_at(row, x)] = from[wrapped];
          });
          if (quadratics == nullptr || depth > 0) return;
          const auto a = quadratics_of_run<longest>(visit.chain.couplings, lattice, component,
                                                    first - component * lattice.volume, width);
          Columns::along_row(row, width, [&](int x, int place) { quadratics[place] = a[x]; });
        });
    uint64_t accepted = 0;
    for (int round = 0; round < sweeps * Columns::colours; ++round) {
      for (size_t group = 0; group < columns.groups().size(); ++group) {
        const int colour = visit.pass.in_turn(round % Columns::colours, Columns::colours);
        accepted += columns.update(columns.groups()[group], colour, values, quadratics,
                                   [&](auto& sites) { return streams.update(group, sites); });
      }
    }
    for_each_row<Stencil>(visit, component, 0, [&](const Coordinates& row, Real* to, int) {
      Columns::along_row(row, width,
                         [&](int x, int place) { to[tile.origin[0] + x] = values[place]; });
    });
    return accepted;
  });
}

template <class Stencil, class Real>
uint64_t sweep_with_halo(const TileVisit<Real>& visit, int component, int sweeps) {
  if constexpr (Stencil::any().long_tiles) {
    return sweep_columns<Stencil>(visit, component, sweeps);
  } else {
    if constexpr (Stencil::dimensions > 1) {
      if (ColumnTile<Stencil, Real>::suits(visit.tile)) {
        return sweep_columns<Stencil>(visit, component, sweeps);
      }
    }
    return sweep_buffered<Stencil>(visit, component, sweeps);
  }
}

template <Coupled How, class Real>
uint64_t sweep_coupled(const TileVisit<Real>& visit, int sweeps) {
  uint64_t accepted = 0;
  const auto sweep = [&](const auto& region) { accepted += sweep_region(visit, region, sweeps); };
  const auto regions = visit.whole() ? for_each_region_in_field<How, true, Real, decltype(sweep)>
                                     : for_each_region_in_field<How, false, Real, decltype(sweep)>;
  regions(visit.lattice, visit.shape.stencil(), visit.chain, visit.tile, visit.rounds, visit.field,
          sweep);
  return accepted;
}

}  // namespace

template <class Real>
uint64_t sweep_tile(const TileVisit<Real>& visit) {
  const Lattice& lattice = visit.lattice;
  const int sweeps = visit.chain.sweeps_in(visit.pass, visit.whole());
  if (sweeps == 0 || !visit.chain.follows(visit.pass)) return 0;
  if (visit.shape.extended) return sweep_coupled<Coupled::extended>(visit, sweeps);
  if (const TableKinds tables = visit.shape.sums.tables; tables.any()) {
    return tables.links ? sweep_coupled<Coupled::by_links>(visit, sweeps)
                        : sweep_coupled<Coupled::by_tables>(visit, sweeps);
  }
  uint64_t accepted = 0;
  for (int turn = 0; turn < lattice.components; ++turn) {
    const int component = visit.pass.in_turn(turn, lattice.components);
    if (!visit.whole()) {
      accepted += with_tiling<Real>(visit.shape.stencil(), [&]<class Stencil>(Stencil) {
        return sweep_with_halo<Stencil>(visit, component, sweeps);
      });
      continue;
    }
    accepted += with_stencil(visit.shape.stencil(), [&]<class Stencil>(Stencil stencil) {
      const WholeLattice<Stencil, Real> region{stencil,   visit.chain.couplings,
                                               lattice,   visit.rounds,
                                               component, visit.field + component * lattice.volume};
      return sweep_region(visit, region, sweeps);
    });
  }
  return accepted;
}

template uint64_t sweep_tile(const TileVisit<float>&);
template uint64_t sweep_tile(const TileVisit<double>&);

}  // namespace phisweep::cpu
