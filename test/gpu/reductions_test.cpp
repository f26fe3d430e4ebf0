#include "measured_points.hpp"

using namespace phisweep;
using namespace support;

namespace {

void expect_samples_of_cpu(const Point& point, int earlier_rows, int rows) {
  const auto samples_on = [&](const Backend& backend) {
    const auto ensemble = backend.create(point.shape, chains_of(point, point.update));
    for (int replica = 0; replica < point.replicas; ++replica)
      ensemble->fill(replica, {.deviation = 1});
    ensemble->sample(0, earlier_rows, 1);
    return ensemble->sample(earlier_rows, rows, 1);
  };
  const Samples found = samples_on(*find_gpu().backend);
  const Samples expected = samples_on(*cpu_backend());
  BOOST_TEST((found.sums == expected.sums));
  BOOST_TEST((found.accepted == expected.accepted));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(gpu_reductions)

BOOST_AUTO_TEST_CASE(every_reduction_has_the_bits_of_the_cpu) {
  const auto gpu = find_gpu().backend;
  for (const Point& point : measured_points())
    BOOST_TEST((rows_of_noise(point, *gpu) == rows_of_noise(point, *cpu_backend())),
               point.settings);
}

BOOST_AUTO_TEST_CASE(so_has_the_modulation_although_a_transform_finds_it) {
  const auto gpu = find_gpu().backend;
  for (const Point& point : points_with_modulation())
    BOOST_TEST((rows_of_noise(point, *gpu) == rows_of_noise(point, *cpu_backend())),
               point.settings);
  expect_samples_of_cpu(small_point({"size=[24,24,24]", "stiffness=-2", "lambda=1", "replicas=40",
                                     R"(update={"step": 1, "axis_permutation": 1})"}),
                        3, 20);
}

BOOST_AUTO_TEST_CASE(so_have_correlations_along_short_and_long_lines) {
  const auto gpu = find_gpu().backend;
  for (const char* size : {"size=[2]", "size=[601]", "size=[3,2,5]", "size=[290,37]",
                           "size=[17,300]", "size=[65,20,48]"}) {
    for (const char* precision : {"precision=float32", "precision=float64"}) {
      const Point point =
          small_point({size, precision, "components=2", R"(observables=["correlation"])"});
      BOOST_TEST((rows_of_noise(point, *gpu) == rows_of_noise(point, *cpu_backend())),
                 point.settings);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_structure_factor_is_close_to_the_cpus_and_independent_of_other_chains) {
  const auto gpu = find_gpu().backend;
  for (Point point : points_with_shells()) {
    const std::vector<double> rows = rows_of_noise(point, *gpu);
    expect_close(rows, rows_of_noise(point, *cpu_backend()), point.settings);
    const std::ptrdiff_t width = std::ssize(rows) / (2 * point.replicas);
    // A replica's two rows lie at different places in a batch of transforms.
    BOOST_TEST(std::equal(rows.begin(), rows.begin() + width * point.replicas,
                          rows.begin() + width * point.replicas),
               point.settings);
    point.replicas = 1;
    const std::vector<double> alone = rows_of_noise(point, *gpu);
    BOOST_TEST(std::equal(alone.begin(), alone.begin() + width, rows.begin()), point.settings);
  }
}

BOOST_AUTO_TEST_CASE(the_structure_factor_along_axes_is_close_to_the_cpus) {
  for (const Point& point : points_with_shells(
           {R"(observables=[{"type": "structure_factor", "axes": true}, "modulation"])"}))
    expect_close(rows_of_noise(point, *find_gpu().backend), rows_of_noise(point, *cpu_backend()),
                 point.settings);
}

BOOST_AUTO_TEST_CASE(many_groups_of_rows_arrive_in_order) {
  const Point point =
      small_point({"size=[8,6]", "replicas=40", "components=2", R"(update={"step": 1})",
                   R"(observables=["helicity", "correlation"])"});
  expect_samples_of_cpu(point, 3, 500);
}

BOOST_AUTO_TEST_CASE(rows_that_are_measured_beside_the_next_sweeps_are_those_of_the_cpu) {
  // On an H100 these make one launch that fills the card, and short ones in several streams.
  for (const char* replicas : {"replicas=120", "replicas=150"}) {
    const Point point =
        small_point({"size=[32,32,32]", "lambda=1", replicas, R"(update={"step": 1, "hits": 1})"});
    expect_samples_of_cpu(point, 5, 31);
  }
}

BOOST_AUTO_TEST_CASE(hmc_follows_the_cpu_on_an_odd_volume) {
  const Point point =
      small_point({"size=[45,45,45]", "replicas=7", "precision=float64",
                   R"(update={"step": 1, "hmc": 1, "hmc_steps": 4, "hmc_mass2": 4})"});
  const auto sums_on = [&](const Backend& backend) {
    const auto ensemble = backend.create(point.shape, chains_of(point, point.update));
    for (int replica = 0; replica < point.replicas; ++replica)
      ensemble->fill(replica, {.deviation = 1});
    const Samples samples = ensemble->sample(0, 1, 2);
    BOOST_TEST(samples.accepted.back().trajectories > 0U);
    return samples.sums;
  };
  expect_close(sums_on(*find_gpu().backend), sums_on(*cpu_backend()), "sums");
}

BOOST_AUTO_TEST_SUITE_END()
