// The cost of a point whose replicas need many batches.
#include <atomic>

#include "observables/catalogue.hpp"
#include "test_device.hpp"

using namespace phisweep;
using namespace support;

namespace {

// Each summary asks once for an observable's remarks.
struct SummaryCounter final : FixedColumns {
  SummaryCounter() : FixedColumns(Reads::sums, {}) {}

  void record(const Point& /*point*/, const Sample& /*sample*/,
              std::vector<double>& /*row*/) const override {}
  std::vector<std::string> remarks(const Point& /*point*/,
                                   const Summary& /*summary*/) const override {
    ++count;
    return {};
  }

  mutable std::atomic<int> count = 0;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(batches)

BOOST_AUTO_TEST_CASE(the_series_is_analysed_at_each_check_and_not_after_each_batch) {
  Run run = parse_run(R"({"lattice": {"size": [2, 2]}, "action": {"mass2": 4, "gamma": 0},
    "replicas": 40, "update": {"step": 1},
    "schedule": {"thermalisation": 20, "measurements": 400, "target_error": {"phi2": 1e-6}}})",
                      ".", {});
  const auto counter = std::make_shared<SummaryCounter>();
  run.points[0].observables.push_back(counter);
  const TemporaryFolder root;
  RunOptions options;
  options.folder = root.path() / "out";
  execute(run, TestDevice(2), options);
  // After 256, 320 and 400 measurements.
  BOOST_TEST(counter->count == 3);
}

BOOST_AUTO_TEST_SUITE_END()
