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

// The softest wave of a free field has the curvature c, and the average wave 2 d s more. Then
// sqrt(s/c) stands for the correlation length.
BOOST_AUTO_TEST_CASE(the_length_is_found_where_the_dispersion_is_flat_or_has_a_moat) {
  for (const auto& [stiffness, least] : {std::pair{0, 0}, {-2, -1}, {-4, -4}}) {
    for (const double length : {2.4, 5.6, 8.8}) {
      const double curvature = (stiffness + 7 - least / 6.0) / (length * length);
      const Update mix =
          mix_for({"size=[12,12,12]", "gamma=0", "lambda=1", fmt::format("stiffness={}", stiffness),
                   fmt::format("mass2={}", curvature - least)});
      BOOST_TEST(std::abs(mix.overrelaxation - 1.25 * length) <= 1 + 0.15 * length,
                 stiffness << ' ' << length << ": " << mix.overrelaxation);
    }
  }
}

BOOST_AUTO_TEST_CASE(an_antiferromagnet_gets_the_mix_of_its_ferromagnet) {
  const auto mix_at = [](double kappa) {
    return mix_for(
        {"size=[16,16,16]", fmt::format(R"(action={{"kappa": {}, "quartic": 0.9}})", kappa)});
  };
  for (const double kappa : {0.05, 0.18, 0.19225, 0.3}) {
    const Update ferromagnet = mix_at(kappa);
    const Update mirrored = mix_at(-kappa);
    BOOST_TEST(std::abs(mirrored.overrelaxation - ferromagnet.overrelaxation) <= 2, kappa);
    BOOST_TEST(mirrored.cluster == ferromagnet.cluster, kappa);
  }
}

BOOST_AUTO_TEST_CASE(a_critical_plane_nearly_always_gets_clusters) {
  int with_clusters = 0;
  for (int seed = 1; seed <= 12; ++seed) {
    with_clusters += mix_for({"size=[64,64]", R"(action={"kappa": 0.34, "quartic": 1})",
                              fmt::format("seed={}", seed)})
                         .cluster;
  }
  BOOST_TEST(with_clusters >= 8);
}

BOOST_AUTO_TEST_CASE(a_negative_lambda_has_its_length_measured) {
  const auto reflections = [](const char* mass2) {
    return mix_for({"size=[32,32]", "gamma=0", "lambda=-0.05", mass2}).overrelaxation;
  };
  BOOST_TEST(reflections("mass2=4") == 1);
  BOOST_TEST(reflections("mass2=0.02") >= 5);
}

BOOST_AUTO_TEST_CASE(axes_are_permuted_only_where_stripes_can_form_and_nothing_follows_them) {
  const auto permutes = [](const char* change) {
    return mix_for({"size=[6,6]", "lambda=1", "stiffness=-2", change}).axis_permutation == 1;
  };
  for (const char* change : {"size=[6,4,6]", R"(observables=["correlation", "structure_factor"])"})
    BOOST_TEST(permutes(change), change);
  for (const char* change :
       {"stiffness=0", "stiffness=-0.9", "lambda=0", "size=[6,7]", "chain_version=1",
        R"(observables=["two_time"])", R"(observables=["maps"])", R"(observables=["snapshots"])",
        R"(couplings=[{"type": "disorder", "target": "mass2", "width": 1}])"})
    BOOST_TEST(!permutes(change), change);
}

BOOST_AUTO_TEST_CASE(version_1_keeps_its_choices) {
  const Update mix = mix_for({"size=[8,8]", "lambda=1", "stiffness=-2", "chain_version=1"});
  BOOST_TEST((mix == Update{.step = mix.step, .overrelaxation = 7}));
}

BOOST_AUTO_TEST_SUITE_END()
