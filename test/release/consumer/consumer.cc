// Uses the interface of release 0.1.0 as a program of that time could. Aggregates are filled by
// position and read by name, so that a member may be added at the end, but none moved or renamed.
// No check depends on the bits of a chain, which the run files beside this folder pin.
#include <fstream>
#include <iostream>
#include <numeric>
#include <phisweep/accept.hpp>
#include <phisweep/action.hpp>
#include <phisweep/backend.hpp>
#include <phisweep/block.hpp>
#include <phisweep/chain.hpp>
#include <phisweep/cluster.hpp>
#include <phisweep/coupled_regions.hpp>
#include <phisweep/coupled_sums.hpp>
#include <phisweep/couplings.hpp>
#include <phisweep/errors.hpp>
#include <phisweep/exact_sum.hpp>
#include <phisweep/force.hpp>
#include <phisweep/forest.hpp>
#include <phisweep/hmc.hpp>
#include <phisweep/lattice.hpp>
#include <phisweep/lens.hpp>
#include <phisweep/linearised.hpp>
#include <phisweep/links.hpp>
#include <phisweep/local_updates.hpp>
#include <phisweep/motion.hpp>
#include <phisweep/observable.hpp>
#include <phisweep/periodic_cube.hpp>
#include <phisweep/point.hpp>
#include <phisweep/portable.hpp>
#include <phisweep/portable_math.hpp>
#include <phisweep/random.hpp>
#include <phisweep/regions.hpp>
#include <phisweep/run.hpp>
#include <phisweep/schedule.hpp>
#include <phisweep/summary.hpp>
#include <phisweep/sums.hpp>
#include <phisweep/tables.hpp>
#include <phisweep/tile.hpp>
#include <phisweep/timetable.hpp>

// Its names hide any that a later version adds to the library.
namespace consumer {

using namespace phisweep;

int failures = 0;

void check(bool holds, const char* text, int line) {
  if (holds) return;
  ++failures;
  std::cerr << "line " << line << ": " << text << '\n';
}
#define CHECK(...) check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)

bool close(double value, double expected, double tolerance = 1e-12) {
  return std::abs(value - expected) <= tolerance;
}

template <class Error, class Work>
bool throws(const Work& work) {
  try {
    work();
  } catch (const Error&) {
    return true;
  }
  return false;
}

constexpr Key some_key{1, 2};
constexpr Action free_action{.mass2 = 1};
constexpr AnyStencil narrow{2, false};

// Two components on 4 x 4, with the same value everywhere.
struct Plane {
  Lattice lattice{{4, 4}, 2};
  Tile tile{{0, 0, 0, 0}, {4, 4, 1, 1}};
  std::vector<portable::Phase> waves = lowest_waves(lattice);
  std::vector<double> field = std::vector<double>(32, 0.5);
  std::vector<Chain> chains{{free_action, {2, 1, 0.5, 1, 1, 1, 4, 1}, some_key, {}, {0.1, 0}}};
  ChainConstants<double> constants{chains[0], lattice};
};

// ---- Numbers and geometry. ----

PHISWEEP_CALLED int doubled(int value) { return 2 * value; }

PHISWEEP_INLINE int sum_by_macros() {
  int sum = 0;
  const auto add = [&] PHISWEEP_WORK(int value) { sum += doubled(value); };
  PHISWEEP_UNROLL
  for (int value = 0; value < 2; ++value) add(value);
  PHISWEEP_ROLLED
  for (int value = 0; value < 2; ++value) add(value);
  PHISWEEP_EACH_LANE
  for (int value = 0; value < 2; ++value) add(value);
  return sum;
}

void use_arithmetic() {
  CHECK(sum_by_macros() == 6 && phisweep::fma(2.0, 3.0, 1.0) == 7 && ceil_div(7, 2) == 4);
  CHECK(count_negative(-1) == 1 && if_bit(6, 2, 9) == 9 && held(3) == 3);
  CHECK(close(portable::exp2(0.5), std::sqrt(2.0)) && close(portable::log(3), std::log(3.0)));
  const portable::Phase quarter = portable::phase(0.25);
  CHECK(quarter.cos == 0 && quarter.sin == 1 && portable::Phase{1, 2}.sin == 2);

  ExactSum sum;
  for (const double term : {1e30, 1.0, -1e30}) sum.add(term);
  sum += ExactSum(sum);
  CHECK(sum.value() == 2);

  const Complex<double> z{1, 2};
  CHECK(z.re == 1 && z.im == 2 && z.conjugate().im == -2 && z.norm() == 5 && (z + z).im == 4);
  CHECK((z * z).re == -3 && (z * 2.0).re == 2 && z.plus(z, z).im == 6 && z.plus(2.0, z).re == 3);
  CHECK(close(turn_back(0.3).im, -std::sin(0.3)));

  const Linearised x = Linearised::mean_at(5, 4);
  CHECK(x.value == 4 && x.slopes[0].first == 5 && Linearised::of(1, 3, x).slopes[0].second == 3);
  CHECK((x * x + x - 2 / x).value == 19.5 && sqrt(x).slopes[0].second == 0.25);
  CHECK(close(acosh(x).value, std::acosh(4.0)) && Linearised::of(1, 2, x, 3, x).slopes.size() == 2);
}

void use_random_numbers() {
  CHECK(philox(Block{}, Key{}) == Block{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  uint32_t number = 0;
  for (const Purpose purpose :
       {Purpose::start, Purpose::metropolis, Purpose::reflection, Purpose::direction, Purpose::bond,
        Purpose::flip, Purpose::momentum, Purpose::trajectory, Purpose::exchange, Purpose::velocity,
        Purpose::disorder}) {
    CHECK(static_cast<uint32_t>(purpose) == number++);
  }
  const Pass pass{7, Purpose::metropolis, 2};
  CHECK(pass.step == 7 && pass.purpose == Purpose::metropolis && pass.index == 2);
  CHECK(counter_at(3, pass, 1) == Block{3, 7, 0x10020000, 0x10000000});
  CHECK(max_steps == uint64_t{1} << 40 && max_passes == 4096 && max_hits == 1024);
  CHECK(close(uniform(1U << 31, 0), 0.5) && close(gaussian({1U << 31, 0, 0, 0}), 1.1774100225155));

  const StreamOrigin origin{some_key, {5}, 3, 0};
  CHECK(origin.key == some_key && origin.counter[0] == 5 && origin.spacing == 3 && !origin.drawn);
  Words<2> words{};
  Philox<2> plain(origin);
  plain.draw(words);
  CHECK(words[1] == origin.block(1, 0)[0] && plain.spare(0) != origin.spare(0));
  GeneratorFamily<HybridTaus>::Streams<2> hybrid(origin);
  hybrid.draw(words);
  CHECK(words[0] != words[1] && hybrid.spare(1) == plain.spare(1));
  using Taus = Tausworthe<31, 13, 12>;
  CHECK(Taus::surplus == 1 && Taus::advanced(Taus::seeded(0)) != 0);
  const auto is_philox = []<class Family>(Family) {
    return std::is_same_v<Family, GeneratorFamily<Philox>>;
  };
  CHECK(with_generator(Generator::philox, is_philox));
  CHECK(!with_generator(Generator::hybrid_taus, is_philox));

  CHECK(near_tie > 0 && close(rough_exp2(-1), 0.5, 1e-6));
  CHECK(accepts(0.9, 1U << 31, 0) && !accepts(1.1, 1U << 31, 0));
  std::array<float, 2> excess{};
  test_moves(std::array{-1.0, 50.0}, words, hybrid, excess);
  CHECK(excess[0] < 0 && excess[1] > 0);
}

void use_lattices() {
  CHECK(max_dimensions == 4 && max_components >= 16 && max_side >= 1 << 30);
  CHECK(max_volume >= int64_t{1} << 40 && axis_names[3] == 'w');
  CHECK(bytes_of(Precision::float32) == 4);
  CHECK(with_real(Precision::float64, [](auto real) { return sizeof real; }) == 8);
  const Lattice lattice({4, 6, 5}, 2);
  CHECK(lattice.dimensions == 3 && lattice.components == 2 && lattice.side[1] == 6);
  CHECK(lattice.stride[2] == 24 && lattice.volume == 120 && lattice.values() == 240);
  CHECK(lattice.sides().size() == 3 && lattice.longest_side() == 6 && lattice != Lattice());
  CHECK(lattice.wrap(0, -1) == 3 && lattice.index({1, 2, 3}) == 81 && lattice.hop(1, 5, 1) == -20);
  const Lattice::Hops hops = lattice.hops_from(lattice.coordinates(81));
  CHECK(&hops.lattice == &lattice && hops.from == Coordinates{1, 2, 3} && hops(2, 1) == 24);
  CHECK(moved({}, 1, -1)[1] == -1 && offset_of({1, 1}, hops) == 5);
  CHECK(centred(lattice, 0, 0.5)[1] == -1.5 && on_axis("m", 1) == "m_y");
  CHECK(site_shape(lattice, {2}) == std::vector<int64_t>{2, 5, 6, 4});

  const AnyStencil wide{3, true, false};
  CHECK(wide.dimensions == 3 && wide.wide && !wide.long_tiles && wide.reach() == 2);
  using Fixed = FixedStencil<3, true>;
  CHECK(Fixed::any() == wide && Fixed::dimensions == 3 && Fixed::wide);
  const auto any = [](auto stencil) { return stencil.any(); };
  CHECK(with_stencil(wide, any) == wide && with_tiling<float>({3, true, true}, any).long_tiles);
  with_dimensions(lattice, [](auto dimensions) { CHECK(dimensions() == 3); });
}

void use_tiles() {
  const Tile tile{{1, 2, 3, 0}, {8, 4, 2, 1}, 5};
  CHECK(tile.origin[1] == 2 && tile.extent[0] == 8 && tile.number == 5 && tile.volume() == 64);
  CHECK(largest_extent_of({tile}) == tile.extent && max_cells == 4096 && chunk_bytes == 16);
  const AnyStencil stencil{3, true};
  const Lattice lattice({64, 32, 32}, 1);
  CHECK(largest_tile(stencil, 4) == Coordinates{32, 16, 16, 1});
  CHECK(!has_long_tiles(lattice, Precision::float32) && tiles_are_full(lattice, stencil, 4));
  CHECK(colours_of(stencil) == 8 && colour_sum({1, 1, 1, 1}) == 10 && halo_depth(-2, 8) == 2);
  const TileCells cells(stencil, 4, tile.extent);
  CHECK(cells.count() == 8 && cells.in_band() == 1 && cells.first_site(5) == Coordinates{0, 1, 1});
  using Layout = HaloLayout<FixedStencil<3, true>, float>;
  CHECK(Layout::chunk == 4 && Layout::extent(0) == 32 && Layout::margin(1) == 2);
  CHECK(Layout::stride(1) == 40 && Layout::index({}) == 1684 && Layout::size == 16000);
  CHECK(Layout::sites == 8192 && Layout::colours == 8 && Layout::cells == 1024);

  CHECK(chain_version >= 1 && whole_lattice_bytes == 128 << 10);
  const AxisCut cut(lattice, stencil, Precision::float32, 0);
  CHECK(cut.pieces() == 2 && cut.boundary(1) == 32);
  const Schedule tiled(lattice, stencil, Precision::float32);
  CHECK(!tiled.whole() && !Schedule::is_whole(lattice, Precision::float32));
  CHECK(Schedule::tile_count(lattice, stencil, Precision::float32) == 8);
  CHECK(tiled.tiles().size() == 8 && tiled.largest_extent()[0] == 32);
  CHECK(tiled.phases() > 1 && tiled.first_tile(1) == tiled.tiles_in(0));
  int visits = 0;
  for_each_phase(tiled, {.overrelaxation = 1}, 0, [&](const Pass&, int) { ++visits; });
  CHECK(visits == 2 * tiled.phases());
  for_each_pass(0, true, 2, 1, [&](const Pass&) { --visits; });
  CHECK(visits == 2 * tiled.phases() - 3);

  const Schedule whole(Lattice({4, 4}, 1), narrow, Precision::float32);
  const Rounds rounds = whole.rounds();
  CHECK(rounds.cells * rounds.count >= 16 && rounds.colour_ends != 0);
  CHECK(rounds.slots == whole.slots().data() && rounds.slot(0, 0).holds_site());
  const Rounds::Hop hop = rounds.hops[Slot::hop_number(0, 1)];
  CHECK(hop.bytes == 4 && hop.more_if_crossing == -16);
  const Slot slot{Slot::empty | Slot::crossing(0, 1) | 7};
  CHECK(slot.bits == 0x48007 && slot.site() == 7 && !slot.holds_site());
}

// ---- The model, and what kernels are made of. ----

void use_the_model() {
  const Action action{2, 3, 4, 5, 6, 7};
  CHECK(action.stiffness == 2 && action.mass2 == 3 && action.gamma == 4 && action.lambda == 5);
  CHECK(action.field == 6 && action.temperature == 7 && action.kinetic(1) == 7);
  CHECK(action.dispersion(1) == 10 && close(action.energy_unit(), 7 * std::log(2.0)));
  CHECK(Action{}.stiffness == 1 && Action{}.temperature == 1 && Action{}.mass2 == 0);
  const Plane plane;
  const Lattice& lattice = plane.lattice;
  CHECK(softest_mode(action, lattice) == 3 && least_kinetic(action, lattice) == 0);
  CHECK(stiffest_mode(action, lattice) == 336);
  CHECK(close(sampled_mass2(action, lattice, Precision::float32), 3, 1e-3));
  CHECK(close(wave_number2(lattice, plane.waves.data(), {1, 2}), 6));
  CHECK(site_couplings<float>(action, lattice).diagonal < 0);

  const SiteCouplings<double> couplings{1, 2, 3, 4, {5, 5}, 6};
  CHECK(couplings.a == 1 && couplings.quartic == 2 && couplings.near == 3);
  CHECK(couplings.diagonal == 4 && couplings.two_step[1] == 5 && couplings.field == 6);
  const double* field = plane.field.data();
  CHECK(pull(narrow, couplings, 0, field, lattice.hops_from({})) == 12);
  CHECK(stiffened(1.0, 2.0, 3.0) == 37 && energy_rise(1.0, 1.0, 1.0, 0.0, 2.0, 2.0) == 18);
  const std::vector<Complex<double>> links(32, {1, 0});
  CHECK(psi_at(lattice, field, 3).im == 0.5);
  CHECK(linked_pull_in_field(narrow, couplings, lattice, field, links.data(), 0).im == 6);
  const auto one = [](auto...) { return Complex<double>{1, 0}; };
  CHECK(linked_pull(narrow, couplings, one, one).re == 12);

  const SiteEnergy energy{1, 2, 3, 4, 6, 7};
  CHECK(energy.phi == 1 && energy.length2 == 2 && energy.a == 3 && energy.quartic == 4);
  CHECK(energy.neighbours == 6 && energy.source == 7 && energy.slope() == 25);
  CHECK(energy.share() == 1);
  const Force<double> force{lattice, narrow, plane.constants.couplings, plane.constants.tables};
  CHECK(&force.lattice == &lattice && force.stencil == narrow && force.couplings.a > 0);
  CHECK(force.tables.mass2 == nullptr);
  force.at(field, 0, [](int64_t, const SiteEnergy& own) {
    CHECK(close(own.slope() * free_action.energy_unit(), 0.5));
  });
}

void use_tables() {
  const Lattice lattice({2}, 2);
  const TableKinds kinds{true, false, true};
  CHECK(kinds.mass2 && !kinds.field && kinds.links && kinds.any() && kinds != TableKinds{});
  CHECK(kinds.listed() == std::vector{Table::mass2, Table::links});
  CHECK(kinds.values_per_site(lattice) == 3 && size_of(Table::links, lattice) == 2);
  Tables given{{1, 2}, {3, 4}, {0, 0}, "folder"};
  CHECK(given.mass2[1] == 2 && given.field == given[Table::field] && given.links.size() == 2);
  CHECK(given.folder == "folder" && HostArray<double>(given.mass2).size() == 2);

  TableCopies<double> copies;
  const auto tables = std::make_shared<const Tables>(given);
  const TableView<double> view = copies.view(tables, free_action);
  copies.drop_unused();
  CHECK(view.mass2[1] == 2 && view.field[0] == 3 && view.links[0].re == 1 && view.per_energy > 1);
  CHECK(view.a_at(1, 0.0) == view.a_with(0.0, 2) && view.b_at(0, 0, 0.0) == view.b_with(0.0, 3));
  const std::vector<Chain> chains{{free_action, {}, some_key, tables}};
  CHECK(constants_of(chains, lattice, copies)[0].tables.mass2 == view.mass2);

  const CouplingFacts facts{"name", lattice, kinds, true, false, 1, 2, 3};
  const Couplings::Reader reader = [](Table, int64_t, double time, std::span<double> values) {
    std::fill(values.begin(), values.end(), time + 1);
  };
  const Couplings couplings(facts, reader);
  CHECK(couplings.identity == "name" && couplings.lattice == lattice && couplings.kinds == kinds);
  CHECK(couplings.depends_on_time && !couplings.rotates && couplings.least_mass2 == 1);
  CHECK(couplings.most_mass2 == 2 && couplings.least_edge_mass2 == 3 && couplings.read);
  CHECK(couplings.make(2).links[1] == 3 && couplings.tables()->mass2[0] == 1);
  CHECK(Couplings(facts, reader, "folder").make(0).folder == "folder");
}

void use_chains() {
  const Update update{2, 3, 0.5, 4, 5, 6, 7, 8};
  CHECK(update.hits == 2 && update.local_sweeps == 3 && update.step == 0.5);
  CHECK(update.overrelaxation == 4 && update.cluster == 5 && update.hmc == 6);
  CHECK(update.hmc_steps == 7 && update.hmc_mass2 == 8 && update != Update{});
  CHECK(update.hits_per_step() == 6 && update.updates_per_step() == 57 && Update{}.hits == 4);
  const Chain chain{free_action, update, some_key, nullptr, Motion{1, 2}};
  CHECK(chain.action.mass2 == 1 && chain.update == update && chain.key == some_key);
  CHECK(!chain.tables && chain.motion.dt == 1 && chain.motion.sum_phi2 == 2);
  CHECK(most_of({&chain, 1}).hmc_steps == 7);
  const Fill fill{2, 0};
  CHECK(fill.uniform == 2 && fill.deviation == 0 && fill.at(some_key, 0, 0) == 2);

  const ChainConstants<float> constants(chain, Lattice({4}, 1));
  CHECK(constants.key == some_key && constants.hits == 2 && constants.local_sweeps == 3);
  CHECK(constants.overrelaxation == 4 && constants.cluster == 5 && constants.couplings.a > 0);
  CHECK(constants.sweeps_in({0, Purpose::metropolis, 0}, false) == 3);
  CHECK(constants.proposal.shift(0) == -Proposal<float>(0.5).shift(0xFFFF));
  const Metropolis<float> metropolis = constants.metropolis();
  const Reflection<float> reflection = constants.reflection();
  CHECK(metropolis.quartic == 0 && metropolis.hits == 2 && metropolis.proposal.shift(0) < 0);
  CHECK(reflection.quartic == 0 && reflection.centre(1, 4) == 2);

  Sites<float, 1> sites{{3}, {1}, {4}};
  HybridTaus<1> streams({some_key, {}, 1});
  CHECK(reflection(sites, streams) == 1 && sites.phi[0] == 1 && sites.a[0] == 1 && sites.b[0] == 4);
  CHECK(try_moves(sites, 0.0F, streams, [](int, uint32_t) { return 1.0F; }) == 1);
  sites.clear();
  CHECK(metropolis(sites, streams) == 0 && std::isnan(no_site<float>));
}

// Adds 1 to each site of a region, and returns how many there are.
template <class Region>
int raise_sites(const Region& region) {
  int raised = 0;
  for (int round = 0; round < region.rounds(); ++round) {
    for (int cell = 0; cell < region.cells(); ++cell) {
      raised += CellGroup<Region, 1>(region, cell, 1).update(region, round, [](auto& sites) {
        return static_cast<int>(!std::isnan(++sites.phi[0]));
      });
    }
  }
  CHECK(region.ends_colour(region.rounds() - 1) && region.values != nullptr);
  CHECK(region.couplings.a > 0 && region.component < 2);
  const typename Region::Cell cell = region.beyond(region.cell(0), 0);
  Sites<std::remove_pointer_t<decltype(region.values)>, 1> sites{};
  const Place<typename Region::Index> place = region.open(cell, 0, sites, 0);
  CHECK(place.exists && sites.phi[0] == region.values[place.index]);
  return raised;
}

void use_regions() {
  Plane plane;
  const Lattice& lattice = plane.lattice;
  const SiteCouplings<double>& couplings = plane.constants.couplings;
  double* field = plane.field.data();
  CHECK(load_run<2, false>(field, 1) == std::array{0.5, 0.0});
  CHECK(quadratics_of_run<2>(couplings, lattice, 0, field, 2)[1] == couplings.a);
  CHECK(quadratic_in_field<int>(couplings, lattice, 0, field) == couplings.a);
  CHECK(!Nothing::scalar && !Nothing::full && Granted<true, false>::scalar);
  CHECK(Granted<false, true>::full && Place<int>{3, true}.index == 3);

  const Schedule schedule(lattice, narrow, Precision::float64);
  const Rounds rounds = schedule.rounds();
  using Whole = WholeLattice<AnyStencil, double>;
  const Whole whole{narrow, couplings, lattice, rounds, 0, field};
  CHECK(raise_sites(whole) == 16 && whole.stencil == narrow && &whole.table == &rounds);
  CHECK(&whole.lattice == &lattice && Whole::ByBytes{.site = field}[8] == 1.5);
  const TileInField<double> in_field{narrow, couplings, lattice, plane.tile, 0, field};
  CHECK(raise_sites(in_field) == 16 && in_field.numbering.count() == 4 && field[15] == 2.5);
  CHECK(in_field.stencil == narrow && &in_field.tile == &plane.tile);

  using Buffered = BufferedTile<FixedStencil<2, false>, double>;
  std::vector<double> buffer(Buffered::buffer_size(2));
  const Buffered buffered(couplings, lattice, plane.tile, 0, buffer.data());
  buffered.find_quadratics(lattice, plane.tile, field, 0);
  CHECK(raise_sites(buffered) == 16 && buffered.quadratic_of(0, 0) == couplings.a);
  CHECK(buffered.quadratics == buffer.data() + Buffered::Layout::size);
  CHECK(buffered.several_components && buffered.width == 4 && buffered.numbering.count() == 4);
  const Buffered::Cell cell = buffered.cell(1);
  CHECK(cell.number == 1 && cell.first_index > 0 && cell.first_colour == 3 && cell.length == 4);

  using Cube = PeriodicCube<8, true>;
  std::vector<float> values(512);
  const SiteCouplings<float> rounded = site_couplings<float>(free_action, Lattice({8, 8, 8}, 1));
  CHECK(raise_sites(Cube{rounded, values.data()}) == 512 && Cube::Stencil::wide);
  CHECK(Cube::side == 8 && Cube::side_bits == 3 && Cube::colours == 8);
  CHECK(Cube::beyond({.first = 1, .raised = 0}, Cube::cells_in_plane).raised == 1);
  const Cube::Neighbours around{.values = values.data(), .x = {}, .raised = 0};
  CHECK(around[{}] == 1 && around.bytes(Cube::Step{{1}} + Cube::Step{{1}}) == 8);

  const std::vector<Complex<double>> links(32, {1, 0});
  const TableView<double> tables{nullptr, nullptr, links.data(), 1};
  const Tabulated<Whole, double> tabulated{whole, tables};
  const Linked<Whole, double> linked{whole, tables};
  CHECK(raise_sites(tabulated) == 16 && raise_sites(linked) == 32);
  CHECK(&tabulated.tables == &linked.tables && linked.second_part() == field + 16);
  static_assert(HasSecondPart<Linked<Whole, double>> && !HasSecondPart<Whole>);
  const PairedPlace<int, double> place{{0, true}, 2, 3};
  Sites<double, 1> sites{};
  open_second_part(place, 0.0, field + 16, sites, 0);
  CHECK(place.exists && sites.a[0] == place.a_of_table && sites.b[0] == place.second_pull);
  CHECK(coupled_by({}) == Coupled::no && coupled_by({.links = true}) == Coupled::by_links);
  int raised = 0;
  for_each_region_in_field<Coupled::by_tables, true>(
      lattice, narrow, plane.constants, plane.tile, rounds, field,
      [&](const auto& region) { raised += raise_sites(region); });
  CHECK(raised == 32);
}

void use_sums() {
  const Plane plane;
  const Lattice& lattice = plane.lattice;
  const SumsLayout layout{lattice, true, {2, 1}, {.links = true}};
  CHECK(layout.lattice == lattice && layout.correlations && layout.max_distance[0] == 2);
  CHECK(layout.tables.links && layout != SumsLayout{} && layout.per_component() == 5);
  CHECK(SumsLayout::Term{SumsLayout::phi2} == 0 && SumsLayout::phi4 == 1);
  CHECK(SumsLayout::gradient2 == 2 && SumsLayout::laplacian2 == 3 && SumsLayout::terms == 4);
  CHECK(SumsLayout::CoupledTerm{SumsLayout::mass2_term} == 0 && SumsLayout::field_term == 1);
  CHECK(SumsLayout::covariant_laplacian2 == 3 && SumsLayout::coupled_terms == 4);
  CHECK(layout.total(1) == 9 && layout.lowest_mode(0, 1) == 7 && place_of(layout, 1, 4) == 9);
  CHECK(layout.in_energy(SumsLayout::gradient2) == layout.coupled(SumsLayout::covariant_gradient2));
  CHECK(layout.products(1, 1) == 20 && layout.direct() == 21 && layout.slice_products(1, 0) == 24);
  CHECK(layout.size() == 26 && layout.slices(1, 1) == 33 && layout.accumulators() == 37);
  CHECK(finish_sum(layout, std::vector<double>(37, 1).data(), 21) == 8);
  CHECK(parcel_lanes == 32 && parcel_sites == 1024 && stretch_sites == 256);
  CHECK(lowest_wave(1, 4).sin == 1 && plane.waves.size() == 8);

  const double* field = plane.field.data();
  LaneWalk<2, int64_t> walk(lattice, plane.tile, 3);
  CHECK(walk.x(0) == 3 && walk.site() == 3 && walk.ahead(0) == 0 && walk.behind(1) == 15);
  SiteSums<2> sums = sum_lane<2, int>(lattice, plane.waves.data(), field, 0, plane.tile, 0, 0);
  add_site<2>(sums, lattice, plane.waves.data(), field, 0, walk);
  CHECK(sums[SumsLayout::phi2] == 1);
  const TableView<double> tables{field};
  CoupledSums coupled = sum_coupled_lane<2>(lattice, tables, field, plane.tile, 0, 0);
  add_covariant(coupled, lattice, field, std::vector<Complex<double>>(32, {-1, 0}).data(), walk);
  CHECK(coupled[SumsLayout::mass2_term] == 0.25 && coupled[SumsLayout::covariant_gradient2] == 4);
  walk.advance();
  CHECK(walk.site() == 35);

  const Lines lines(lattice, 1);
  CHECK(lines.count == 4 && lines.stride == 4 && lines.length == 4 && lines.start(3) == 3);
  CHECK(lines.sites() == 16 && lines.stretches() == 1 && lines.parcels() == 1);
}

void use_clusters() {
  std::vector<uint32_t> parents(17);
  std::iota(parents.begin(), parents.end(), 0);
  const Forest forest{parents.data()};
  forest.join(2, 1);
  CHECK(forest.root(2) == 1 && forest.settled_root(2) == 1 && lowest_bit(8) == 3);
  CHECK(shared_replace(forest.parents + 2, 1, 0) && shared_load(&parents[2]) == 0);
  shared_store(&parents[2], 2);

  Plane plane;
  const Bonds bonds(plane.lattice, {2, true});
  CHECK(bonds.count == 6 && bonds.steps[1][1] == 1 && bonds.kinds[0] == Bonds::Kind::near);
  CHECK(bonds.kinds[2] == Bonds::two_step && bonds.kinds[4] == Bonds::diagonal);
  CHECK(max_cluster_volume == UINT32_MAX - 1);
  std::array<double, max_components> direction{};
  const ClusterUpdate<double> update{.lattice = plane.lattice,
                                     .bonds = bonds,
                                     .chains = &plane.constants,
                                     .fields = plane.field.data(),
                                     .parents = parents.data(),
                                     .directions = direction.data(),
                                     .step = 0,
                                     .number = 0};
  update.choose_direction(0);
  CHECK(update.takes_part(0) && close(std::hypot(direction[0], direction[1]), 1));
  CHECK(update.end_of({}, 1) == 4 && update.bonds_at<2>(0, {}) < 4);
  update.join_bonds(0, {}, Bonds::to_field);
  update.flip(0, 0);
  CHECK(update.forest(0).root(1) == 0 && plane.field[0] == 0.5);
}

// A machine for one chain, whose transforms do nothing.
struct OneChain {
  template <class Work>
  void for_each(int64_t count, const Work& work) const {
    for (int64_t index = 0; index < count; ++index) work(0, index);
  }
  void forward(const double* /*from*/) const {}
  void backward(double* to) const { std::fill_n(to, 32, 0); }
  void transform(bool /*forward*/) const {}
};

void use_trajectories() {
  Plane plane;
  const std::vector<HmcConstants> constants =
      hmc_constants(plane.chains, plane.lattice, Precision::float64);
  CHECK(constants[0].couplings.a > 0 && constants[0].kinetic.mass2 == 1);
  CHECK(constants[0].key == some_key && constants[0].trajectories == 1 && constants[0].steps == 4);
  std::vector<double> arrays(96);
  std::vector<portable::Phase> modes(24);
  ExactSum rise;
  uint64_t accepted = 0;
  const Trajectory<double> path{.lattice = plane.lattice,
                                .spectrum = half_spectrum(plane.lattice),
                                .stencil = narrow,
                                .chains = constants.data(),
                                .local_constants = &plane.constants,
                                .waves = plane.waves.data(),
                                .fields = plane.field.data(),
                                .phi = arrays.data(),
                                .momentum = &arrays[32],
                                .velocity = &arrays[64],
                                .modes = modes.data(),
                                .rises = &rise,
                                .accepted = &accepted,
                                .step = 0,
                                .number = 0};
  run_trajectory(OneChain{}, path, 4);
  CHECK(accepted == 1 && path.spectrum.values() == 24 && path.terms_in_turn == 64);
  CHECK(path.time_step(0) == (1 + path.draw(0)[0] * 0x1p-32) / 4 && path.energy_jobs() == 1);
  path.begin(0, 0);
  path.kick(0, 0, 0);
  path.weigh(0, 0, true);
  filter_momentum(OneChain{}, path, path.velocity, false);
  path.drift(0, 0, 0);
  add_to_rises(OneChain{}, path, 1);
  CHECK(close(rise.value(), 4));
  path.add_energy(0, 0, -1);
  path.end(0, 0);
  CHECK(accepted == 2);
}

void use_motion() {
  Plane plane;
  const std::vector<MotionConstants> constants = motion_constants(plane.chains, plane.lattice);
  CHECK(constants[0].action.mass2 == 1 && constants[0].motion.dt == 0.1);
  CHECK(constants[0].stiffest == 8 && series_terms == 18);
  CHECK(evolves_by_transforms(Equation::schroedinger, plane.lattice, {}));
  std::vector<double> arrays(64);
  std::array<ExactSum, Movers::Sum::sum_count> sums;
  std::array<double, Movers::sum_count> totals{};
  const Movers movers{.lattice = plane.lattice,
                      .stencil = narrow,
                      .chains = &plane.constants,
                      .constants = constants.data(),
                      .waves = plane.waves.data(),
                      .fields = plane.field.data(),
                      .velocities = arrays.data(),
                      .work = &arrays[32],
                      .sums = sums.data(),
                      .totals = totals.data()};
  CHECK(movers.first(1) == 32 && movers.dt(0) == 0.1 && movers.mass2_at(0, 0) == 1);
  CHECK(movers.unit(0) == free_action.energy_unit() && movers.force(0).stencil == narrow);
  CHECK(movers.jobs() == 1 && Movers::terms_in_turn == 16);

  movers.find_slopes(0, 0);
  for (const int sum :
       {Movers::phi_force, Movers::phi_phi, Movers::velocity_force, Movers::velocity_phi}) {
    movers.take_total(0, sum);
  }
  CHECK(close(totals[Movers::phi_force], 8) && totals[Movers::moved_phi_phi] == 0);
  leapfrog(OneChain{}, movers);
  CHECK(close(plane.field[0], 0.4975));
  const double before = movers.load(movers.fields, 0, 0).norm();
  split_step_by_series(OneChain{}, movers);
  const Complex<double> psi = movers.load(movers.fields, 0, 0);
  CHECK(close(psi.norm(), before) && close(movers.turned(0, 0, psi).norm(), before));
  CHECK(close(movers.horner(0, 0, movers.fields, 1).re, psi.re));
  movers.packed(0, 0) = psi;
  movers.turn_mode(0, 0);
  movers.store(movers.fields, 0, 0, movers.packed(0, 0));
  CHECK(close(plane.field[0], psi.re / 16));
  movers.half_kick(0, 0);
  movers.drift(0, 0);
  movers.descend(0, 0);
  movers.normalise(0, 0);
  split_steps(OneChain{}, movers, 1);
  descend(OneChain{}, movers);
  make_motion_steps(OneChain{}, movers, Equation::descent, false, 200);
  CHECK(close(plane.field[0], 0, 1e-6));
}

void use_lenses(const Backend& backend) {
  const Halo halo{Halo::Profile::dpie, {0, 0, 1}, 2, 0.1, 1, 0, 0.5, 4};
  CHECK(halo.profile != Halo::Profile::sis && halo.profile != Halo::Profile::piemd);
  CHECK(halo.centre[2] == 1 && halo.b0 == 2 && halo.epot == 0.1 && halo.cos == 1);
  CHECK(halo.sin == 0 && halo.rcore == 0.5 && halo.rcut == 4);
  const Potential sphere = isothermal(2, 0, 1, 0);
  CHECK(sphere.psi == 2 && sphere.x == 2 && sphere.y == 0);
  CHECK(sphere.xx == 0 && sphere.yy == 2 && sphere.xy == 0);
  const Potential own = potential_of(halo, 1, 2);
  CHECK(own.x == truncated(halo, cored(2, 0.1, 0.5, 1, 2).x, cored(2, 0.1, 4, 1, 2).x));
  CHECK(close(spherical(halo, [](double core) { return core; }), -4));
  CHECK(halo_density(halo, 1) > halo_density(halo, 2) && halo_potential(halo, 0) == 0);

  const auto at = lensing_at({&halo, 1}, 1, 2);
  CHECK(at[Lensing::psi] == own.psi && at[Lensing::alpha_x] == own.x);
  CHECK(at[Lensing::alpha_y] == own.y && at[Lensing::gamma2] == own.xy);
  CHECK(close(at[Lensing::kappa] + at[Lensing::gamma1], own.xx));
  CHECK(std::string(Lensing::names[Lensing::Quantity::kappa]) == "kappa");
  const LensGrid grid{{2, 1}, {0, 2}, {1, 1}};
  CHECK(grid.size[0] == 2 && grid.origin[1] == 2 && grid.spacing[0] == 1 && grid.points() == 2);
  std::vector<double> maps(size_t{2} * Lensing::count);
  backend.lens_maps({&halo, 1}, grid, maps);
  CHECK(close(maps[1], own.psi));
  grid.evaluate({&halo, 1}, 1, maps.data());
  CHECK(maps[3] == own.x);
}

// ---- Back ends of one's own, which pass their work on. ----

class PassingEnsemble final : public Ensemble {
 public:
  PassingEnsemble(std::unique_ptr<Ensemble> inner, int& samples)
      : inner_(std::move(inner)), samples_(samples) {}

  void set_chains(std::span<const Chain> chains) override { inner_->set_chains(chains); }
  void keep(std::span<const int> chains) override { inner_->keep(chains); }
  void fill(int chain, const Fill& fill) override { inner_->fill(chain, fill); }
  void write_field(int chain, int64_t offset, std::span<const std::byte> bytes) override {
    inner_->write_field(chain, offset, bytes);
  }
  void read_field(int chain, int64_t offset, std::span<std::byte> bytes) const override {
    inner_->read_field(chain, offset, bytes);
  }
  void swap_fields(std::span<const std::array<int, 2>> pairs) override {
    inner_->swap_fields(pairs);
  }
  Samples sample(uint64_t steps_done, int rows, uint64_t interval) override {
    ++samples_;
    return inner_->sample(steps_done, rows, interval);
  }
  Samples advance(uint64_t steps_done, uint64_t steps) override {
    return Ensemble::advance(steps_done, steps);
  }

 private:
  std::unique_ptr<Ensemble> inner_;
  int& samples_;
};

class PassingBlock final : public LatticeBlock {
 public:
  explicit PassingBlock(std::unique_ptr<LatticeBlock> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] bool is_on_host() const override { return inner_->is_on_host(); }
  [[nodiscard]] Memory allocate(int64_t bytes) const override { return inner_->allocate(bytes); }
  [[nodiscard]] Memory allocate_staging(int64_t bytes) const override {
    return inner_->allocate_staging(bytes);
  }
  void copy(std::byte* to, const std::byte* from, int64_t bytes) override {
    inner_->copy(to, from, bytes);
  }
  void move(const Movement& movement) override { inner_->move(movement); }
  void await_moves() override { inner_->await_moves(); }
  [[nodiscard]] std::byte* fields() override { return inner_->fields(); }
  void set_chains(std::span<const Chain> chains) override { inner_->set_chains(chains); }
  void fill(int chain, const Fill& fill) override { inner_->fill(chain, fill); }
  void sweep(const Pass& pass, int first_tile, int tiles) override {
    inner_->sweep(pass, first_tile, tiles);
  }
  void sum_sites() override { inner_->sum_sites(); }
  void sum_lines(int chain, int axis, const Lines& lines, const std::byte* values) override {
    inner_->sum_lines(chain, axis, lines, values);
  }
  void take_sums(std::span<ExactSum> accumulators, std::span<uint64_t> hits) override {
    inner_->take_sums(accumulators, hits);
  }

 private:
  std::unique_ptr<LatticeBlock> inner_;
};

class PassingBackend final : public Backend {
 public:
  [[nodiscard]] int ranks() const override { return Machine::ranks(); }
  [[nodiscard]] int chains_at_once(const Shape& shape) const override {
    return Backend::chains_at_once(shape);
  }
  [[nodiscard]] std::unique_ptr<Ensemble> create(const Shape& shape,
                                                 std::span<const Chain> chains) const override {
    return std::make_unique<PassingEnsemble>(inner_->create(shape, chains), samples);
  }
  [[nodiscard]] std::string name() const override { return "passing"; }
  [[nodiscard]] std::string memory_name() const override { return inner_->memory_name(); }
  [[nodiscard]] std::string kernel_for(const Shape& shape) const override {
    return inner_->kernel_for(shape);
  }
  [[nodiscard]] int64_t free_bytes() const override { return inner_->free_bytes(); }
  [[nodiscard]] int chains_to_fill(const Shape& shape) const override {
    return inner_->chains_to_fill(shape);
  }
  [[nodiscard]] double copy_bytes_per_second() const override {
    return inner_->copy_bytes_per_second();
  }
  [[nodiscard]] double register_hits_per_second() const override {
    return inner_->register_hits_per_second();
  }
  void lens_maps(std::span<const Halo> halos, const LensGrid& grid,
                 std::span<double> maps) const override {
    inner_->lens_maps(halos, grid, maps);
  }
  [[nodiscard]] double transform_pair_seconds(const Shape& shape) const override {
    return inner_->transform_pair_seconds(shape);
  }
  [[nodiscard]] std::unique_ptr<LatticeBlock> create_block(const BlockPlan& plan) const override {
    return std::make_unique<PassingBlock>(inner_->create_block(plan));
  }

  mutable int samples = 0;

 private:
  std::unique_ptr<Backend> inner_ = cpu_backend(1, InstructionSet::portable);
};

void use_back_ends(const Backend& backend) {
  const InstructionSet best = best_instruction_set();
  CHECK(best == InstructionSet::portable || best == InstructionSet::avx2 ||
        best == InstructionSet::avx512);
  CHECK(!cpu_backend()->name().empty() && !cpu_backend(1)->memory_name().empty());
  for (const GpuSearch& search :
       {find_gpu(), find_gpu(GpuKernels::tuned), find_gpu(GpuKernels::general, 0)}) {
    CHECK(search.backend || !search.why_not.empty());
  }

  const Plane plane;
  const Shape shape{{plane.lattice},   false, Precision::float64, Generator::philox, true, true,
                    Equation::sampling};
  CHECK(shape.sums.size() == 14 && !shape.wide && shape.precision == Precision::float64);
  CHECK(shape.generator == Generator::philox && shape.clusters && shape.hmc && shape != Shape{});
  CHECK(shape.equation != Equation::wave && shape.lattice() == plane.lattice);
  CHECK(shape.stencil() == narrow && shape.field_bytes() == 256 && shape.state_bytes() == 256);
  CHECK(sample_bytes(shape) > 0 && ensemble_bytes(shape, 2) >= 512 && sample_buffer_bytes > 0);
  CHECK(chains_that_fit(shape, int64_t{1} << 32, 5) == 5 && transforms_at_once(plane.lattice) > 0);
  CHECK(backend.ranks() == 1 && backend.chains_at_once(shape) > 0 && backend.free_bytes() > 0);
  CHECK(backend.chains_to_fill(shape) > 0 && !backend.kernel_for(shape).empty());

  const std::vector<Chain> chains(2, plane.chains[0]);
  const std::unique_ptr<Ensemble> ensemble = backend.create(shape, chains);
  ensemble->fill(0, {.uniform = 2});
  ensemble->write_field(1, 0, std::as_bytes(std::span(plane.field)));
  ensemble->swap_fields(std::vector{std::array{0, 1}});
  ensemble->keep(std::array{1});
  ensemble->set_chains(plane.chains);
  double first = 0;
  ensemble->read_field(0, 0, std::as_writable_bytes(std::span(&first, 1)));
  CHECK(first == 2 && ensemble->sample(0, 1, 0).sums[SumsLayout::phi2] == 64);
  Samples samples = ensemble->advance(0, 3);
  CHECK(samples.sums.empty() && samples.accepted[0].hits > 0);
  samples.take_counts({1, 2});
  samples.accepted[0] += Accepted{1, 2};
  CHECK(samples.accepted[0] == Accepted{.hits = 2, .trajectories = 4});
}

void use_blocks(const Backend& backend) {
  const Box box{{4, 0, 0, 0}, {4, 1, 1, 1}};
  CHECK(box.origin[0] == 4 && box.extent[0] == 4 && box.overlap({{}, {5, 1, 1, 1}}).volume() == 1);
  const BlockLayout layout{Lattice({8}, 1), box, Lattice({4 + BlockLayout::ghost_room[0]}, 1)};
  CHECK(layout.whole.volume == 8 && layout.box.volume() == 4 && layout.padded.volume == 36);
  CHECK(layout.in_whole(0, 35) == 3 && layout.site_in_whole(4) == 0);
  CHECK(layout.waves().size() == 36);
  const BlockPlan plan{{{layout.whole}}, layout, {{{}, box.extent}}, 1};
  CHECK(plan.shape.lattice() == plan.layout.whole && plan.tiles.size() == 1 && plan.chains == 1);

  const std::unique_ptr<LatticeBlock> block = backend.create_block(plan);
  block->set_chains(std::vector<Chain>{{free_action, {.step = 1}, some_key}});
  block->fill(0, {.uniform = 2});
  const Patch patch{1, 0, {2, 1, 1, 1}};
  const Strides strides{{1, 36, 36, 36}, 36};
  CHECK(patch.first == 1 && patch.place == 0 && patch.extent[0] == 2 && patch.volume() == 2);
  CHECK(strides.along[0] == 1 && strides.plane == 36 && strides.of({2, 1}) == 38);
  const LatticeBlock::Memory buffer = block->allocate(8);
  Movement movement{.kind = Movement::pack,
                    .patches = &patch,
                    .count = 1,
                    .largest_volume = 2,
                    .strides = strides,
                    .planes = 1,
                    .array = block->fields(),
                    .buffer = buffer.get()};
  block->move(movement);
  block->await_moves();
  float value = 0;
  block->copy(reinterpret_cast<std::byte*>(&value), buffer.get(), sizeof value);
  CHECK(block->is_on_host() && block->allocate_staging(8) && value == 2);
  float more = 3;
  for (const Movement::Kind kind : {Movement::unpack, Movement::add}) {
    movement.kind = kind;
    movement.apply(value, more);
  }
  CHECK(value == 6);
}

// ---- Runs, with an observable of one's own. ----

// A multiple of the field's mean square.
class Squares final : public Observable {
 public:
  explicit Squares(double factor) : factor_(factor) {}

  void request(SumsLayout& layout) const override { Observable::request(layout); }
  [[nodiscard]] bool reads_field() const override { return true; }
  [[nodiscard]] bool needs_whole_field() const override { return Observable::needs_whole_field(); }
  [[nodiscard]] std::string archive_name() const override { return "first_field.npy"; }
  [[nodiscard]] uint64_t fields_kept(const Timetable& /*table*/, uint64_t rows) const override {
    return std::min<uint64_t>(rows, 1);
  }
  [[nodiscard]] std::vector<Column> columns(const Point& /*point*/) const override {
    return {{"squares"}, {"probes", 3}};
  }
  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const double sum =
        std::inner_product(sample.field.begin(), sample.field.end(), sample.field.begin(), 0.0);
    double second = 0;
    sample.read_values(1, {&second, 1});
    row.insert(row.end(), {factor_ * sum / point.volume(), sum - sample.sums[SumsLayout::phi2],
                           second - sample.field[1], sample.kept_field(*this, 0)[0]});
  }
  [[nodiscard]] std::vector<Derived> derive(const Point& /*point*/,
                                            const Averages& averages) const override {
    return {{"ratio", {averages.mean("squares") / averages.mean("phi2")}},
            {"spread", {averages.variance("squares"), averages.mean("probes", 2)}, true, "none"}};
  }
  [[nodiscard]] std::vector<Result> digest(const Point& /*point*/,
                                           const FinishedChains& chains) const override {
    chains.save("last", {4, 4}, chains.last_field(0));
    const auto count = static_cast<double>(chains.kept + chains.series.rows);
    return {{"digested", {{count + chains.kept_field(0, 1)[0]}}}};
  }
  [[nodiscard]] std::vector<std::string> caveats(const Point& /*point*/,
                                                 const Summary& /*summary*/) const override {
    return {"squares is a test"};
  }

 private:
  double factor_;
};

// Overrides no more than it must.
class Silent final : public Observable {
 public:
  [[nodiscard]] std::vector<Column> columns(const Point& /*point*/) const override { return {}; }
  void record(const Point& /*point*/, const Sample& /*sample*/,
              std::vector<double>& /*row*/) const override {}
};

class Ones final : public Averages {
 public:
  [[nodiscard]] Linearised mean(std::string_view /*column*/, int64_t /*index*/) const override {
    return 1;
  }
  [[nodiscard]] Linearised variance(std::string_view /*column*/) const override { return 0; }
};

constexpr std::string_view free_run = R"({
  "lattice": {"size": [4, 4]}, "action": {"mass2": 1, "gamma": 0}, "replicas": 2,
  "start": {"type": "cold", "amplitude": 0.5}, "update": {"hits": 2, "overrelaxation": 1},
  "schedule": {"thermalisation": 50, "measurements": 2000}})";

void use_plain_results() {
  const Timetable table{5, 6, 2, 3, {}};
  CHECK(table.thermalisation == 5 && table.measurements == 6 && table.interval == 2);
  CHECK(table.bin == 3 && table.uneven.empty() && table != Timetable{});
  CHECK(table.thermalisation_rows() == 4 && table.rows() == 10 && table.steps() == 17);
  CHECK(table.step_of(4) == 7 && table.measurements_in(8) == 4 && table.stored_rows(8) == 5);
  const StoppingRules rules{true, {StoppingRules::Target{"xi", 0.5}}, 2};
  CHECK(rules.automatic_thermalisation && rules.residual == 2);
  CHECK(rules.targets[0].result == "xi" && rules.targets[0].relative_error == 0.5);

  const Summary summary{7, {Result{"m", {Estimate{1, 2, 3, true}}, true}}, {"doubt"}};
  CHECK(summary.measurements == 7 && summary.warnings[0] == "doubt" && !summary.find("other"));
  CHECK(summary.results[0].name == "m" && summary.find("m")->is_array);
  const Estimate& estimate = summary.results[0].values[0];
  CHECK(estimate.mean == 1 && estimate.error == 2 && estimate.tau == 3);
  CHECK(estimate.replicas_disagree && std::isnan(Estimate::none) && std::isnan(Estimate{}.mean));

  const std::vector<double> values{1, 2, 3, 4};
  const Series series = Series::in_memory(values, 2, 2);
  double sum = 0;
  series.read(1, {&sum, 1});
  series.for_each_row(0, 2, 1, [&](uint64_t, int, const double* row) { sum += *row; });
  CHECK(series.rows == 2 && series.replicas == 2 && sum == 13);

  const Column column{"c", 3};
  CHECK(column.name == "c" && column.length == 3 && Column{"c"}.width() == 1);
  const Sample sample{9, values.data(), nullptr, {}, values, {}, {}};
  CHECK(sample.step == 9 && sample.tables == nullptr && sample.velocity.empty());
  const Derived derived = Squares(1).derive({}, Ones()).at(1);
  CHECK(derived.name == "spread" && derived.values.size() == 2 && derived.is_array);
  CHECK(derived.if_missing == "none" && !Silent().reads_field());
  const Progress progress{true, 1, 4, 2, 5, 6};
  CHECK(progress.tuning && progress.updates_done == 1 && progress.updates_total == 4);
  CHECK(progress.updates_per_second == 2 && progress.points_done == 5);
  CHECK(progress.points_total == 6 && progress.fraction() == 0.25);
  CHECK(progress.seconds_left() == 1.5);
}

void use_points() {
  const Start start{Start::Kind::hot, 2, "file", 3, nullptr, {Start::Vortex{{1, 2}, -1}}, true};
  CHECK(start.kind == Start::Kind::hot && start.amplitude == 2 && start.file == "file");
  CHECK(start.checksum == 3 && !start.before && start.thermal_velocities);
  CHECK(start.vortices[0].centre[1] == 2 && start.vortices[0].charge == -1);
  CHECK(start.fill(1).deviation == 2 && Start{}.fill(1).uniform == Start::default_amplitude);
  for (const Start::Kind kind :
       {Start::Kind::alternating, Start::Kind::cold, Start::Kind::zero, Start::Kind::file}) {
    CHECK(kind != Start::Kind::equilibrium);
  }
  const Rung rung{1, 2, 3};
  CHECK(rung.number == 1 && rung.count == 2 && rung.bottom == 3);

  bool tested = false;
  const LargestPointTest test = [&](const Point&) { tested = true; };
  const Run run = parse_run(free_run, "folder", {"scan.seed=[5, 6]", "lattice.spacing=2"}, test);
  CHECK(tested && run.points.size() == 2 && run.directory == "folder" && !run.written.empty());
  Point point = run.points[1];
  CHECK(point.id == "seed=6" && point.seed == 6 && point.replicas == 2 && point.samples());
  CHECK(point.shape.lattice() == point.lattice() && point.action.gamma == 0);
  CHECK(!point.couplings && !point.tables() && point.particles == 0 && point.motion.dt == 0);
  CHECK(point.spacing == 2 && point.cell_volume() == 4 && point.volume() == 64);
  CHECK(point.start.kind == Start::Kind::cold && !point.has_hot_and_cold_starts());
  CHECK(point.update.hits == 2 && !point.automatic_mix && point.exchange.empty());
  CHECK(point.rung.count == 1 && point.timetable.measurements == 2000 && point.save_field);
  CHECK(point.rules.targets.empty() && !point.observables.empty() && point.unsplittable.empty());
  CHECK(parse_run(point.settings).points[0].seed == 6 && point.parameters.starts_with('{'));
  CHECK(chains_of(point, point.update)[1].key == chain_key(point, 1));
  CHECK(chains_of(point, point.update, 1, 1)[0].key != pilot_key(point, 1));
  point.start.before = std::make_shared<const Point>(point);
  for_point_and_start(point, [](Point& each) { each.seed = 7; });
  CHECK(point.seed == 7 && point.start.before->seed == 7);

  const Series zeros{300, 2, [](uint64_t, std::span<double> values) {
                       std::fill(values.begin(), values.end(), 0);
                     }};
  CHECK(summarise(run.points[0], zeros).find("phi2")->values[0].mean == 0);
  point.rules.targets = {{"binder", 0.1}};
  CHECK(!meets_targets(point, zeros));

  CHECK(throws<InputError>([] { parse_run(free_run, ".", {"action.gama=1"}); }));
  CHECK(throws<InputError>([] { load_run("absent.json"); }));
  CHECK(throws<std::runtime_error>([] { throw InputError("mistake"); }));
}

void use_runs(const PassingBackend& backend, const std::filesystem::path& folder) {
  CHECK(!version().empty());
  // The mean of 1/(1 + K) over the plane waves of 4 x 4.
  const double exact = (1 + 4 / 3.0 + 6 / 5.0 + 4 / 7.0 + 1 / 9.0) / 16;
  const Summary simulated = simulate(parse_run(free_run).points[0], backend);
  CHECK(close(simulated.find("phi2")->values[0].mean, exact, 0.02));

  add_observable("squares", ObservableOptions{{"factor", 1}},
                 [](const ObservableOptions& options) -> ObservablePointer {
                   return std::make_shared<Squares>(options.at("factor"));
                 });
  std::filesystem::create_directories(folder);
  std::ofstream(folder / "run.json") << free_run;
  const Run run = load_run(
      folder / "run.json",
      {R"(observables=[{"type": "squares", "factor": 3}])", "schedule.measurements=100"}, {});
  require_fit(run, backend);
  CHECK(peak_bytes(run, backend) > 0 && disk_bytes(run.points[0]) > 0);

  bool stop = true;
  Progress last;
  const RunOptions options{folder / "out",
                           60,
                           1,
                           [&] { return stop; },
                           [&](const Progress& progress) { last = progress; },
                           [](const std::string& notice) { CHECK(!notice.empty()); }};
  CHECK(options.checkpoint_seconds == 60 && options.threads == 1 && options.should_stop());
  CHECK(options.on_progress && options.on_notice && !RunOptions{}.should_stop());
  CHECK(execute(run, backend, options) == Outcome::stopped);
  stop = false;
  backend.samples = 0;
  CHECK(execute(run, backend, options) == Outcome::finished && backend.samples > 0);
  CHECK(last.points_total == 1 && exists(options.folder / "points/point/last.npy"));

  const Status status = read_status(options.folder);
  CHECK(status.device == "passing" && !status.running && status.progress.points_done == 1);
  const Status::Entry& entry = status.points.at(0);
  CHECK(entry.id == "point" && entry.finished && entry.summary.measurements == 100);
  CHECK(close(entry.summary.find("ratio")->values[0].mean, 3, 1e-9));
  CHECK(entry.summary.find("digested")->values[0].mean == 101.5);
  CHECK(std::ranges::count(entry.summary.warnings, "squares is a test") == 1);
}

void use_all(const std::filesystem::path& folder) {
  for (const auto use : {use_arithmetic, use_random_numbers, use_lattices, use_tiles, use_the_model,
                         use_tables, use_chains, use_regions, use_sums, use_clusters,
                         use_trajectories, use_motion, use_plain_results, use_points}) {
    use();
  }
  const PassingBackend backend;
  use_lenses(backend);
  use_back_ends(backend);
  use_blocks(backend);
  use_runs(backend, folder);
}

}  // namespace consumer

int main(int argc, char** argv) try {
  if (argc != 2) throw phisweep::InputError("usage: consumer NEW_FOLDER");
  consumer::use_all(argv[1]);
  return consumer::failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
