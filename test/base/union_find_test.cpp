#include "phisweep/detail/base/union_find.hpp"

#include <numeric>

#include "support.hpp"

using namespace phisweep;
using namespace support;

BOOST_AUTO_TEST_SUITE(union_find)

BOOST_AUTO_TEST_CASE(each_set_is_named_by_its_lowest_node) {
  std::mt19937 random(1);
  std::vector<uint32_t> parents(500);
  std::iota(parents.begin(), parents.end(), 0);
  std::vector<uint32_t> names = parents;
  const UnionFind forest{parents.data()};
  for (int bond = 0; bond < 300; ++bond) {
    const uint32_t one = random() % 500;
    const uint32_t other = random() % 500;
    forest.join(one, other);
    const uint32_t higher = std::max(names[one], names[other]);
    const uint32_t lower = std::min(names[one], names[other]);
    std::replace(names.begin(), names.end(), higher, lower);
  }
  for (uint32_t node = 0; node < 500; ++node) BOOST_TEST(forest.settled_root(node) == names[node]);
}

BOOST_AUTO_TEST_SUITE_END()
