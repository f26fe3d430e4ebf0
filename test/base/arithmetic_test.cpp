#include <set>

#include "phisweep/detail/base/exact_sum.hpp"
#include "phisweep/detail/base/random.hpp"
#include "support.hpp"

using namespace phisweep;

BOOST_AUTO_TEST_SUITE(arithmetic)

BOOST_AUTO_TEST_CASE(philox_gives_the_known_answer_of_its_authors) {
  const PhiloxWords words =
      philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, {0xa4093822, 0x299f31d0});
  BOOST_TEST((words == PhiloxWords{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

BOOST_AUTO_TEST_CASE(hybrid_taus_follows_the_textbook_recurrence) {
  const auto step = [](uint32_t& z, int tap, int down, int up, uint32_t mask) {
    return z = ((z & mask) << up) ^ (((z << tap) ^ z) >> down);
  };
  HybridTaus<3> streams({{5, 6}, {40, 1, 2, 0}, 7});
  PhiloxWords z = philox({40 + 2 * 7, 1, 2, 0}, {5, 6});
  for (int part = 0; part < 3; ++part) z[part] |= 128;
  for (int draw = 0; draw < 1000; ++draw) {
    Words<3> words{};
    streams.draw(words);
    z[3] = 1664525U * z[3] + 1013904223U;
    BOOST_TEST_REQUIRE(words[2] == (step(z[0], 13, 19, 12, ~1U) ^ step(z[1], 2, 25, 4, ~7U) ^
                                    step(z[2], 3, 11, 17, ~15U) ^ z[3]));
  }
}

BOOST_AUTO_TEST_CASE(a_philox_stream_uses_each_word_once_and_its_spares_are_others) {
  Philox<2> streams({{5, 6}, {40, 1, 2, 0}, 1});
  std::set<uint32_t> seen;
  for (uint32_t draw = 0; draw < 64; ++draw) {
    Words<2> words{};
    streams.draw(words);
    BOOST_TEST(words[1] == philox({41, 1, 2, draw / 4}, {5, 6})[draw % 4]);
    seen.insert({words[0], words[1], streams.spare(0), streams.spare(1)});
  }
  BOOST_TEST(seen.size() == 256U);
}

BOOST_AUTO_TEST_CASE(every_bit_of_a_place_reaches_the_counter) {
  std::set<PhiloxWords> counters{counter_at(0, {0, Purpose::start, 0}, 0)};
  for (int bit = 0; bit < 40; ++bit) {
    counters.insert(counter_at(uint64_t{1} << bit, {0, Purpose::start, 0}, 0));
    counters.insert(counter_at(0, {uint64_t{1} << bit, Purpose::start, 0}, 0));
    counters.insert(counter_at(0, {0, Purpose::start, 1 << bit % 12}, 0));
    counters.insert(counter_at(0, {0, static_cast<Purpose>(1 << bit % 4), 0}, 0));
    counters.insert(counter_at(0, {0, Purpose::start, 0}, 1 << bit % 4));
  }
  BOOST_TEST(counters.size() == 1U + 40 + 40 + 12 + 4 + 4);
}

BOOST_AUTO_TEST_CASE(portable_functions_match_libm) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 20000; ++trial) {
    const double x = std::uniform_real_distribution(-60.0, 60.0)(random);
    BOOST_TEST_REQUIRE(std::abs(portable::exp2(x) / std::exp2(x) - 1) < 5e-16);
    BOOST_TEST_REQUIRE(std::abs(portable::log(std::exp(x)) - x) < 2e-14);
    const portable::Phase phase = portable::phase(x / 60);
    BOOST_TEST_REQUIRE(std::abs(phase.cos - std::cos(std::numbers::pi * x / 30)) < 2e-15);
    BOOST_TEST_REQUIRE(std::abs(phase.sin - std::sin(std::numbers::pi * x / 30)) < 2e-15);
    const auto small = static_cast<float>(x / 8 - 7.4);
    BOOST_TEST_REQUIRE(std::abs(rough_exp2(small) - std::exp2(double{small})) < 1e-6);
  }
}

BOOST_AUTO_TEST_CASE(exact_sums_lose_nothing_in_any_order) {
  std::mt19937 random(3);
  std::vector<double> terms{-0.1};
  for (int term = 0; term < 1000; ++term) {
    terms.push_back(std::ldexp(std::normal_distribution()(random), term % 300 - 150));
    terms.push_back(-terms.back());
  }
  for (int order = 0; order < 5; ++order) {
    std::shuffle(terms.begin(), terms.end(), random);
    ExactSum sum;
    for (const double term : terms) sum.add(term);
    BOOST_TEST(sum.value() == -0.1);
    sum.add(std::numeric_limits<double>::infinity());
    BOOST_TEST(std::isnan(sum.value()));
  }
}

BOOST_AUTO_TEST_SUITE_END()
