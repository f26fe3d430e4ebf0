#include "support.hpp"

using namespace phisweep;
using namespace support;

namespace {

const std::string plain = R"({"lattice": {"size": [4, 4]}, "action": {"mass2": 1, "gamma": 6}})";

std::string complaint(const std::string& text, const Settings& settings = {}) {
  try {
    parse_run(text, ".", settings);
  } catch (const InputError& error) {
    return error.what();
  }
  return "no complaint";
}

void expect_words(const std::string& message, const Settings& words) {
  for (const std::string& word : words) {
    BOOST_TEST(message.find(word) != std::string::npos, '"' << message << "\" lacks " << word);
  }
}

std::string ids(const std::string& scan) {
  std::string all;
  for (const Point& point : parse_run(plain, ".", {"scan=" + scan}).points) all += point.id + ' ';
  return all;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(config)

BOOST_AUTO_TEST_CASE(a_scan_is_a_product_with_its_first_key_slowest) {
  BOOST_TEST(ids(R"({"lambda": [0, 0.5], "gamma": {"from": 1, "to": 2, "count": 2}})") ==
             "lambda=0_gamma=1 lambda=0_gamma=2 lambda=0.5_gamma=1 lambda=0.5_gamma=2 ");
  BOOST_TEST(ids(R"({"gamma": {"from": 0.01, "to": 100, "count": 3, "log": true}})") ==
             "gamma=0.01 gamma=1 gamma=100 ");
  BOOST_TEST(ids(R"({"field": {"from": -0.1, "to": 0.3, "count": 5}})") ==
             "field=-0.1 field=0 field=0.1 field=0.2 field=0.3 ");
  BOOST_TEST(ids(R"([{"size": [[4, 4], [8]]}, {"update.hits": [2], "start": ["hot"]}])") ==
             "size=4x4 size=8 update.hits=2_start=hot ");
}

BOOST_AUTO_TEST_CASE(scanned_values_reach_their_points) {
  const Run run = parse_run(R"({"scan": {"size": [[4], [6, 2]], "mass2": [2], "gamma": [3],
                                         "schedule.interval": [5, 7]}})");
  BOOST_TEST_REQUIRE(run.points.size() == 4U);
  BOOST_TEST(run.points[3].lattice().sides() == (std::vector{6, 2}));
  BOOST_TEST(run.points[3].schedule().interval == 7U);
  BOOST_TEST((run.points[3].action.mass2 == 2 && run.points[3].action.gamma == 3));
}

BOOST_AUTO_TEST_CASE(an_override_replaces_a_scan_of_its_key) {
  const Run run = parse_run(plain, ".", {"scan.gamma=[1,2]", "scan.update.hits=[3,4]", "gamma=9"});
  BOOST_TEST_REQUIRE(run.points.size() == 2U);
  BOOST_TEST((run.points[1].action.gamma == 9 && run.points[1].update.hits == 4));
}

BOOST_AUTO_TEST_CASE(an_override_reaches_into_a_range) {
  const Run run = parse_run(
      plain, ".", {R"(scan.action.gamma={"from":1,"to":2,"count":2})", "scan.gamma.count=3"});
  BOOST_TEST_REQUIRE(run.points.size() == 3U);
  BOOST_TEST(run.points[1].action.gamma == 1.5);
}

BOOST_AUTO_TEST_CASE(the_hopping_form_gives_its_own_energy) {
  const Point point = point_of(
      R"({"lattice": {"size": [3, 4], "components": 2}, "action": {"beta": 0.5, "quartic": 0.9}})");
  std::mt19937 random(1);
  const reference::Field s = random_field(point.lattice(), random);
  double energy = 0;
  for (int site = 0; site < s.volume(); ++site) {
    const double length2 = s.at(site, 0) * s.at(site, 0) + s.at(site, 1) * s.at(site, 1);
    energy += length2 + 0.9 * (length2 - 1) * (length2 - 1) - 0.9;
    for (const int axis : {0, 1}) {
      const int next = reference::moved(s.sides, site, axis, 1);
      energy -= 2 * 0.25 * (s.at(site, 0) * s.at(next, 0) + s.at(site, 1) * s.at(next, 1));
    }
  }
  BOOST_TEST(reference::hamiltonian(couplings_of(point.action), s) == energy,
             boost::test_tools::tolerance(1e-12));
}

BOOST_AUTO_TEST_CASE(a_key_depends_on_the_model_the_start_the_seed_and_the_replica_alone) {
  const Key key = chain_key(small_point({}), 0);
  for (const char* same : {"lambda=-0.0", "stiffness=1.0", "replicas=3", "schedule.measurements=5",
                           "scan.gamma=[6]", R"(observables=["correlation"])"}) {
    BOOST_TEST((chain_key(small_point({same}), 0) == key), same);
  }
  for (const char* other : {"seed=2", "mass2=1.0000001", "size=[4,5]", "components=2", "start=hot",
                            "start.amplitude=2", "field=1", "temperature=2", "lambda=1"}) {
    BOOST_TEST((chain_key(small_point({other}), 0) != key), other);
  }
  BOOST_TEST((chain_key(small_point({}), 1) != key));
}

BOOST_AUTO_TEST_CASE(resolved_settings_read_back_to_themselves) {
  const Point point =
      small_point({"update.hits=2", "start=cold", R"(observables=["correlation"])"});
  BOOST_TEST(point_of(point.settings).settings == point.settings);
}

BOOST_AUTO_TEST_CASE(a_cold_start_lies_at_the_minimum_of_the_potential) {
  for (const auto& [settings, minimum] : std::vector<std::pair<Settings, double>>{
           {{}, 0},
           {{"mass2=-9"}, 3},
           {{"mass2=-9", "start=cold", "lattice.spacing=0.5", "temperature=3"}, 3},
           {{"mass2=-1", "field=-6"}, -2},
           {{"gamma=0", "mass2=2", "field=1"}, 0.5},
           {{R"(action={"kappa": 1, "quartic": 0.5})"}, 2},
           {{"components=2", "particles=50", "lattice.spacing=0.5"}, 5},
           {{R"(couplings=[{"type": "expression", "target": "mass2", "value": "x^2 - 5"}])"}, 2},
           {{"mass2=-9", "start.amplitude=1"}, 1},
           {{"components=2", R"(start={"type": "cold", "vortices": [{"charge": 1}]})"}, 1},
           {{"mass2=-9", "start.amplitude=auto"}, 3},
           {{"mass2=-9", "chain_version=1"}, 1},
           {{"mass2=-9", "relax={}"}, 1},
           {{"mass2=-9", R"(evolve={"duration": 1})"}, 1}}) {
    const Point point = small_point(settings);
    const Point again = point_of(point.settings);
    BOOST_TEST(std::abs(point.start.fill(1).uniform - minimum) < 1e-12, point.settings);
    BOOST_TEST(again.settings == point.settings);
    BOOST_TEST(again.start.fill(1).uniform == point.start.fill(1).uniform);
    BOOST_TEST((chain_key(again, 1) == chain_key(point, 1)));
  }
  Point point = small_point({"mass2=-9"});
  BOOST_TEST(point.start.fill(0).deviation == 1);
  BOOST_TEST((chain_key(point, 1) != chain_key(small_point({"mass2=-9", "start.amplitude=1"}), 1)));
  point.start.amplitude = 0.25;
  BOOST_TEST(point.start.fill(1).uniform == 0.25);
}

BOOST_AUTO_TEST_CASE(an_update_that_cannot_be_made_is_refused_by_name) {
  const std::string spread = "update.overrelaxation_spread";
  const std::string axes = "update.axis_permutation";
  for (const auto& [key, value, other] : std::vector<std::array<std::string, 3>>{
           {spread, "4", "update.overrelaxation=3"},
           {spread, "4", "update.overrelaxation=4093"},
           {spread, "2", "chain_version=1"},
           {axes, "1", "chain_version=1"},
           {axes, "1", "size=[4,5]"},
           {axes, "1", R"(couplings=[{"type": "disorder", "target": "mass2", "width": 1}])"}}) {
    const auto names_key = [&name = key](const InputError& error) {
      return std::string(error.what()).find(name) != std::string::npos;
    };
    const Settings settings{"update.overrelaxation=5", fmt::format("{}={}", key, value), other};
    BOOST_CHECK_EXCEPTION(small_point(settings), InputError, names_key);
  }
  BOOST_TEST(small_point({axes + "=1"}).unsplittable == axes);
}

BOOST_AUTO_TEST_CASE(files_as_people_save_them_mean_the_same) {
  const std::string expected = small_point({"schedule.thermalisation=100000"}).settings;
  const std::string text =
      "// a comment, with \"quotes\"\r\n{\"Lattice\": {\"size\": [4.0, \"4\",],},\r\n"
      "\"action\": {\"MASS2\": \"1\", /* , } */ \"gamma\": 6e0}, \"schedule\": "
      "{\"thermalization\": 1e5}}";
  std::string utf16 = "\xFF\xFE";
  for (const char letter : text) utf16 += {letter, '\0'};
  const std::string unmarked = utf16.substr(2);
  const std::string big_endian = '\0' + unmarked.substr(0, unmarked.size() - 1);
  for (const std::string& variant :
       {text, "\xEF\xBB\xBF" + text, utf16, unmarked, big_endian, "\xFE\xFF" + big_endian}) {
    BOOST_TEST(point_of(variant).settings == expected);
  }
}

BOOST_AUTO_TEST_CASE(values_as_people_type_them_mean_the_same) {
  for (const auto& [typed, clean] : std::vector<std::pair<std::string, std::string>>{
           {"field=.5", "field=0.5"},
           {"field=-.5", "field=-0.5"},
           {R"(field=" +5. ")", "field=5"},
           {R"(replicas="1E2")", "replicas=100"},
           {R"(seed="18446744073709551615")", "seed=18446744073709551615"},
           {R"(start=" Hot ")", "start=hot"},
           {"save_field=False", "save_field=false"},
           {R"(scan.start=[{"Type": "HOT", "amplitude": "2.0"}])",
            R"(scan.start=[{"type": "hot", "amplitude": 2}])"}}) {
    BOOST_TEST(small_point({typed}).settings == small_point({clean}).settings);
    BOOST_TEST(small_point({typed}).id == small_point({clean}).id);
  }
  BOOST_TEST(small_point({"update=AUTO", "update.hits=2"}).update.hits == 2);
}

BOOST_AUTO_TEST_CASE(a_schema_key_leaves_no_trace) {
  const Run run = parse_run(R"({"$schema": "run.schema.json", )" + plain.substr(1));
  BOOST_TEST(run.written == parse_run(plain).written);
  BOOST_TEST(run.points.at(0).settings == point_of(plain).settings);
}

BOOST_AUTO_TEST_CASE(the_point_is_named_only_if_the_mistake_depends_on_it) {
  const auto names_point = [](const Settings& settings) {
    const std::string message = complaint(plain, settings);
    BOOST_TEST(message != "no complaint");
    return message.find("scan's point") != std::string::npos;
  };
  BOOST_TEST(!names_point({"scan.gamma=[1,2]", "rng=mersenne"}));
  BOOST_TEST(!names_point({"scan.gamma=[1,2]", "update.hitz=1"}));
  BOOST_TEST(names_point({"scan.gamma=[-1,-2]"}));
  BOOST_TEST(names_point({"scan.gamma=[0,1]", "mass2=-1"}));
  BOOST_TEST(names_point({"scan.gamma=[1,0,2]", "mass2=-1"}));
}

BOOST_AUTO_TEST_CASE(a_bad_value_is_named_with_its_mend) {
  for (const auto& [settings, words] : std::vector<std::pair<Settings, Settings>>{
           {{"action.lamda=1"}, {"action.lamda", "Did you mean \"lambda\""}},
           {{"scan.gama=[1]"}, {"gama", "Did you mean \"gamma\""}},
           {{"lattice.gamma=1"}, {"lattice.gamma", "size, components"}},
           {{"gamma=\"0,5\""}, {"action.gamma", "without commas"}},
           {{"replicas=1,000"}, {"replicas", "without commas"}},
           {{"field=inf"}, {"action.field", "a number"}},
           {{"seed=1e18"}, {"seed", "all digits"}},
           {{"$schema=1"}, {"$schema", "text"}},
           {{R"(start.file="a\u0000b")"}, {"start.file", "zero byte"}},
           {{R"(start.file=a\nb".npy)"}, {R"(a\nb".npy)"}},
           {{"start.file=\xE9.npy"}, {"--set", "UTF-8"}},
           {{R"(scan.update=[{"hits":1}])", "update.hits=2"}, {"--set update.hits", "scan"}},
           {{"scan.lattice.size. 0=[2]"}, {"size has 2 entries"}},
           {{"gamma=[1,2]"}, {"action.gamma", "scan"}},
           {{"gamma=-1"}, {"action.gamma", "not bounded", "0 or more"}},
           {{"gamma=0", "mass2=0"}, {"action.mass2", "raise mass2"}},
           {{"gamma=0", "stiffness=-1"}, {"action.mass2", "above 8"}},
           {{"gamma=0", "mass2=1e-9", "lambda=0"}, {"precision", "float64"}},
           {{"scan.gamma=[1,-1]"}, {"action.gamma", "gamma = -1"}},
           {{"scan.gamma=[1,1.0]"}, {"scan", "twice"}},
           {{"scan.gamma=[]"}, {"scan.gamma", "a list"}},
           {{R"(scan.gamma={"from":0,"to":1,"count":3,"log":true})"}, {"scan.gamma.log"}},
           {{R"(scan.gamma={"from":1,"to":2,"count":1e3})",
             R"(scan.field={"from":0,"to":1,"count":1e3})"},
            {"scan", "100000 points"}},
           {{"kappa=0.2"}, {"action.mass2", "cannot be combined"}},
           {{R"(action={"kappa":0.2,"lambda":1})"}, {"action.quartic", "Laplacian"}},
           {{"size=16"}, {"lattice.size", "[32, 32, 32]"}},
           {{"size=[4,1]"}, {"lattice.size.1", "from 2"}},
           {{"size=[2,2,2,2,2]"}, {"lattice.size", "1 to 4"}},
           {{"size=[1e6,1e6,1e6]"}, {"lattice.size", "2^40"}},
           {{"components=17"}, {"lattice.components", "1 to 16"}},
           {{"replicas=2.5"}, {"replicas", "whole number"}},
           {{"seed=-1"}, {"seed", "whole number"}},
           {{"temperature=0"}, {"action.temperature", "above 0"}},
           {{"mass2=1e30"}, {"action", "rescale"}},
           {{"precision=double"}, {"precision", "float64"}},
           {{"update.step=0"}, {"update.step", "above 0"}},
           {{"exchange=gamma"}, {"exchange", "scan"}},
           {{"update.local_sweeps=0"}, {"update.local_sweeps", "hmc"}},
           {{"update.hits=0"}, {"update.hits", "from 1"}},
           {{"schedule.interval=1e12"}, {"schedule.measurements", "2^40"}},
           {{R"(observables=["corelation"])"}, {"observables.0", "Did you mean"}},
           {{"start.file=absent.npy"}, {"start.file", "absent.npy"}},
           {{"start=hot", "start.file=absent.npy"}, {"start.file", "absent.npy"}},
           {{"gamma"}, {"--set gamma", "path=value"}}}) {
    expect_words(complaint(plain, settings), words);
  }
}

BOOST_AUTO_TEST_CASE(a_bad_file_is_named_with_its_cause) {
  expect_words(complaint("{\n\"lattice\": {\"size\": [4 4]}}"), {"line 2"});
  for (const char* end : {"\n", "\r\n", "\r"}) {
    expect_words(complaint(fmt::format(R"({{"action": {{{0}"gamma": 1,{0}"Gamma": 2}}}})", end)),
                 {"line 3", "action.gamma", "twice"});
  }
  expect_words(complaint("{\n\"seed\": 1e999}"), {"line 2", "seed", "overflow"});
  expect_words(complaint(R"({"action": {"gamma": 0,25}})"), {"action.gamma", "without commas"});
  expect_words(complaint("{\n# note\n}"), {"line 2", "//"});
  expect_words(complaint("{“seed”: 1}"), {"straight"});
  expect_words(complaint(R"({"action": {"field": NaN}})"), {"action.field", "finite"});
  expect_words(complaint(plain + '\0' + "more"), {"line 1", "zero byte"});
  expect_words(complaint(R"({"gamma": 6})"), {"gamma", R"(belongs in "action")"});
  expect_words(complaint(R"({"lattice": {"size": [4]}})"), {"action.mass2", "missing"});
  expect_words(complaint("[]"), {"an object"});
  expect_words(complaint(""), {"not valid JSON"});
  expect_words(complaint(std::string(100000, '[')), {"nested"});
}

BOOST_AUTO_TEST_SUITE_END()
