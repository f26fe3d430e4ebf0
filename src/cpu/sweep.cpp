// Sweeps a tile with one thread. The neighbours of 32 cells' sites are summed one by one, and their
// hits are made in vector lanes.
#include "cpu/sweep.hpp"

#include <algorithm>

#include "cpu/vectorised.hpp"
#include "phisweep/regions.hpp"

namespace phisweep::cpu {
namespace {

// The random streams of a tile's cells, and the update that they drive. Kept apart from the
// regions, so that it is compiled once for all stencils.
template <class Real>
class Updater {
 public:
  Updater(const TileVisit<Real>& visit, int component, int cells) : visit_(visit) {
    with_streams([&]<class Streams>(std::vector<Streams>& all) {
      all.clear();
      for (int first = 0; first < cells; first += lanes) {
        const uint64_t cell = uint64_t{max_cells} * visit.tile + first;
        const StreamOrigin origin{visit.chain.key, counter_at(cell, visit.pass, component), 1};
        all.push_back(vectorised(visit.instructions, [&] { return Streams(origin); }));
      }
      return 0;
    });
  }

  [[gnu::noinline]] int update(size_t group, Sites<Real, lanes>& sites) const {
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
};

template <class Real, class Region>
uint64_t sweep_region(const TileVisit<Real>& visit, const Region& region, int sweeps) {
  thread_local std::vector<CellGroup<Region, lanes>> groups_of_thread;
  auto& groups = groups_of_thread;
  groups.clear();
  for (int first = 0; first < region.cells(); first += lanes) groups.emplace_back(region, first, 1);
  const Updater<Real> updater(visit, region.component, region.cells());

  // Scalar code needs fused multiply-adds, and gains nothing from wider vectors.
  return vectorised(std::min(visit.instructions, InstructionSet::avx2), [&, region] {
    uint64_t accepted = 0;
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      for (int round = 0; round < region.rounds(); ++round) {
        for (size_t group = 0; group < groups.size(); ++group) {
          accepted += groups[group].update(
              region, round, [&](auto& sites) { return updater.update(group, sites); });
        }
      }
    }
    return accepted;
  });
}

// Calls visit(x, depth) for the rows of a tile that are at most `reach` deep in its halo.
template <class Stencil, class Visit>
void for_each_row(const Tile& tile, int reach, const Visit& visit) {
  const auto margin = [&](int axis) { return axis < Stencil::dimensions ? reach : 0; };
  for (int w = -margin(3); w < tile.extent[3] + margin(3); ++w) {
    for (int z = -margin(2); z < tile.extent[2] + margin(2); ++z) {
      for (int y = -margin(1); y < tile.extent[1] + margin(1); ++y) {
        const int depth = halo_depth(y, tile.extent[1]) + halo_depth(z, tile.extent[2]) +
                          halo_depth(w, tile.extent[3]);
        if (depth <= reach) visit(Coordinates{0, y, z, w}, depth);
      }
    }
  }
}

template <class Stencil, class Real>
uint64_t sweep_buffered(const TileVisit<Real>& visit, int component, int sweeps) {
  using Region = BufferedTile<Stencil, Real>;
  using Layout = typename Region::Layout;
  const Lattice& lattice = visit.shape.lattice();
  const Tile& tile = visit.schedule.tiles()[visit.tile];
  thread_local std::vector<Real> buffer(Region::buffer_size(max_components));
  const Region region(visit.chain.couplings, lattice, tile, component, buffer.data());
  const auto row_in_field = [&](Coordinates x) {
    for (int axis = 1; axis < max_dimensions; ++axis) {
      x[axis] = lattice.wrap(axis, tile.origin[axis] + x[axis]);
    }
    return visit.field + component * lattice.volume + lattice.index(x);
  };

  constexpr int reach = Stencil::any().reach();
  for_each_row<Stencil>(tile, reach, [&](const Coordinates& x, int depth) {
    const Real* from = row_in_field(x);
    Real* to = region.values + Layout::index(x);
    std::copy_n(from + tile.origin[0], tile.extent[0], to);
    for (int out = 1; out <= reach - depth; ++out) {
      for (const int beside : {-out, tile.extent[0] - 1 + out}) {
        to[beside] = from[lattice.wrap(0, tile.origin[0] + beside)];
      }
    }
  });
  if (lattice.components > 1) {
    vectorised(visit.instructions, [&] {
      for (int cell = 0; cell < region.cells(); ++cell) {
        region.find_quadratics(lattice, tile, visit.field, cell);
      }
    });
  }
  const uint64_t accepted = sweep_region(visit, region, sweeps);
  for_each_row<Stencil>(tile, 0, [&](const Coordinates& x, int) {
    std::copy_n(region.values + Layout::index(x), tile.extent[0], row_in_field(x) + tile.origin[0]);
  });
  return accepted;
}

}  // namespace

template <class Real>
uint64_t sweep_tile(const TileVisit<Real>& visit) {
  const Lattice& lattice = visit.shape.lattice();
  const Rounds rounds = visit.schedule.rounds();
  const int sweeps = visit.chain.sweeps_in(visit.pass, visit.schedule.whole());
  uint64_t accepted = 0;
  for (int component = 0; component < lattice.components && sweeps > 0; ++component) {
    accepted += with_stencil(visit.shape.stencil(), [&]<class Stencil>(Stencil stencil) {
      if (!visit.schedule.whole()) return sweep_buffered<Stencil>(visit, component, sweeps);
      const WholeLattice<Stencil, Real> region{stencil,   visit.chain.couplings,
                                               lattice,   rounds,
                                               component, visit.field + component * lattice.volume};
      return sweep_region(visit, region, sweeps);
    });
  }
  return accepted;
}

template uint64_t sweep_tile(const TileVisit<float>&);
template uint64_t sweep_tile(const TileVisit<double>&);

}  // namespace phisweep::cpu
