// Clusters, HMC, replica exchange and the automatic mix.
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

BOOST_AUTO_TEST_SUITE_END()
