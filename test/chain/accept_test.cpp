#include "phisweep/detail/chain/local_updates.hpp"
#include "support.hpp"

using namespace phisweep;
using namespace support;

BOOST_AUTO_TEST_SUITE(sweep)

BOOST_AUTO_TEST_CASE(the_quick_accept_test_decides_as_the_full_one) {
  std::mt19937 random(2);
  const HybridTaus<1> streams({{1, 2}, {}, 1});
  int accepted = 0;
  for (int trial = 0; trial < 200000; ++trial) {
    const std::array words{static_cast<uint32_t>(random())};
    // Probabilities from well inside to well outside the band of near ties.
    const double probability = words[0] * 0x1p-32 + std::normal_distribution(0.0, 3e-5)(random);
    const std::array rise{static_cast<float>(-std::log2(probability))};
    std::array<float, 1> excess{};
    test_moves(rise, words, streams, excess);
    const double number = ((words[0] >> 16) + (streams.spare(0) + 0.5) * 0x1p-32) * 0x1p-16;
    BOOST_TEST_REQUIRE((excess[0] < 0) == (number < std::exp2(-double{rise[0]})));
    accepted += static_cast<int>(excess[0] < 0);
  }
  BOOST_TEST((accepted > 50000 && accepted < 150000));
}

BOOST_AUTO_TEST_CASE(proposals_are_exactly_symmetric_and_span_the_step) {
  for (const double step : {0.41, 1e-7, 3.0, 0.99999999}) {
    const Proposal<float> single(step);
    const Proposal<double> twice(step);
    for (uint32_t word = 0; word < 0x10000; ++word) {
      BOOST_TEST_REQUIRE(single.shift(word) == -single.shift(~word));
      BOOST_TEST_REQUIRE(twice.shift(word) == -twice.shift(~word));
    }
    BOOST_TEST(std::abs(single.shift(0xFFFF) / step - 1) < 1e-4);
    BOOST_TEST(std::abs(twice.shift(0xFFFF) / step - 1) < 1e-4);
  }
}

BOOST_AUTO_TEST_SUITE_END()
