#include "chain/updaters/dynamics.hpp"

#include <fmt/format.h>

#include <numeric>

#include "base/section.hpp"
#include "chain/start_wave.hpp"
#include "model/landscape.hpp"

namespace phisweep {
namespace {

// Second derivatives of H, which a time step must resolve.
struct Curvatures {
  double highest = 0;    // of the stiffest wave, where the field is at its largest
  double slow = 0;       // of a wave that is four sites long
  double nonlinear = 0;  // the part at a typical site that is not of the free field
  double largest_field = 0;
};

double length_of(const std::vector<double>& phi) {
  return std::sqrt(std::inner_product(phi.begin(), phi.end(), phi.begin(), 0.0));
}

// The largest |phi| at step 0.
double start_size(const Point& point) {
  const Start& start = point.start;
  double size =
      std::max(std::abs(start.fill(1).uniform),
               (3.5 + std::sqrt(point.lattice().components)) * std::abs(start.fill(0).deviation));
  if (start.is_modulated(1))
    size = std::max(
        {size, std::abs(start.fill(2).uniform), std::abs(StartWave(point, 1).amplitude())});
  if (start.kind == Start::Kind::file) size = 2 * std::sqrt(start.file_intensity);
  if (start.before) {
    const Action& before = start.before->action;
    size = std::abs(classical_field(before)) +
           std::sqrt(squared_excursion(before, point.lattice(), 20 * before.temperature));
  }
  return size + length_of(start.mean);
}

void take_in(Curvatures& most, Action action, const Point& point) {
  const Lattice& lattice = point.lattice();
  const CouplingFacts facts = point.couplings ? CouplingFacts(*point.couplings) : CouplingFacts();
  const double mass2 = action.mass2 + facts.most_mass2;
  action.mass2 += facts.least_mass2;
  if (point.conserves_m()) action.field = 0;  // A uniform force moves nothing then.
  action.field += std::copysign(facts.most_field, action.field);
  double order = length_of(lowest_uniform_field(action, lattice.components));
  if (point.conserves_m()) order = std::max(order, length_of(point.start.mean));
  if (!interacts(action) && action.mass2 <= 0) order = 0;  // It has no uniform minimum.
  order = std::max(order, largest_wall_value(action));
  const CurvatureBound bound(action);
  const double variance = squared_excursion(action, lattice, action.temperature);
  const double typical = bound.at(std::sqrt(order * order + lattice.components * variance));
  const double rare =
      order + std::sqrt(squared_excursion(action, lattice, 20 * action.temperature));
  const double start = start_size(point);
  // A lone site overshoots by the mean curvature on its way, which is a third of the greatest.
  const double local = std::max({typical, bound.at(rare) / 2, bound.at(start) / 3});
  const double steepest = action.kinetic(2) + 2 * std::ranges::max(action.extra_stiffness);
  most.highest =
      std::max(most.highest, stiffest_mode(action, lattice) + std::max(mass2 + local, 0.0));
  most.slow = std::max(most.slow, std::abs(steepest) + std::max(action.mass2 + typical / 3, 0.0));
  most.nonlinear = std::max(most.nonlinear, typical);
  most.largest_field = std::max({most.largest_field, rare, start});
}

struct TimeSteps {
  double stable, accurate;
};

TimeSteps time_steps(const Point& point, const Curvatures& curvatures) {
  const Motion& motion = point.motion;
  if (point.shape.equation == Equation::damped) {
    const double stable = 2 / std::sqrt(curvatures.highest);
    return {stable, std::min({stable / 2, 0.3 / motion.friction,
                              0.2 / std::sqrt(curvatures.slow + curvatures.nonlinear)})};
  }
  // Model B multiplies each rate by K.
  const bool conserved = point.shape.equation == Equation::model_b;
  const double highest_k = conserved ? 4 * point.lattice().dimensions : 1;
  const double stable = 2 / (highest_k * curvatures.highest);
  const double of_rates = 0.035 / ((conserved ? 2 : 1) * curvatures.slow);
  const double of_statics = 0.1 / ((conserved ? highest_k / 2 : 1) * curvatures.nonlinear);
  return {stable / motion.mobility, std::min({stable / 2, of_rates, of_statics}) / motion.mobility};
}

// Two digits, so that times are round numbers.
double rounded_down(double step) {
  double scale = 1;
  while (step * scale < 10) scale *= 10;
  return std::floor(step * scale) / scale;
}

void read_model(const Section& run, const Section& section, Point& point) {
  constexpr std::array models{Equation::model_a, Equation::model_b, Equation::damped};
  const Equation equation = point.shape.equation = models[section["model"].choice()];
  if (equation == Equation::damped) {
    if (section.has("mobility") && section["mobility"].number() != 1)
      section.fail("mobility", R"(is for models A and B; "damped" has a friction instead)");
    point.motion.friction = section["friction"].number();
    point.start.thermal_velocities = true;
    return;
  }
  if (section.has("friction")) section.fail("friction", R"(is only for "model": "damped")");
  // Model B's Laplacian is in physical units.
  const double area = equation == Equation::model_b ? point.spacing * point.spacing : 1;
  point.motion.mobility = section["mobility"].number() / area;
  if (equation == Equation::model_b && point.shape.sums.tables.links)
    run.fail("dynamics.model", "B conserves the sum of phi, which has no meaning with links");
}

void adapt_start(Point& point) {
  Start& start = point.start;
  // A field far hotter than the bath would need a short step.
  if (start.minimum) {
    const auto [mean2, variance] = typical_site(point.action, point.lattice());
    start.hot_width = std::min(std::sqrt(variance), Start::default_amplitude);
  }
  const bool is_drawn = start.kind == Start::Kind::alternating || start.kind == Start::Kind::hot ||
                        start.kind == Start::Kind::mixed;
  if (point.conserves_m() && is_drawn && start.mean.empty())
    start.mean.resize(point.lattice().components);
}

void read_dynamics(const Section& run, Point& point) {
  const Section section = run.section("dynamics");
  if (point.shape.chain_version == 1) section.fail("needs chain_version 2");
  if (run.has("particles")) run.fail("particles", "cannot be combined with dynamics; give mass2");
  read_model(run, section, point);
  // Only the code for extended models takes links.
  point.shape.extended |= point.shape.sums.tables.links;
  if (point.conserves_m())
    point.shape.sums.more.counts[MoreSums::slopes] = point.lattice().components;
  adapt_start(point);

  Curvatures curvatures;
  take_in(curvatures, point.action, point);
  if (point.ramp) take_in(curvatures, point.ramp->last, point);
  const auto [stable, accurate] = time_steps(point, curvatures);
  const Value dt = section["dt"];
  if (dt.is_automatic()) dt.json() = rounded_down(accurate);
  point.motion.dt = dt.number();
  if (point.motion.dt > stable) {
    dt.fail(fmt::format(
        "is unstable for the shortest waves of this action and start; make it at most {}, or leave "
        "it out for {}",
        rounded_down(stable), rounded_down(accurate)));
  }
  // Every multiple of the grain up to twice the largest field is then a number of the precision.
  const int digits = point.shape.precision == Precision::float32 ? 24 : 53;
  point.motion.grain = std::ldexp(1, std::ilogb(curvatures.largest_field) + 2 - digits);
}

}  // namespace

Updater describe_dynamics(Equation equation) {
  return {.key = "dynamics",
          .equation = equation,
          .has_velocity = equation == Equation::damped,
          .runs_on_split_lattice = true,
          .read = read_dynamics,
          .memory = [](const Shape& shape) { return MemoryNeed{shape.field_bytes()}; }};
}

}  // namespace phisweep
