// Multicanonical sampling is exact only if a backward sweep takes the sites in exactly the opposite
// order.
#include "chain/weight.hpp"
#include "support.hpp"

using namespace phisweep;
using namespace support;

namespace {

// So hot that no reflection fails, while each still depends on all its neighbours.
const std::string hot_model = R"({"precision": "float64", "replicas": 1,
  "action": {"mass2": 1, "gamma": 6, "lambda": 0.5, "field": 0.1, "temperature": 1e11},
  "update": {"step": 0.5}, "multicanonical": {"variable": "m", "from": -1, "to": 1}})";

const std::vector<Settings> lattices{
    {"size=[7]"},
    {"size=[9001,2]"},
    {"size=[5,6,7]", "components=2"},
    {"size=[16,16]", "lambda=0"},
    {"size=[9,7,11]", "components=3"},
    {"size=[3,4,3]"},
    {"size=[131,10]", "components=2"},
    {"size=[70,6,5]"},
    {"size=[6,3,5,4]"},
    {"size=[66,2,130]", "components=2"},
    {"size=[5,64,64]"},
    {"size=[10,5,4]", R"(boundary=[{"dirichlet": [0.8, -0.5]}, "periodic", "neumann"])"},
    {"size=[8,6,3]", R"(boundary=["neumann", "dirichlet", "antiperiodic"])"},
    {"size=[11,6]", "boundary=neumann"},
    {"size=[7,6]", "boundary=antiperiodic", "components=2", "sextic=9"},
    {"size=[8,5]", "components=2", R"(couplings=[{"type": "flux", "quanta": 1}])"},
    {"size=[14,9]", R"(couplings=[{"type": "disorder", "target": "field", "width": 1}])"}};

class OneChain {
 public:
  explicit OneChain(const Settings& settings)
      : point_(point_of(hot_model, settings)),
        ensemble_(cpu_backend(1)->create(point_.shape, chains_of(point_, point_.update))) {
    ensemble_->fill(0, {.deviation = 1});
  }

  void sweep(int metropolis, int reflections, bool backward) {
    Update update = point_.update;
    update.local_sweeps = metropolis;
    update.overrelaxation = reflections;
    update.backward = backward;
    ensemble_->set_chains(chains_of(point_, update));
    ensemble_->advance(0, 1);
  }
  void undo() { ensemble_->undo_steps(std::array{0}); }
  [[nodiscard]] std::vector<double> field() const {
    std::vector<double> values(point_.lattice().values());
    ensemble_->read_field(0, 0, std::as_writable_bytes(std::span(values)));
    return values;
  }

 private:
  Point point_;
  std::unique_ptr<Ensemble> ensemble_;
};

double distance(const std::vector<double>& one, const std::vector<double>& other) {
  double most = 0;
  for (size_t at = 0; at < one.size(); ++at) most = std::max(most, std::abs(one[at] - other[at]));
  return most;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(weights)

BOOST_AUTO_TEST_CASE(backward_reflections_undo_forward_ones_and_more_forward_ones_do_not) {
  for (const Settings& settings : lattices) {
    OneChain chain(settings);
    const std::vector<double> start = chain.field();
    chain.sweep(0, 1, false);
    chain.sweep(0, 1, false);
    BOOST_TEST(distance(chain.field(), start) > 1e-7, settings[0]);
    chain.undo();
    chain.sweep(0, 1, true);
    BOOST_TEST(distance(chain.field(), start) < 1e-14, settings[0]);
  }
}

BOOST_AUTO_TEST_CASE(a_backward_step_ends_with_its_metropolis_sweep) {
  for (const Settings& settings : {lattices[0], lattices[4]}) {
    OneChain whole(settings);
    OneChain in_parts(settings);
    whole.sweep(1, 1, true);
    in_parts.sweep(0, 1, true);
    in_parts.sweep(1, 0, true);
    BOOST_TEST(distance(whole.field(), in_parts.field()) == 0, settings[0]);
  }
}

BOOST_AUTO_TEST_CASE(a_weight_is_the_integral_of_its_slopes_and_constant_outside) {
  const Weight parabola(-1, 2, {-3, 0, 3, 6});
  for (const double x : {-1.0, -0.3, 0.0, 0.25, 1.9, 2.0}) {
    BOOST_TEST(std::abs(parabola.at(x).value - 1.5 * x * x) < 1e-14);
    BOOST_TEST(std::abs(parabola.at(x).slope - 3 * x) < 1e-14);
  }
  BOOST_TEST(parabola.at(-7).value == 1.5);
  BOOST_TEST(parabola.at(5).value == 6);
}

BOOST_AUTO_TEST_SUITE_END()
