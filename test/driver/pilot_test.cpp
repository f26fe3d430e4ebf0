#include "driver/pilot.hpp"

#include "support.hpp"

using namespace phisweep;
using namespace support;

namespace {

Update mix_for(const Settings& settings) {
  const Point point = small_point(settings);
  return tune({&point}, *cpu_backend())[0];
}

}  // namespace

BOOST_AUTO_TEST_SUITE(pilots)

BOOST_AUTO_TEST_CASE(the_proposal_width_is_tuned_whatever_the_sign_or_scale_of_the_couplings) {
  for (const Settings& model : std::vector<Settings>{{"mass2=-30", "gamma=24"},
                                                     {"lambda=100"},
                                                     {"temperature=1e-4"},
                                                     {"gamma=0", "field=50"},
                                                     {"mass2=-2", "gamma=0.01", "components=3"},
                                                     {"stiffness=-1", "lambda=1"}}) {
    Settings settings{"size=[12,12,12]", "update={}", "replicas=2", "schedule.thermalisation=800",
                      "schedule.measurements=50"};
    settings.insert(settings.end(), model.begin(), model.end());
    const double rate =
        estimate(simulate(small_point(settings), *cpu_backend()), "acceptance").mean;
    BOOST_TEST((rate > 0.35 && rate < 0.55), model[0] << " gives " << rate);
  }
}

BOOST_AUTO_TEST_CASE(tuning_ignores_the_start_the_replicas_and_the_other_points) {
  const Point plain = small_point({});
  const Point other = small_point({"start=cold", "replicas=3", "schedule.interval=7"});
  const Point stranger = small_point({"gamma=1"});
  const auto backend = cpu_backend();
  BOOST_TEST((tune({&plain}, *backend)[0] == tune({&stranger, &other}, *backend)[1]));
}

BOOST_AUTO_TEST_CASE(the_automatic_mix_suits_the_point) {
  const Update massive = mix_for({"size=[64,64,64]", "mass2=4"});
  BOOST_TEST((massive.overrelaxation <= 2 && massive.cluster == 0));
  const Update stiff = mix_for({"size=[64,64,64]", "mass2=-0.79", "gamma=24", "lambda=1"});
  BOOST_TEST((stiff.overrelaxation >= 16 && stiff.cluster == 0));
  BOOST_TEST(mix_for({"size=[64,64,64]", R"(action={"kappa": 0.19225, "quartic": 0.9})"}).cluster ==
             1);
}

BOOST_AUTO_TEST_SUITE_END()
