// The CPU's chains against exact and independent results.
#include "support.hpp"

using namespace phisweep;
using namespace support;

namespace {

// Short runs: their errors may be this many times those of the reference.
constexpr double error_ratio = 40;

Settings run_of(int measurements, const std::string& update) {
  return {"replicas=4", "update=" + update, "schedule.thermalisation=500",
          fmt::format("schedule.measurements={}", measurements)};
}

const std::string mixed = R"({"hits": 2, "overrelaxation": 3})";

}  // namespace

BOOST_AUTO_TEST_SUITE(physics)

BOOST_AUTO_TEST_CASE(interacting_fields_match_an_independent_program) {
  const auto cpu = cpu_backend();
  for (const char* name : {"critical_3d", "o2_3d", "o3_2d", "o4_4d", "odd_sides"}) {
    expect_reference(name, run_of(8000, mixed), *cpu, error_ratio);
  }
  expect_reference("moat", run_of(5000, mixed), *cpu, error_ratio);
  for (const char* version : {"chain_version=1", "chain_version=2"}) {
    Settings settings = run_of(400, mixed);
    settings.emplace_back(version);
    expect_reference("tiled_3d", settings, *cpu, error_ratio);
  }
}

BOOST_AUTO_TEST_CASE(metropolis_alone_does_in_each_precision_and_generator) {
  for (const char* precision : {"precision=float32", "precision=float64"}) {
    for (const char* generator : {"rng=hybrid_taus", "rng=philox"}) {
      Settings settings = run_of(10000, R"({"hits": 3, "local_sweeps": 4})");
      settings.insert(settings.end(), {precision, generator});
      expect_reference("odd_sides", settings, *cpu_backend(), error_ratio);
    }
  }
}

BOOST_AUTO_TEST_CASE(published_values_are_reproduced) {
  const auto cpu = cpu_backend();
  expect_reference("tan_2d_16", run_of(30000, mixed), *cpu, 3);
  expect_reference("tan_3d_16", run_of(6000, mixed), *cpu, 3);
  expect_reference("free_3d", run_of(400, mixed), *cpu, 0);
  expect_reference("free_2d", run_of(800, mixed), *cpu, 0);
}

BOOST_AUTO_TEST_CASE(free_fields_have_the_exact_correlations_at_every_distance) {
  for (const Settings& model :
       std::vector<Settings>{{"size=[11]", "lambda=0.7", "components=16"},
                             {"size=[2,3,9]", "lambda=0.3", "temperature=2.5", "precision=float64"},
                             {"size=[12,10]", "stiffness=-1", "lambda=1", "components=2"},
                             {"size=[6,5]", "lambda=-0.05", "rng=philox"},
                             {"size=[4,3,2,5]"}}) {
    Settings settings = run_of(10000, R"({"hits": 4, "local_sweeps": 2, "overrelaxation": 2})");
    settings.insert(settings.end(), {"gamma=0", R"(observables=["correlation"])"});
    settings.insert(settings.end(), model.begin(), model.end());
    expect_free_field(small_point(settings), *cpu_backend());
  }
}

BOOST_AUTO_TEST_CASE(so_do_ragged_tiles_with_local_sweeps) {
  Settings settings = run_of(300, R"({"hits": 2, "local_sweeps": 3, "overrelaxation": 1})");
  settings.insert(settings.end(),
                  {"size=[19,3,2,19]", "components=8", "precision=float64", "gamma=0", "mass2=2",
                   "lambda=0.1", R"(observables=["correlation"])"});
  // This heavy field forgets within a step or two.
  settings.insert(settings.end(), {"schedule.thermalisation=40", "schedule.interval=1"});
#ifdef __SANITIZE_ADDRESS__
  // The sanitizers slow the 4D stencil 400-fold, which would make this take hours.
  settings.insert(settings.end(), {"schedule.thermalisation=20", "schedule.measurements=100"});
#endif
  expect_free_field(small_point(settings), *cpu_backend());
}

BOOST_AUTO_TEST_CASE(derived_values_of_a_free_field_are_exact) {
  Settings settings = run_of(30000, R"({"local_sweeps": 3, "overrelaxation": 2})");
  settings.insert(settings.end(), {"size=[9,6]", "gamma=0", "mass2=0.5", "components=2",
                                   R"(observables=["correlation"])"});
  const Summary summary = simulate(small_point(settings), *cpu_backend());
  expect_near(estimate(summary, "binder"), 2, 0, "binder");
  expect_near(estimate(summary, "susceptibility"), 4, 0, "susceptibility");
  expect_near(estimate(summary, "connected_susceptibility"), 4 - std::numbers::pi, 0, "connected");
  expect_near(estimate(summary, "heat_capacity"), 1, 0, "heat_capacity");
  for (const char* name : {"xi", "xi_x", "xi_y"}) {
    expect_near(estimate(summary, name), std::sqrt(2), 0, name);
  }
  for (const int r : {1, 2, 3, 4}) {
    expect_near(estimate(summary, "effective_mass_x", r), std::acosh(1.25), 0, "effective_mass_x");
  }
}

BOOST_AUTO_TEST_CASE(a_field_shifts_a_free_mean_by_field_over_mass2) {
  Settings settings = run_of(5000, mixed);
  settings.insert(settings.end(),
                  {"gamma=0", "mass2=2", "field=0.6", "lambda=0.4", "components=2"});
  const Summary summary = simulate(small_point(settings), *cpu_backend());
  expect_near(estimate(summary, "m", 0), 0.3, 0, "m_0");
  expect_near(estimate(summary, "m", 1), 0, 0, "m_1");
  expect_near(estimate(summary, "virial"), 1, 0, "virial");
}

BOOST_AUTO_TEST_SUITE_END()
