#include "diagnostics/selftest.hpp"
#include "measured_points.hpp"

using namespace phisweep;
using namespace support;

BOOST_AUTO_TEST_SUITE(reductions)

BOOST_AUTO_TEST_CASE(the_back_end_finds_what_the_host_finds_in_chain_version_1) {
  for (const auto points : {measured_points, points_with_shells}) {
    const std::vector<Point> on_host = points({"chain_version=1"});
    const std::vector<Point> on_back_end = points({});
    for (size_t number = 0; number < on_host.size(); ++number) {
      const Point& point = on_back_end[number];
      BOOST_TEST(on_host[number].shape.sums.extra_count == 0);
      for (const auto& observable : point.observables)
        BOOST_TEST(!observable->reads_field(), point.settings);
      expect_close(rows_of_noise(point, *cpu_backend()),
                   rows_of_noise(on_host[number], *cpu_backend()), point.settings);
    }
  }
}

BOOST_AUTO_TEST_CASE(neither_threads_nor_vectors_change_a_bit) {
  for (const auto points : {measured_points, points_with_shells}) {
    for (const Point& point : points({})) {
      const std::vector<double> plain =
          rows_of_noise(point, *cpu_backend(1, InstructionSet::portable));
      for (const auto instructions : {InstructionSet::avx2, InstructionSet::avx512})
        BOOST_TEST((rows_of_noise(point, *cpu_backend(2, instructions)) == plain), point.settings);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_modulation_has_the_same_bits_with_any_threads_vectors_or_split) {
  const auto plain = cpu_backend(1, InstructionSet::portable);
  for (const std::string& text : modulated_kernel_cases())
    BOOST_TEST(difference_between(point_of(text), *plain, *cpu_backend(2)) == "", text);
  const Point point = small_point({"size=[130,130,2]", "stiffness=-2", "lambda=1", "start=hot",
                                   "replicas=2", R"(update={"step": 1})"});
  BOOST_TEST(point.unsplittable.empty());
  BOOST_TEST(difference_when_split({point, {{1, 2, 1, 1}}}, *cpu_backend(), *cpu_backend()) == "");
}

BOOST_AUTO_TEST_CASE(a_lattice_too_large_to_gather_on_one_rank_stays_on_the_host) {
  const Point point =
      small_point({"size=[512,512,516]", "components=2", R"(observables=["vortices"])"});
  BOOST_TEST(point.observables.back()->reads_field());
  BOOST_TEST(point.unsplittable.empty());
}

BOOST_AUTO_TEST_SUITE_END()
