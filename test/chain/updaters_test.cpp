// Clusters, HMC, the spread of reflections, permutations of axes and the automatic mix.
#include <numeric>

#include "support.hpp"

using namespace phisweep;
using namespace support;

namespace {

// Short runs: their errors may be this many times those of the reference.
constexpr double short_run_error_ratio = 40;

Settings short_cold_run(int measurements, const std::string& update) {
  return {
      "replicas=4", "update=" + update,    "schedule.thermalisation=300",
      "start=cold", "start.amplitude=0.3", fmt::format("schedule.measurements={}", measurements)};
}

// A float32 field whose values count from 1, after one step with each of the updates in turn.
std::vector<float> counting_field_after(const Point& point, const std::vector<Update>& updates,
                                        uint64_t first_step = 0) {
  std::vector<float> field(point.lattice().values());
  std::iota(field.begin(), field.end(), 1.0F);
  const auto ensemble = cpu_backend(1)->create(point.shape, chains_of(point, updates[0], 0, 1));
  ensemble->write_field(0, 0, std::as_bytes(std::span(field)));
  for (uint64_t step = first_step; const Update& update : updates) {
    ensemble->set_chains(chains_of(point, update, 0, 1));
    ensemble->advance(step++, 1);
  }
  ensemble->read_field(0, 0, std::as_writable_bytes(std::span(field)));
  return field;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(updaters)

BOOST_AUTO_TEST_CASE(clusters_keep_the_distribution) {
  const std::string update = R"({"hits": 4, "local_sweeps": 2, "cluster": 1})";
  expect_reference("tan_2d_16", short_cold_run(10000, update), *cpu_backend(), 3);
  for (const char* name : {"o3_2d", "odd_sides"}) {
    expect_reference(name, short_cold_run(15000, update), *cpu_backend(), short_run_error_ratio);
  }
}

BOOST_AUTO_TEST_CASE(clusters_and_hmc_feel_a_field_frustration_and_short_sides) {
  for (const char* update : {R"({"hits": 2, "cluster": 4})", R"({"local_sweeps": 0, "hmc": 1})"}) {
    Settings settings = short_cold_run(10000, update);
    settings.insert(settings.end(), {"size=[2,3,5]", "gamma=0", "stiffness=-0.3", "lambda=0.1",
                                     "temperature=1.5", R"(observables=["correlation"])"});
    expect_free_field(small_point(settings), *cpu_backend());
    settings.insert(settings.end(), {"components=2", "field=0.4"});
    const Summary summary = simulate(small_point(settings), *cpu_backend());
    expect_near(estimate(summary, "m", 0), 0.4, 0, "m_0");
    expect_near(estimate(summary, "m", 1), 0, 0, "m_1");
    expect_near(estimate(summary, "virial"), 1, 0, "virial");
  }
}

BOOST_AUTO_TEST_CASE(clusters_decorrelate_a_critical_field) {
  const auto tau = [](const std::string& update) {
    const Point point =
        point_of(reference_case("tan_2d_16").run_file, short_cold_run(8000, update));
    return estimate(simulate(point, *cpu_backend()), "m").tau;
  };
  BOOST_TEST(tau(R"({"cluster": 1})") < 0.6);
  BOOST_TEST(tau("{}") > 100);
}

BOOST_AUTO_TEST_CASE(hmc_alone_keeps_the_distribution) {
  for (const char* name : {"critical_3d", "o3_2d"}) {
    expect_reference(name, short_cold_run(2500, R"({"local_sweeps": 0, "hmc": 1})"), *cpu_backend(),
                     short_run_error_ratio);
  }
}

BOOST_AUTO_TEST_CASE(hmc_with_the_exact_kinetic_mass_is_accepted_and_forgets_at_once) {
  Settings settings =
      short_cold_run(1000, R"({"local_sweeps": 0, "hmc": 1, "hmc_steps": 20, "hmc_mass2": 0.01})");
  settings.insert(settings.end(), {"size=[5,4,3,2]", "gamma=0", "mass2=0.01", "lambda=2"});
  const Summary summary = simulate(small_point(settings), *cpu_backend());
  BOOST_TEST(estimate(summary, "hmc_acceptance").mean > 0.99);
  BOOST_TEST(estimate(summary, "m2").tau < 0.8);
}

BOOST_AUTO_TEST_CASE(the_automatic_mix_keeps_the_distribution) {
  expect_reference("o2_3d", short_cold_run(5000, "auto"), *cpu_backend(), short_run_error_ratio);
}

BOOST_AUTO_TEST_CASE(each_cluster_has_a_coin_of_its_own) {
  const Point unbonded = small_point({"size=[200,200]", "stiffness=0"});
  const auto field = counting_field_after(unbonded, {{.local_sweeps = 0, .step = 1, .cluster = 1}});
  for (const size_t distance : {1, 2, 4, 8, 16, 32, 64, 96, 128, 256}) {
    double agreement = 0;
    for (size_t site = 0; site < field.size(); ++site)
      agreement += field[site] * field[(site + distance) % field.size()] > 0 ? 1 : -1;
    BOOST_TEST(std::abs(agreement) < 4 * 200, distance);
  }
}

BOOST_AUTO_TEST_CASE(spread_reflections_keep_their_mean_and_parity) {
  for (const int spread : {0, 1, 2, 7, 8}) {
    const Update update{.overrelaxation = 9, .overrelaxation_spread = spread};
    std::map<int, int> steps_with;
    for (uint64_t step = max_steps - 900; step < max_steps; ++step)
      ++steps_with[update.reflections_in(step)];
    const int counts = spread / 2 * 2 + 1;
    BOOST_TEST(std::ssize(steps_with) == counts);
    for (int count = 10 - counts; count < 9 + counts; count += 2)
      BOOST_TEST(std::abs(steps_with[count] - 900 / counts) <= 3, spread << ' ' << count);
  }
}

BOOST_AUTO_TEST_CASE(the_most_reflections_cover_every_chain) {
  std::vector<Chain> chains;
  for (const auto& [mean, spread] : {std::pair{12, 0}, {9, 8}, {11, 3}})
    chains.push_back({{}, {.overrelaxation = mean, .overrelaxation_spread = spread}, {}});
  for (uint64_t step = 0; step < 100; ++step) {
    for (const Chain& chain : chains) {
      const int own = chain.update.reflections_in(step);
      BOOST_TEST(most_of(chains).reflections_in(step) >= own);
      BOOST_TEST(most_of(std::span(&chain, 1)).reflections_in(step) == own);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_spread_step_is_a_step_with_that_many_reflections) {
  const Update spread{.step = 1, .overrelaxation = 5, .overrelaxation_spread = 4};
  std::vector<Update> fixed(8, {.step = 1});
  for (uint64_t step = 0; step < 8; ++step)
    fixed[step].overrelaxation = spread.reflections_in(step);
  for (const char* size : {"size=[6,5]", "size=[40,32,30]"}) {
    const Point point = small_point({size, "gamma=0"});
    BOOST_TEST((counting_field_after(point, std::vector(8, spread)) ==
                counting_field_after(point, fixed)));
  }
}

BOOST_AUTO_TEST_CASE(the_automatic_mix_does_not_resonate) {
  for (const char* mass2 : {"mass2=0.015", "mass2=0.03", "mass2=0.06", "mass2=0.2", "mass2=0.5"}) {
    const Point point = small_point({"size=[16,16]", "gamma=0", mass2, "replicas=2",
                                     "schedule.thermalisation=50", "schedule.measurements=4000"});
    const Summary summary = simulate(point, *cpu_backend());
    BOOST_TEST(estimate(summary, "m2").tau < 2, mass2 << ": " << estimate(summary, "m2").tau);
    expect_near(estimate(summary, "m2"), 1 / (256 * point.action.mass2), 0, mass2);
  }
}

BOOST_AUTO_TEST_CASE(every_permutation_of_equal_axes_is_made_equally_often) {
  const Update permute{.local_sweeps = 0, .step = 1, .axis_permutation = 1};
  for (const auto& [sides, permutations] : std::vector<std::pair<std::vector<int>, int>>{
           {{5, 5}, 2}, {{4, 3, 4}, 2}, {{3, 2, 3, 2}, 4}, {{2, 3, 3, 3}, 6}, {{3, 3, 3, 3}, 24}}) {
    const Point point = small_point({size_setting(sides), "components=2"});
    const Lattice& lattice = point.lattice();
    std::map<std::vector<float>, int> seen;
    for (int step = 0; step < 100 * permutations; ++step)
      ++seen[counting_field_after(point, {permute}, step)];
    BOOST_TEST(std::ssize(seen) == permutations);
    Coordinates axes{0, 1, 2, 3};
    do {
      const auto keeps_side = [&](int axis) {
        return lattice.side[axes[axis]] == lattice.side[axis];
      };
      if (!std::ranges::all_of(axes, keeps_side)) continue;
      std::vector<float> permuted;
      for (int64_t value = 0; value < lattice.values(); ++value) {
        const Coordinates x = lattice.coordinates(value % lattice.volume);
        const int64_t from = lattice.index({x[axes[0]], x[axes[1]], x[axes[2]], x[axes[3]]});
        permuted.push_back(static_cast<float>(value - value % lattice.volume + from + 1));
      }
      BOOST_TEST(std::abs(seen[permuted] - 100) < 40, size_setting(sides));
    } while (std::next_permutation(axes.begin(), axes.begin() + lattice.dimensions));
  }
}

BOOST_AUTO_TEST_CASE(stripes_lie_along_equal_axes_equally_often) {
  const Point point =
      small_point({"size=[12,12]", "mass2=-5", "gamma=6", "lambda=1", "stiffness=-2", "replicas=1",
                   "start=hot", R"(observables=["correlation"])", "schedule.thermalisation=200",
                   "schedule.measurements=1000"});
  const Summary summary = simulate(point, *cpu_backend());
  const Estimate along_y = estimate(summary, "correlation_y", 3);
  expect_near(estimate(summary, "correlation_x", 3), along_y.mean, 2 * along_y.error, "C(3)");
  expect_near(estimate(summary, "virial"), 1, 0, "virial");
}

BOOST_AUTO_TEST_SUITE_END()
