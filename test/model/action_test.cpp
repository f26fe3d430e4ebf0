#include "support.hpp"

using namespace phisweep;
using namespace support;

BOOST_AUTO_TEST_SUITE(model)

BOOST_AUTO_TEST_CASE(the_site_couplings_are_those_of_the_formula) {
  const auto couplings = site_couplings<double>({0.7, 0.3, 6, 0.5, 0, 1}, Lattice({5, 5, 5}, 1));
  BOOST_TEST(couplings.a * std::numbers::ln2 == 3 * 0.7 + 0.15 + 21 * 0.5,
             boost::test_tools::tolerance(1e-14));
  const Action action{1, -0.79, 24, 1, 0, 1};
  const double sampled = sampled_mass2(action, Lattice({8, 8, 8}, 1), Precision::float32);
  BOOST_TEST((sampled != action.mass2 && std::abs(sampled - action.mass2) < 3e-6));
}

BOOST_AUTO_TEST_CASE(the_softest_mode_is_the_least_of_all) {
  std::mt19937 random(2);
  std::uniform_real_distribution coupling(-3.0, 3.0);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<int> sides(1 + trial % 4);
    for (int& side : sides) side = 2 + static_cast<int>(random() % 8);
    const Action action{3 * coupling(random), coupling(random), 0, coupling(random), 0, 1};
    const Lattice lattice(sides, 1);
    double least = action.mass2;
    for (int mode = 0; mode < lattice.volume; ++mode) {
      least = std::min(least, action.dispersion(reference::wave_number2(sides, mode)));
    }
    BOOST_TEST(std::abs(softest_mode(action, lattice) - least) < 1e-11);
  }
}

BOOST_AUTO_TEST_SUITE_END()
