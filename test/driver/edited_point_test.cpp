// What a program may do to its points between reading and running them.
#include <omp.h>

#include "base/file.hpp"
#include "observables/catalogue.hpp"
#include "support.hpp"

namespace edited_point_test {

using namespace phisweep;
using namespace support;

class Zero final : public FixedColumns {
 public:
  explicit Zero(const std::string& name) : FixedColumns(Reads::sums, {{name}}) {}
  void record(const Point& /*point*/, const Sample& /*sample*/,
              std::vector<double>& row) const override {
    row.push_back(0);
  }
};

BOOST_AUTO_TEST_SUITE(edited_points)

BOOST_AUTO_TEST_CASE(an_edited_lambda_gives_the_chain_of_its_run_file) {
  Point edited = small_point({"schedule.measurements=50"});
  edited.action.lambda = 0.5;
  BOOST_CHECK_THROW(chains_of(edited, {}), InputError);
  const Point written = small_point({"schedule.measurements=50", "lambda=0.5"});
  BOOST_TEST(estimate(simulate(edited, *cpu_backend(1)), "energy").mean ==
             estimate(simulate(written, *cpu_backend(1)), "energy").mean);
}

BOOST_AUTO_TEST_CASE(two_results_may_not_share_a_name) {
  for (const char* name : {"energy", "binder", "acceptance"}) {
    Point point = small_point({});
    point.observables.push_back(std::make_shared<Zero>(name));
    BOOST_CHECK_THROW(simulate(point, *cpu_backend(1)), InputError);
  }
}

BOOST_AUTO_TEST_CASE(the_threads_of_a_run_bound_its_tables) {
  Run run{{small_point({R"(couplings=[{"type": "disorder", "target": "mass2", "width": 1}])",
                        "schedule.measurements=2"})},
          "{}",
          {}};
  int offered = 0;
  const auto given = run.points[0].couplings;
  run.points[0].couplings = std::make_shared<const Couplings>(*given, [&](auto... arguments) {
    offered = omp_get_max_threads();
    given->read(arguments...);
  });
  const int before = omp_get_max_threads();
  const TemporaryFolder folder;
  execute(run, *cpu_backend(1), {.folder = folder.path(), .threads = before + 1});
  BOOST_TEST(offered == before + 1);
  BOOST_TEST(omp_get_max_threads() == before);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace edited_point_test
