// The tests of thermalisation, on made-up histories whose relaxation is known.
#include "statistics/equilibrium.hpp"

#include "observables/series_row.hpp"
#include "support.hpp"

using namespace phisweep;
using namespace support;

namespace {

// Every column relaxes with the time `tau` and has unit variance. Even replicas begin `start` above
// its mean and odd ones as far below, or as far above if `one_sided`; the odd ones keep `offset`.
struct Histories {
  double tau = 5, start = 0, offset = 0;
  bool one_sided = false;

  template <class Test>
  [[nodiscard]] int passes_of_100(int rows, const Test& test) const {
    static const Point point = small_point({"replicas=8"});
    const int64_t width = row_width(series_columns(point));
    const double memory = std::exp(-1 / tau);
    std::mt19937 random(1);
    std::normal_distribution<double> noise;
    int passes = 0;
    for (int trial = 0; trial < 100; ++trial) {
      std::vector<double> x(8);
      for (int replica = 0; replica < 8; ++replica) {
        x[replica] = noise(random) + (replica % 2 == 0 || one_sided ? start : -start);
      }
      std::vector<double> values;
      for (int frame = 0; frame < rows * 8; ++frame) {
        double& own = x[frame % 8];
        own = memory * own + std::sqrt(1 - memory * memory) * noise(random);
        values.insert(values.end(), width, own + frame % 2 * offset);
      }
      passes += static_cast<int>(test(point, Series::in_memory(values, rows, 8)));
    }
    return passes;
  }
};

bool looks_clean(const Point& point, const Series& series) {
  return why_not_thermalised(point, series).empty();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(statistics)

BOOST_AUTO_TEST_CASE(thermalisation_ends_only_after_many_relaxation_times) {
  BOOST_TEST((Histories{.start = 30}.passes_of_100(513, is_thermalised)) >= 95);
  BOOST_TEST((Histories{.tau = 50, .start = 30}.passes_of_100(513, is_thermalised)) == 0);
  BOOST_TEST((Histories{.tau = 50, .start = 30, .one_sided = true}.passes_of_100(
                 513, is_thermalised)) == 0);
  BOOST_TEST((Histories{.offset = 1}.passes_of_100(513, is_thermalised)) == 0);
}

BOOST_AUTO_TEST_CASE(measurements_show_a_start_only_if_it_is_there) {
  BOOST_TEST(Histories{}.passes_of_100(1000, looks_clean) == 100);
  BOOST_TEST((Histories{.start = 30, .one_sided = true}.passes_of_100(1000, looks_clean)) == 0);
  BOOST_TEST((Histories{.offset = 0.7}.passes_of_100(1000, looks_clean)) == 0);
}

BOOST_AUTO_TEST_SUITE_END()
