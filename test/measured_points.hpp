// Points that between them take every path through the reductions of chain version 2.
#pragma once

#include "observables/series_row.hpp"
#include "support.hpp"

namespace support {

// `more` is set last.
inline std::vector<phisweep::Point> measured_points(const Settings& more = {}) {
  const std::vector<std::string> sizes{"3,3",      "12,12",    "33,70",    "128,40",
                                       "7,100",    "6,5,4",    "12,12,12", "35,9,37",
                                       "32,32,32", "3,4,3,35", "9,7,6,5"};
  const std::string of_psi = R"("helicity", "angular_momentum", {"type": "vortices", "radius": 5})";
  const std::string disorder = R"(couplings=[{"type": "disorder", "target": "mass2", "width": 1}])";
  const std::vector<Settings> sampled{
      {R"(observables=["correlation"])"},
      {"components=3", "precision=float64", disorder},
      {"components=2", "lattice.spacing=0.7", "observables=[" + of_psi + "]"},
      {"components=2", "precision=float64", "lambda=0",
       R"(observables=["vortices", "correlation", "helicity"])"},
      {"components=2", "precision=float64", R"(couplings=[{"type": "flux", "quanta": 1}])",
       "observables=[" + of_psi + "]"},
      {"components=2", R"(couplings=[{"type": "twist", "angle": "pi"}])",
       R"(schedule={"thermalisation": 0, "measurements": 9, "interval": 1})",
       R"(observables=["helicity", "vortices", {"type": "two_time", "from": [0, 1, 2, 3]}])"}};
  const std::vector<Settings> moving{
      {"components=2", "replicas=1", R"(relax={"norm": 30})", disorder,
       R"(observables=["helicity"])"},
      {"components=3", "replicas=1", "relax={}"},
      {"components=2", R"(evolve={"duration": 1, "dt": 0.01, "equation": "wave"})",
       R"(observables=["dynamic_structure_factor", "helicity"])"}};
  std::vector<phisweep::Point> points;
  const auto add = [&](const std::string& size, Settings settings) {
    settings.insert(settings.begin(),
                    {"size=[" + size + "]", "start=hot", "replicas=3", "lambda=0.4"});
    settings.insert(settings.end(), more.begin(), more.end());
    points.push_back(small_point(settings));
  };
  for (const std::string& size : sizes) {
    for (const Settings& settings : sampled) add(size, settings);
  }
  for (const char* size : {"70", "2,9", "40,33", "5,40,36", "3,4,5,6"}) {
    for (const Settings& settings : moving) add(size, settings);
  }
  return points;
}

inline std::vector<phisweep::Point> points_with_shells(const Settings& more = {}) {
  std::vector<phisweep::Point> points;
  const char* const with_lens = R"(observables=["structure_factor", {"type": "lensing",
      "strength": 0.3, "halos": [{"profile": "sis", "centre": [0.2, 0.1], "b0": 2}]}])";
  for (const char* size : {"7", "40,33", "45,45,45", "16,12,32", "6,5,4,7"}) {
    for (const Settings& kind : {Settings{"components=1"}, {"components=3", "precision=float64"}}) {
      Settings settings{fmt::format("size=[{}]", size), "replicas=9", "lattice.spacing=0.7",
                        size[1] == 0 ? R"(observables=["structure_factor"])" : with_lens};
      for (const Settings* part : {&kind, &more})
        settings.insert(settings.end(), part->begin(), part->end());
      points.push_back(small_point(settings));
    }
  }
  return points;
}

// Their transforms fill a part of a GPU's batch, several batches, or more than one for each field.
inline std::vector<phisweep::Point> points_with_modulation() {
  std::vector<phisweep::Point> points;
  for (Settings settings :
       std::vector<Settings>{{"size=[2]"},
                             {"size=[77]", "components=2"},
                             {"size=[40,33]", "components=3", "precision=float64"},
                             {"size=[24,24,24]"},
                             {"size=[45,45,45]", "components=3", "replicas=9"},
                             {"size=[65,65,65]", "components=8", "replicas=1"},
                             {"size=[6,5,4,7]", "components=2", "chain_version=1"}}) {
    settings.insert(settings.begin(), {"replicas=3", R"(observables=["modulation"])"});
    points.push_back(small_point(settings));
  }
  return points;
}

// Stands for a field in an observable's archive: the present one, moved on by some sites.
inline std::vector<double> earlier_field(std::span<const double> field, uint64_t number) {
  std::vector<double> earlier(field.begin(), field.end());
  std::rotate(earlier.begin(), earlier.begin() + static_cast<int>(2 - number), earlier.end());
  return earlier;
}

// Two rows of each replica at step 2, in the same Gaussian field. Each replica has its own
// stiffness.
inline std::vector<double> rows_of_noise(phisweep::Point point, const phisweep::Backend& backend) {
  using namespace phisweep;
  point.update = {.step = 1};
  std::vector<Chain> chains = chains_of(point, point.update);
  for (int replica = 0; replica < point.replicas; ++replica)
    chains[replica].action.stiffness += 0.1 * replica;
  const auto ensemble = backend.create(point.shape, chains);
  const int64_t values = point.lattice().values();
  std::vector<std::vector<double>> states;
  for (int replica = 0; replica < point.replicas; ++replica) {
    std::mt19937 random(replica);
    with_real(point.shape.precision, [&]<class Real>(Real) {
      std::vector<Real> state(point.shape.state_bytes() / sizeof(Real));
      for (Real& value : state) value = std::normal_distribution<Real>()(random);
      for (size_t first = 0; first < state.size(); first += values) {
        ensemble->write_field(replica, static_cast<int64_t>(first * sizeof(Real)),
                              std::as_bytes(std::span(state).subspan(first, values)));
      }
      states.emplace_back(state.begin(), state.end());
    });
    const References references{
        0, 2, [&](uint64_t number) { return earlier_field(states.back(), number); },
        [&](int64_t first, std::span<const double> part) {
          ensemble->write_field(replica, point.shape.state_bytes() + 8 * first,
                                std::as_bytes(part));
        }};
    for (const auto& observable : point.observables)
      observable->set_references(point.shape.sums, references);
  }
  const Samples samples = ensemble->sample(0, 2, 0);
  std::vector<double> rows;
  for (int frame = 0; frame < 2 * point.replicas; ++frame) {
    const Chain& chain = chains[frame % point.replicas];
    const std::span<const double> state = states[frame % point.replicas];
    Sample sample{2, &samples.sums[frame * point.shape.sums.size()], chain.tables.get()};
    sample.read_values = [&](int64_t first, std::span<double> part) {
      std::ranges::copy(state.subspan(first, part.size()), part.begin());
    };
    sample.kept_field = [&](const Observable&, uint64_t number) {
      return earlier_field(state, number);
    };
    sample.field = state.first(values);
    sample.velocity = state.subspan(values);
    point.action = chain.action;
    record_row(point, point.update, {}, sample, rows);
  }
  return rows;
}

inline void expect_close(const std::vector<double>& found, const std::vector<double>& expected,
                         const std::string& what) {
  BOOST_TEST_REQUIRE(found.size() == expected.size());
  const auto close = [](double one, double other) {
    return std::abs(one - other) < 1e-10 * (1 + std::abs(other));
  };
  BOOST_TEST(std::ranges::equal(found, expected, close), what);
}

}  // namespace support
