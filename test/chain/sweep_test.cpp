// What a sweep is made of: the local energy, and the order of the sites.
#include "phisweep/detail/chain/periodic_cube.hpp"
#include "support.hpp"

using namespace phisweep;
using namespace support;

namespace {

void expect_local_energies(const Action& action, const Lattice& lattice, std::mt19937& random) {
  reference::Field phi = random_field(lattice, random);
  const double before = reference::hamiltonian(couplings_of(action), phi);
  const auto couplings = site_couplings<double>(action, lattice);
  const AnyStencil stencil{lattice.dimensions, action.lambda != 0};
  const SweepOrder order(lattice, stencil, Precision::float64);
  const Rounds rounds = order.rounds();
  const auto check = [&](const auto& region) {
    int visited = 0;
    for (int place = 0; place < region.rounds() * region.cells(); ++place) {
      Sites<double, 1> site{};
      const auto [index, exists] =
          region.open(region.cell(place % region.cells()), place / region.cells(), site, 0);
      if (!exists) continue;
      ++visited;
      const double shift = std::normal_distribution()(random);
      const double next = region.values[index] += shift;
      const double exact = reference::hamiltonian(couplings_of(action), phi) - before;
      region.values[index] = site.phi[0];
      const double local =
          energy_change(site.a[0], couplings.quartic, site.b[0], site.phi[0], shift, next);
      BOOST_TEST_REQUIRE(std::abs(local * action.temperature * std::numbers::ln2 - exact) < 1e-9);
    }
    BOOST_TEST(visited == lattice.volume);
  };
  for (int component = 0; component < lattice.components; ++component) {
    double* values = &phi.values[component * lattice.volume];
    check(WholeLattice<AnyStencil, double>{stencil, couplings, lattice, rounds, component, values});
    check(TileInField<double>{stencil, couplings, lattice, order.tiles()[0], component, values});
  }
}

// When a site is updated. Sites with the same phase and colour may be updated at once, and so may
// those of different tiles in one phase, whatever their colours.
struct Turn {
  int phase = -1, tile = 0, colour = 0;
};

std::vector<Turn> turns_of(const Lattice& lattice, AnyStencil stencil, Precision precision) {
  const SweepOrder order(lattice, stencil, precision);
  std::vector<Turn> turns(lattice.volume);
  int repeated = 0;
  const auto visit = [&](int64_t site, Turn turn) {
    repeated += static_cast<int>(std::exchange(turns.at(site), turn).phase >= 0);
  };
  const Rounds rounds = order.rounds();
  BOOST_TEST((rounds.count <= 64 && rounds.cells * bytes_of(precision) <= 4 * max_cells));
  for (int place = 0; place < rounds.count * rounds.cells; ++place) {
    const uint64_t earlier = (uint64_t{1} << place / rounds.cells) - 1;
    const Slot slot = rounds.slot(place / rounds.cells, place % rounds.cells);
    if (slot.holds_site()) visit(slot.site(), {0, 0, std::popcount(rounds.colour_ends & earlier)});
  }
  for (int phase = 0; !order.whole() && phase < order.phases(); ++phase) {
    for (int number = order.first_tile(phase); number < order.first_tile(phase + 1); ++number) {
      const Tile& tile = order.tiles()[number];
      const TileCells cells(stencil, bytes_of(precision), tile.extent);
      for (int axis = 0; axis < max_dimensions; ++axis) {
        BOOST_TEST_REQUIRE(tile.extent[axis] <= largest_tile(stencil, bytes_of(precision))[axis]);
      }
      for (int cell = 0; cell < cells.count(); ++cell) {
        Coordinates x = cells.first_site(cell);
        for (int along = 0; along < colours_of(stencil) && x[0] < tile.extent[0]; ++along, ++x[0]) {
          visit(lattice.index(tile.origin) + lattice.index(x),
                {phase, number, colour_sum(x) % colours_of(stencil)});
        }
      }
    }
  }
  BOOST_TEST(repeated == 0);
  BOOST_TEST(SweepOrder::tile_count(lattice, stencil, precision) == std::ssize(order.tiles()));
  return turns;
}

void expect_no_neighbours_together(const std::vector<int>& sides, int components, bool wide,
                                   Precision precision) {
  const Lattice lattice(sides, components);
  const std::vector<Turn> turns =
      turns_of(lattice, {lattice.dimensions, wide, has_long_tiles(lattice, precision)}, precision);
  int faults = 0;
  for (int site = 0; site < lattice.volume; ++site) {
    const Turn mine = turns[site];
    const auto compare = [&](int neighbour) {
      const Turn other = turns[neighbour];
      faults += static_cast<int>(neighbour != site && other.phase == mine.phase &&
                                 (other.tile != mine.tile || other.colour == mine.colour));
    };
    faults += static_cast<int>(mine.phase < 0);
    for (int axis = 0; axis < lattice.dimensions; ++axis) {
      const int ahead = reference::moved(sides, site, axis, 1);
      compare(ahead);
      for (int second = 0; wide && second <= axis; ++second) {
        compare(reference::moved(sides, ahead, second, 1));
        compare(reference::moved(sides, ahead, second, -1));
      }
    }
  }
  BOOST_TEST(faults == 0, size_setting(sides) << " N=" << components << " wide=" << wide);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sweep)

BOOST_AUTO_TEST_CASE(a_local_energy_change_is_the_change_of_the_total) {
  std::mt19937 random(1);
  const std::vector<std::vector<int>> shapes{{2},       {3},          {9},         {2, 2},
                                             {3, 2},    {4, 7},       {2, 3, 2},   {3, 3, 3},
                                             {5, 4, 6}, {2, 2, 2, 2}, {3, 2, 5, 3}};
  for (const auto& sides : shapes) {
    for (const int components : {1, 3}) {
      for (const Action& action : {Action{1, 0.3, 6, 0, 0, 1}, Action{-1.3, -0.7, 5, 0.8, 0.4, 1.7},
                                   Action{0.6, -9, 2, -0.2, 0, 1}}) {
        expect_local_energies(action, Lattice(sides, components), random);
      }
    }
  }
  expect_local_energies({1, 0.3, 6, 0.5, 0.1, 1}, Lattice({3, 4}, 16), random);
}

BOOST_AUTO_TEST_CASE(no_two_sites_updated_together_are_neighbours) {
  std::vector<std::vector<int>> shapes{
      {32, 32, 32}, {28, 28, 28}, {12, 12, 12},     {181, 181},      {32768},
      {32767},      {9, 9, 9, 9}, {16, 16, 16, 16}, {3, 3, 3, 3000}, {2, 2, 2, 5000},
      {3, 3, 4000}, {64, 64, 64}, {128, 32, 32}};
  std::mt19937 random(3);
  constexpr std::array longest{70000, 400, 70, 22};
  for (int trial = 0; trial < 240; ++trial) {
    auto& sides = shapes.emplace_back(1 + trial % 4);
    for (int& side : sides) {
      side = 2 + static_cast<int>(random() % (random() % 3 == 0 ? 5 : longest[trial % 4]));
    }
  }
  for (size_t number = 0; number < shapes.size(); ++number) {
    for (const bool wide : {false, true}) {
      // Many components make even a small lattice tiled.
      expect_no_neighbours_together(shapes[number], 1, wide, Precision::float32);
      expect_no_neighbours_together(shapes[number], number % 8 < 4 ? 16 : 1, wide,
                                    Precision::float64);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_periodic_cube_is_the_whole_lattice_of_its_size) {
  std::mt19937 random(4);
  const auto compare = [&]<int Side, bool Wide>(const PeriodicCube<Side, Wide>*) {
    const Lattice lattice({Side, Side, Side}, 1);
    const std::vector<double> phi = random_field(lattice, random).values;
    std::vector<float> values(phi.begin(), phi.end());
    const auto couplings = site_couplings<float>({.gamma = 1, .lambda = Wide ? 0.5 : 0}, lattice);
    const SweepOrder order(lattice, {3, Wide}, Precision::float32);
    const Rounds rounds = order.rounds();
    const WholeLattice<AnyStencil, float> table{{3, Wide}, couplings, lattice,
                                                rounds,    0,         values.data()};
    const PeriodicCube<Side, Wide> cube{couplings, values.data()};
    BOOST_TEST_REQUIRE((table.cells() == cube.cells() && table.rounds() == cube.rounds()));
    for (int place = 0; place < lattice.volume; ++place) {
      const int round = place / cube.cells();
      Sites<float, 2> sites{};
      BOOST_TEST_REQUIRE(table.open(place % cube.cells(), round, sites, 0).index ==
                         cube.open(cube.beyond(cube.cell(place % cube.cells() % 1024),
                                               place % cube.cells() / 1024 * 1024),
                                   round, sites, 1)
                             .index);
      BOOST_TEST_REQUIRE(
          (sites.b[0] == sites.b[1] && table.ends_colour(round) == cube.ends_colour(round)));
    }
  };
  compare(static_cast<PeriodicCube<8, true>*>(nullptr));
  compare(static_cast<PeriodicCube<8, false>*>(nullptr));
  compare(static_cast<PeriodicCube<32, true>*>(nullptr));
  compare(static_cast<PeriodicCube<32, false>*>(nullptr));
}

BOOST_AUTO_TEST_SUITE_END()
