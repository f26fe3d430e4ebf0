// The GPU's updaters against the CPU's, bit for bit.
#include "diagnostics/selftest.hpp"
#include "support.hpp"

using namespace phisweep;
using namespace support;

namespace {

void expect_same_updates(const std::string& update, const std::vector<Settings>& cases) {
  for (const Settings& changes : cases) {
    Settings settings{"mass2=-2", "replicas=2", "update=" + update};
    settings.insert(settings.end(), changes.begin(), changes.end());
    const Point point = small_point(settings);
    BOOST_TEST(difference_between(point, *cpu_backend(), *find_gpu().backend) == "",
               point.settings);
  }
}

const std::string with_clusters = R"({"step": 1, "cluster": 2})";

}  // namespace

BOOST_AUTO_TEST_SUITE(gpu_updaters)

BOOST_AUTO_TEST_CASE(clusters_in_one_box) {
  expect_same_updates(with_clusters, {{"size=[2]"},
                                      {"size=[127]"},
                                      {"size=[16,8]"},
                                      {"size=[2,3,5]", "field=0.1"},
                                      {"size=[12,11,10]", "chain_version=1"},
                                      {"size=[20,20,20]", "precision=float64"},
                                      {"size=[5,4,3,6]"},
                                      {"size=[9,4,3,2]", "lambda=0.1", "components=3"}});
}

BOOST_AUTO_TEST_CASE(clusters_in_several_boxes) {
  expect_same_updates(with_clusters,
                      {{"size=[9001]"},
                       {"size=[2,4501]", "field=0.1"},
                       {"size=[131,67]", "chain_version=1"},
                       {"size=[23,21,19]"},
                       {"size=[3,60,50]", "lambda=0.1", "components=2", "precision=float64"},
                       {"size=[17,9,10,7]",
                        R"(couplings=[{"type": "disorder", "target": "field", "width": 0.1}])"}});
}

BOOST_AUTO_TEST_CASE(clusters_of_many_chains) {
  expect_same_updates(with_clusters, {{"size=[32,32,32]", "replicas=140"},
                                      {"size=[37,35,33]", "replicas=70", "lambda=0.1"},
                                      {"size=[48,47,45]", "replicas=24"},
                                      {"size=[8,8,8]", "replicas=2000"}});
}

BOOST_AUTO_TEST_CASE(spread_reflections_and_permuted_axes) {
  const std::vector<Settings> cases{{"size=[12,12,12]", "lambda=1"},
                                    {"size=[9,9]", "components=2", "precision=float64"},
                                    {"size=[5,5,5,5]", "replicas=24"},
                                    {"size=[70,30,70]"}};
  expect_same_updates(R"({"step": 1, "overrelaxation": 5, "overrelaxation_spread": 4})", cases);
  expect_same_updates(R"({"step": 1, "axis_permutation": 1})", cases);
  expect_same_updates(R"({"step": 1, "axis_permutation": 1})",
                      {{"size=[8,8,8]", "stiffness=[1,2,1]"},
                       {"size=[8,8,8]", R"(lattice.boundary=["neumann","periodic","periodic"])"}});
}

BOOST_AUTO_TEST_SUITE_END()
