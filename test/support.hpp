#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/test/unit_test.hpp>
#include <random>

#include "phisweep/run.hpp"
#include "reference/model.hpp"
#include "reference/values.hpp"

namespace support {

using Settings = std::vector<std::string>;

inline phisweep::Point point_of(const std::string& run_file, const Settings& settings = {}) {
  return phisweep::parse_run(run_file, ".", settings).points.at(0);
}

inline phisweep::Point small_point(const Settings& settings) {
  return point_of(R"({"lattice": {"size": [4, 4]}, "action": {"mass2": 1, "gamma": 6}})", settings);
}

inline std::string size_setting(const std::vector<int>& sides) {
  return fmt::format("size=[{}]", fmt::join(sides, ","));
}

inline reference::Couplings couplings_of(const phisweep::Action& action) {
  return {action.stiffness, action.mass2, action.gamma, action.lambda, action.field};
}

inline reference::Field random_field(const phisweep::Lattice& lattice, std::mt19937& random) {
  reference::Field field{lattice.sides(), lattice.components,
                         std::vector<double>(lattice.values())};
  for (double& value : field.values) value = std::normal_distribution()(random);
  return field;
}

inline phisweep::Estimate estimate(const phisweep::Summary& summary, const std::string& name,
                                   size_t index = 0) {
  const phisweep::Result* result = summary.find(name);
  BOOST_TEST_REQUIRE(result != nullptr, "there is no result " << name);
  return result->values.at(index);
}

// Within four combined errors.
inline void expect_near(const phisweep::Estimate& found, double mean, double error,
                        const std::string& what) {
  const double pull = (found.mean - mean) / std::hypot(found.error, error);
  const std::string line =
      fmt::format("{}: {:.8g} +- {:.2g} against {:.8g} +- {:.2g}, pull {:+.2f}", what, found.mean,
                  found.error, mean, error, pull);
  BOOST_TEST_MESSAGE(line);
  BOOST_TEST(std::abs(pull) < 4, line);
}

inline const reference::Case& reference_case(const std::string& name) {
  for (const auto* cases : {&reference::interacting, &reference::published}) {
    for (const reference::Case& candidate : *cases) {
      if (candidate.name == name) return candidate;
    }
  }
  throw std::invalid_argument(name);
}

// Also requires each error to be at most `error_ratio` times the reference's, where that has one.
inline void expect_reference(const std::string& name, Settings settings,
                             const phisweep::Backend& backend, double error_ratio) {
  const reference::Case& known = reference_case(name);
  settings.emplace_back(R"(observables=[{"type": "correlation", "max_distance": 2}])");
  const phisweep::Summary summary = simulate(point_of(known.run_file, settings), backend);
  for (const auto& [key, mean, error] : known.expected) {
    const bool indexed = key.starts_with("correlation_x_");
    const phisweep::Estimate found =
        indexed ? estimate(summary, "correlation_x", key.back() - '0') : estimate(summary, key);
    expect_near(found, mean, error, fmt::format("{} {}", name, key));
    if (error > 0) BOOST_TEST(found.error <= error_ratio * error, name << ' ' << key << "'s error");
  }
  expect_near(estimate(summary, "virial"), 1, 0, name + " virial");
}

// Every correlation of a point with gamma = 0 against the mode sums.
inline void expect_free_field(const phisweep::Point& point, const phisweep::Backend& backend) {
  const phisweep::Summary summary = simulate(point, backend);
  const phisweep::Lattice& lattice = point.lattice();
  const double scale = lattice.components * point.action.temperature;
  for (int axis = 0; axis < lattice.dimensions; ++axis) {
    for (const bool slices : {false, true}) {
      const std::string name =
          fmt::format("{}correlation_{}", slices ? "slice_" : "", "xyzw"[axis]);
      for (int r = 0; r <= lattice.side[axis] / 2; ++r) {
        const double exact = reference::free_correlation(couplings_of(point.action),
                                                         lattice.sides(), axis, r, slices);
        expect_near(estimate(summary, name, r), scale * exact, 0,
                    fmt::format("{} {}[{}]", fmt::join(lattice.sides(), "x"), name, r));
      }
    }
  }
  expect_near(estimate(summary, "virial"), 1, 0, "virial");
}

}  // namespace support
