// The sweep by rows, against its description in docs/sampler.md.
#include "chain/row_sweep.hpp"
#include "support.hpp"

using namespace phisweep;
using namespace support;

namespace {

// Updates one site at a time, and takes every energy from the whole reference Hamiltonian.
struct PlainRowSweep {
  const Point& point;
  const Chain& chain;
  reference::Field& phi;
  RowOrder order{point.shape};
  double per_energy = 1 / (chain.action.temperature * std::numbers::ln2);
  double quartic = per_energy * chain.action.gamma / 24;

  void update(double& value, const Pass& pass, uint32_t word, uint32_t spare) const {
    const double present = value;
    const auto energy_at = [&](double trial) {
      value = trial;
      return per_energy * reference::hamiltonian(couplings_of(chain.action), phi);
    };
    const double up = energy_at(1);
    const double down = energy_at(-1);
    const double a = (up + down) / 2 - energy_at(0) - quartic;
    const double b = (down - up) / 2;
    const auto energy = [&](double x) { return a * x * x + quartic * std::pow(x, 4) - b * x; };
    const double next = pass.purpose == Purpose::metropolis
                            ? present + Proposal<double>(chain.update.step).shift(word)
                            : ReflectionCentre<double>(a, quartic).reflected(present, b);
    const double number = ((word >> 16) + (spare + 0.5) * 0x1p-32) * 0x1p-16;
    value = number < std::exp2(energy(present) - energy(next)) ? next : present;
  }

  void sweep_row(const Pass& pass, int row, int position) const {
    const RowLayout& layout = order.layout;
    const PhiloxWords shared = philox(counter_at(0, pass, 0), chain.key);
    const int groups_of_lane = layout.stretches * phi.components;
    const auto origin_of = [&](int lane, uint32_t drawn) {
      return StreamOrigin{chain.key, counter_at(position * layout.lanes + lane, pass, 0), 1, drawn};
    };
    std::vector<HybridTaus<1>> streams;
    streams.reserve(layout.lanes);
    for (int lane = 0; lane < layout.lanes; ++lane) streams.emplace_back(origin_of(lane, 0));
    for (int turn = 0; turn < 4 * groups_of_lane; ++turn) {
      const int number = turn / 4;
      const int j = turn % 4;
      for (int lane = 0; lane < layout.lanes; ++lane) {
        Words<1> word{};
        streams[lane].draw(word);
        if (pass.purpose == Purpose::reflection) {
          const uint32_t group = (position * layout.lanes + lane) * groups_of_lane + number;
          word[0] = philox2x32_R(10, {{shared[0] + group, shared[1]}}, {{0}}).v[j / 2]
                    << j % 2 * 16;
        }
        const auto [group, updated] = layout.group_of(lane, number / phi.components);
        if (!updated || j >= layout.sites_in(group)) continue;
        const int site = row * layout.length + layout.first_site(group) + j;
        update(phi.values[number % phi.components * phi.volume() + site], pass, word[0],
               origin_of(lane, turn + 1).spare(0));
      }
    }
  }

  void sweep(const Pass& pass) const {
    const std::vector<uint16_t> entries = order.table(1).entries;
    for (size_t at = 0; at < entries.size(); at += RowEntry::size(point.shape.stencil()))
      sweep_row(pass, entries[at + RowEntry::own], entries[at + RowEntry::position]);
  }
};

void expect_no_neighbouring_rows_together(const Point& point) {
  const RowOrder order(point.shape);
  const RowTable table = order.table(1);
  const std::vector<int> all_sides = point.lattice().sides();
  const std::vector<int> sides(all_sides.begin() + 1, all_sides.end());
  std::vector<int> colours(order.layout.rows, -1);
  for (int colour = 0; colour < order.colours(); ++colour) {
    for (int entry = table.colour_starts[colour]; entry < table.colour_starts[colour + 1]; ++entry)
      colours.at(table.entries[entry * RowEntry::size(point.shape.stencil())]) = colour;
  }
  int faults = 0;
  for (int row = 0; row < order.layout.rows; ++row) {
    const auto compare = [&](int other) {
      faults += static_cast<int>(other != row && colours[other] == colours[row]);
    };
    faults += static_cast<int>(colours[row] < 0);
    for (int axis = 0; axis < std::ssize(sides); ++axis) {
      const int ahead = reference::moved(sides, row, axis, 1);
      compare(ahead);
      for (int second = 0; point.shape.wide && second <= axis; ++second) {
        compare(reference::moved(sides, ahead, second, 1));
        compare(reference::moved(sides, ahead, second, -1));
      }
    }
  }
  BOOST_TEST(faults == 0, point.settings);
  BOOST_TEST(table.colour_starts.back() == order.layout.rows);
  BOOST_TEST(order.colours() <= 32, point.settings);  // A GPU has a barrier for each.
}

}  // namespace

BOOST_AUTO_TEST_SUITE(rows)

BOOST_AUTO_TEST_CASE(a_step_equals_one_made_site_by_site_from_the_hamiltonian) {
  std::mt19937 random(1);
  for (const auto& [sides, components] :
       std::vector<std::pair<std::vector<int>, int>>{{{3, 3}, 1},
                                                     {{4, 7}, 3},
                                                     {{6, 4}, 1},
                                                     {{9, 5, 3}, 2},
                                                     {{16, 4, 6}, 1},
                                                     {{7, 3, 4, 3}, 1},
                                                     {{70, 5}, 2},
                                                     {{133, 9}, 1}}) {
    for (const char* lambda : {"lambda=0", "lambda=0.5"}) {
      const Point point =
          small_point({size_setting(sides), fmt::format("components={}", components), lambda,
                       "precision=float64", "mass2=-0.6", "field=0.2", "temperature=1.4"});
      BOOST_TEST_REQUIRE(RowOrder::applies_to(point.shape));
      const Chain chain{point.action, {.hits = 1, .step = 0.7, .overrelaxation = 1}, {11, 12}};
      reference::Field phi = random_field(point.lattice(), random);
      const auto ensemble = cpu_backend()->create(point.shape, {&chain, 1});
      ensemble->write_field(0, 0, std::as_bytes(std::span(phi.values)));
      ensemble->advance(5, 1);
      std::vector<double> found(phi.values.size());
      ensemble->read_field(0, 0, std::as_writable_bytes(std::span(found)));
      const PlainRowSweep plain{point, chain, phi};
      for (const Purpose purpose : {Purpose::metropolis, Purpose::reflection})
        plain.sweep({5, purpose, 0});
      double worst = 0;
      for (size_t at = 0; at < found.size(); ++at)
        worst = std::max(worst, std::abs(found[at] - phi.values[at]));
      BOOST_TEST(worst < 1e-7, size_setting(sides) << ' ' << lambda << ": " << worst);
    }
  }
}

BOOST_AUTO_TEST_CASE(no_two_rows_of_one_colour_hold_neighbours) {
  std::mt19937 random(2);
  constexpr std::array longest{300, 70, 18};
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<int> sides(2 + trial % 3, 8);
    for (size_t axis = 1; axis < sides.size(); ++axis)
      sides[axis] = 3 + static_cast<int>(random() % (random() % 3 == 0 ? 5 : longest[trial % 3]));
    expect_no_neighbouring_rows_together(
        small_point({size_setting(sides), trial % 4 == 0 ? "lambda=0" : "lambda=1"}));
  }
}

BOOST_AUTO_TEST_CASE(the_lanes_update_each_site_of_a_row_of_any_length_once) {
  for (int length = 3; length <= 1024; ++length) {
    if (length == 5) continue;
    const Lattice lattice(length % 2 == 0 ? std::vector{length, 64} : std::vector{length, 8, 8}, 1);
    const RowLayout layout(Shape{{lattice}}, lattice);
    std::vector<int> visits(length);
    for (int place = 0; place < layout.lanes * layout.stretches; ++place) {
      const auto [group, updated] = layout.group_of(place % layout.lanes, place / layout.lanes);
      for (int j = 0; updated && j < layout.sites_in(group); ++j)
        ++visits.at(layout.first_site(group) + j);
    }
    BOOST_TEST_REQUIRE(std::ranges::count(visits, 1) == length);
    BOOST_TEST_REQUIRE(layout.lanes <= row_warp_lanes);
  }
}

BOOST_AUTO_TEST_SUITE_END()
