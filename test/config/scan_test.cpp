// Properties of the expansion, on scans drawn from fixed seeds.
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "support.hpp"

using namespace phisweep;

namespace {

constexpr int trials = 100;

const std::map<std::string, double (*)(const Point&)> readers{
    {"gamma", [](const Point& point) { return point.action.gamma; }},
    {"action.mass2", [](const Point& point) { return point.action.mass2; }},
    {"lattice.size.1", [](const Point& point) -> double { return point.lattice().side[1]; }},
    {"update.hits", [](const Point& point) -> double { return point.update.hits; }},
    {"start.amplitude", [](const Point& point) { return point.start.amplitude; }},
    {"seed", [](const Point& point) -> double { return point.seed; }}};

struct Axis {
  std::string key;
  std::vector<int> values;
};
using Product = std::vector<Axis>;

// Values are distinct, and lie from `least` to `least` + 9.
Product random_product(std::mt19937& random, int least) {
  Product product;
  for (const auto& reader : readers) {
    std::vector<int> values(10);
    std::iota(values.begin(), values.end(), least);
    std::shuffle(values.begin(), values.end(), random);
    values.resize(1 + random() % 4);
    product.push_back({reader.first, values});
  }
  std::shuffle(product.begin(), product.end(), random);
  product.resize(1 + random() % 4);
  return product;
}

std::string text_of(const Product& product) {
  std::string text;
  for (const auto& [key, values] : product) {
    text += fmt::format(R"("{}": [{}],)", key, fmt::join(values, ","));
  }
  return '{' + text + '}';
}

std::vector<Point> points_of(const std::string& scan) {
  return parse_run(R"({"lattice": {"size": [4, 4]}, "action": {"mass2": 1, "gamma": 6}, "scan": )" +
                   scan + '}')
      .points;
}

// Nested loops, the first axis outermost.
std::vector<std::vector<double>> combinations(const Product& product) {
  std::vector<std::vector<double>> rows(1);
  for (const Axis& axis : product) {
    for (const auto& row : std::exchange(rows, {})) {
      for (const int value : axis.values) rows.emplace_back(row).push_back(value);
    }
  }
  return rows;
}

std::vector<std::string> identities(const std::vector<Point>& points) {
  std::vector<std::string> all;
  all.reserve(points.size());
  for (const Point& point : points) all.push_back(point.id + point.parameters + point.settings);
  return all;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(config)

BOOST_AUTO_TEST_CASE(any_product_gives_each_combination_once_and_in_order) {
  std::mt19937 random(1);
  for (int trial = 0; trial < trials; ++trial) {
    const Product product = random_product(random, 2);
    std::vector<std::vector<double>> found;
    std::set<std::string> ids;
    for (const Point& point : points_of(text_of(product))) {
      found.emplace_back();
      for (const Axis& axis : product) found.back().push_back(readers.at(axis.key)(point));
      ids.insert(point.id);
    }
    BOOST_TEST((found == combinations(product) && ids.size() == found.size()), text_of(product));
  }
}

BOOST_AUTO_TEST_CASE(a_list_of_scans_joins_the_points_that_each_gives_alone) {
  std::mt19937 random(2);
  for (int trial = 0; trial < trials; ++trial) {
    std::string list = "[";
    std::vector<Point> joined;
    for (int block = 0; block <= trial % 4; ++block) {
      const std::string scan = text_of(random_product(random, 2 + 10 * block));
      list += scan + ',';
      for (const Point& point : points_of(scan)) joined.push_back(point);
    }
    BOOST_TEST((identities(points_of(list + ']')) == identities(joined)), list);
  }
}

BOOST_AUTO_TEST_CASE(a_point_is_the_same_in_any_scan_that_holds_it) {
  std::mt19937 random(3);
  for (int trial = 0; trial < trials; ++trial) {
    Product product = random_product(random, 2);
    const std::string whole = text_of(product);
    const auto all = identities(points_of(whole));
    support::Settings settings;
    for (Axis& axis : product) {
      axis.values = {axis.values[random() % axis.values.size()]};
      settings.push_back(fmt::format("{}={}", axis.key, axis.values[0]));
    }
    const auto alone = points_of(text_of(product));
    BOOST_TEST(std::count(all.begin(), all.end(), identities(alone).at(0)) == 1, whole);
    BOOST_TEST((chain_key(alone[0], 0) == chain_key(support::small_point(settings), 0)), whole);
    const std::string repeated = fmt::format("[{}, {}]", whole, text_of(product));
    BOOST_CHECK_THROW(points_of(repeated), InputError);
  }
}

BOOST_AUTO_TEST_CASE(a_range_is_the_list_that_a_person_would_write) {
  std::mt19937 random(4);
  for (int trial = 0; trial < trials; ++trial) {
    const int exponent = -static_cast<int>(random() % 8);
    const int stride = static_cast<int>(1 + random() % 30) * (trial % 2 == 0 ? 1 : -1);
    const int first = trial % 3 == 0 ? -3 * stride : static_cast<int>(random() % 200) - 100;
    const bool log = trial % 5 == 0;
    std::vector<std::string> values(2 + random() % 9);
    for (int index = 0; index < static_cast<int>(values.size()); ++index) {
      values[index] = log ? fmt::format("{}e{}", stride * (1 << index), exponent)
                          : fmt::format("{}e{}", first + index * stride, exponent);
    }
    const std::string range =
        fmt::format(R"({{"field": {{"from": {}, "to": {}, "count": {}, "log": {}}}}})", values[0],
                    values.back(), values.size(), log);
    const std::string list = fmt::format(R"({{"field": [{}]}})", fmt::join(values, ","));
    BOOST_TEST((identities(points_of(range)) == identities(points_of(list))), range);
  }
}

BOOST_AUTO_TEST_CASE(a_range_keeps_an_end_that_is_nearly_zero) {
  const auto points = points_of(R"({"field": {"from": 1e-15, "to": 1, "count": 3}})");
  BOOST_TEST(points.at(0).action.field == 1e-15);
}

BOOST_AUTO_TEST_CASE(a_value_and_its_part_can_be_scanned_in_either_order) {
  for (const char* scan : {R"({"start": ["hot", "cold"], "start.amplitude": [3]})",
                           R"({"start.amplitude": [3], "start": ["hot", "cold"]})"}) {
    const Start start = points_of(scan).at(1).start;
    BOOST_TEST((start.kind == Start::Kind::cold && start.amplitude == 3), scan);
  }
}

BOOST_AUTO_TEST_SUITE_END()
