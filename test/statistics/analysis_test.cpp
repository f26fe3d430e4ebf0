#include "statistics/analysis.hpp"

#include <complex>

#include "base/threads.hpp"
#include "cli/text.hpp"
#include "support.hpp"

using namespace phisweep;
using namespace support;
namespace tt = boost::test_tools;

namespace {

const std::vector<Column> columns{{"step"}, {"x"}};

// Rows of x = 3 + an autoregressive process of unit variance with the given tau.
std::vector<double> process(double tau, int rows, int replicas, std::mt19937& random) {
  const double memory = (2 * tau - 1) / (2 * tau + 1);
  std::normal_distribution<double> noise;
  std::vector<double> state(replicas);
  for (double& x : state) x = noise(random);
  std::vector<double> values;
  for (int row = 0; row < rows; ++row) {
    for (double& x : state) {
      x = memory * x + std::sqrt(1 - memory * memory) * noise(random);
      values.insert(values.end(), {0, 3 + x});
    }
  }
  return values;
}

// One part of a sum of independent processes, whose autocovariance is variance Re(memory^lag).
struct Mode {
  double variance;
  std::complex<double> memory;
};

// The mean of the stated variance of the mean over the exact one, for 8 replicas of 2,000 rows.
double stated_over_exact(const std::vector<Mode>& modes, ErrorMethod method = {}) {
  constexpr int replicas = 8;
  constexpr int rows = 2000;
  constexpr int trials = 100;
  double exact = 0;
  for (const auto& [variance, memory] : modes)
    exact += variance * std::real((1.0 + memory) / (1.0 - memory)) / (replicas * rows);
  std::mt19937 random(6);
  std::normal_distribution<double> normal;
  const auto noise = [&] { return std::complex<double>{normal(random), normal(random)}; };
  double stated = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::vector<double> values(size_t{2} * replicas * rows);
    for (const auto& [variance, memory] : modes) {
      for (int replica = 0; replica < replicas; ++replica) {
        std::complex<double> state = noise();
        for (size_t row = 0; row < rows; ++row) {
          state = memory * state + std::sqrt(1 - std::norm(memory)) * noise();
          values[2 * (row * replicas + replica) + 1] += std::sqrt(variance) * state.real();
        }
      }
    }
    const Analysis analysis(columns, Series::in_memory(values, rows, replicas));
    stated += std::pow(analysis.analyse({analysis.mean("x")}, method)[0].error, 2) / trials;
  }
  return stated / exact;
}

Estimate mean_of(const std::vector<double>& values, int replicas,
                 uint64_t held = Analysis::default_values_held) {
  const Analysis analysis(
      columns, Series::in_memory(values, values.size() / 2 / replicas, replicas), 1, held);
  return analysis.analyse({analysis.mean("x")})[0];
}

}  // namespace

BOOST_AUTO_TEST_SUITE(statistics)

BOOST_AUTO_TEST_CASE(tau_and_errors_are_those_of_a_known_process) {
  std::mt19937 random(1);
  for (const double tau : {0.5, 4.0, 60.0}) {
    const std::vector<double> values = process(tau, 400000, 4, random);
    // The second limit forces blocks, of a size that does not divide the rows.
    for (const uint64_t held : {Analysis::default_values_held, uint64_t{250000}}) {
      const Estimate found = mean_of(values, 4, held);
      BOOST_TEST(found.tau == tau, tt::tolerance(0.1));
      BOOST_TEST(found.error == std::sqrt(2 * tau / 1600000), tt::tolerance(0.05));
    }
  }
}

BOOST_AUTO_TEST_CASE(an_alternating_autocorrelation_does_not_hide_a_slow_one) {
  const std::vector<Mode> modes{{0.7, -0.8}, {0.3, 0.8}};
  BOOST_TEST(stated_over_exact(modes) == 1, tt::tolerance(0.05));
  BOOST_TEST(stated_over_exact(modes, {.plain = true}) < 0.5);
}

BOOST_AUTO_TEST_CASE(anticorrelation_and_oscillation_shrink_the_error) {
  BOOST_TEST(stated_over_exact({{1, -0.7}}) == 1, tt::tolerance(0.05));
  BOOST_TEST(stated_over_exact({{1, std::polar(0.9, 1.5)}}) == 1, tt::tolerance(0.05));
  BOOST_TEST(stated_over_exact({{1, std::polar(0.9, 0.4)}}) == 1, tt::tolerance(0.05));
}

BOOST_AUTO_TEST_CASE(a_faint_share_of_the_slowest_mode_is_counted) {
  // The slow mode has a tau of 30 and 1% of the variance, but 37% of the variance of the mean.
  const std::vector<Mode> modes{{0.99, 0}, {0.01, 59.0 / 61}};
  BOOST_TEST(stated_over_exact(modes, {.slowest_tau = 30}) == 1, tt::tolerance(0.05));
  BOOST_TEST(stated_over_exact(modes, {.plain = true}) < 0.7);
  BOOST_TEST(stated_over_exact({{1, 0}}, {.slowest_tau = 30}) == 1, tt::tolerance(0.06));
}

BOOST_AUTO_TEST_CASE(the_number_of_threads_changes_no_bit) {
  std::mt19937 random(5);
  const std::vector<double> values = process(3, 200000, 3, random);
  for (const uint64_t held : {Analysis::default_values_held, uint64_t{90000}}) {
    const Estimate alone = mean_of(values, 3, held);
    // One index has all threads to itself; two share them as tasks.
    for (const size_t count : {1, 2}) {
      std::vector<Estimate> found(count);
      try_in_parallel(3, count, [&](size_t index) { found[index] = mean_of(values, 3, held); });
      for (const Estimate& each : found)
        BOOST_TEST((each.mean == alone.mean && each.error == alone.error && each.tau == alone.tau));
    }
  }
}

BOOST_AUTO_TEST_CASE(error_bars_cover_the_truth_as_often_as_they_should) {
  std::mt19937 random(2);
  std::array<int, 2> covered{};
  constexpr int trials = 2000;
  for (int trial = 0; trial < trials; ++trial) {
    const std::vector<double> values = process(5, 2500, 2, random);
    const Analysis analysis(columns, Series::in_memory(values, 2500, 2));
    const auto results = analysis.analyse({analysis.mean("x"), analysis.variance("x")});
    const std::array exact{3.0, 1.0};
    for (size_t number = 0; number < 2; ++number) {
      const Estimate& found = results[number];
      covered[number] += static_cast<int>(std::abs(found.mean - exact[number]) < found.error);
    }
  }
  for (const int count : covered) BOOST_TEST(std::abs(count / double{trials} - 0.683) < 0.035);
}

BOOST_AUTO_TEST_CASE(slopes_are_derivatives) {
  const auto function = [](const Linearised& x) { return acosh(sqrt(x * x + 2) / (x - 1)); };
  double slope = 0;
  for (const auto& part : function(Linearised::mean_at(1, 3)).slopes) slope += part.second;
  BOOST_TEST(slope == (function(3 + 1e-6).value - function(3 - 1e-6).value) / 2e-6,
             tt::tolerance(1e-7));
}

BOOST_AUTO_TEST_CASE(replicas_that_disagree_widen_the_error_and_are_noticed) {
  std::mt19937 random(3);
  std::vector<double> values = process(2, 5000, 4, random);
  BOOST_TEST(!mean_of(values, 4).replicas_disagree);
  for (size_t place = 1; place < values.size(); place += 8) values[place] += 1;
  BOOST_TEST(mean_of(values, 4).replicas_disagree);
  BOOST_TEST(mean_of(values, 4).error == 0.25, tt::tolerance(0.1));
}

BOOST_AUTO_TEST_CASE(many_short_replicas_that_agree_are_not) {
  std::mt19937 random(4);
  for (const int rows : {64, 280}) {
    for (const int replicas : {500, 5000}) {
      std::vector<double> values = process(3, rows, replicas, random);
      BOOST_TEST(!mean_of(values, replicas).replicas_disagree, rows << " x " << replicas);
      for (size_t place = 1; place < values.size(); place += 4) values[place] += 1;
      BOOST_TEST(mean_of(values, replicas).replicas_disagree, rows << " x " << replicas);
    }
  }
}

BOOST_AUTO_TEST_CASE(too_little_data_gives_no_error_rather_than_a_wrong_one) {
  BOOST_TEST(mean_of({0, 7}, 1).mean == 7);
  BOOST_TEST(std::isnan(mean_of({0, 7}, 1).error));
  BOOST_TEST(mean_of({0, 7, 0, 7}, 1).error == 0);
  BOOST_TEST(mean_of({0, 6, 0, 8}, 2).error > 0.8);
}

BOOST_AUTO_TEST_CASE(estimates_are_printed_with_two_digits_of_error) {
  BOOST_TEST(cli::estimate_text({0.081234, 0.00045}) == "0.08123(45)");
  BOOST_TEST(cli::estimate_text({-1577.71, 1.14}) == "-1577.7(1.1)");
  BOOST_TEST(cli::estimate_text({2372.4, 73}) == "2372(73)");
  BOOST_TEST(cli::estimate_text({123456, 780}) == "1.2346(78)e5");
  BOOST_TEST(cli::estimate_text({3.244e-5, 2.7e-7}) == "3.244(27)e-5");
  BOOST_TEST(cli::estimate_text({1, 0.00999}) == "1.000(10)");
  BOOST_TEST(cli::estimate_text({}) == "-");
}

BOOST_AUTO_TEST_SUITE_END()
