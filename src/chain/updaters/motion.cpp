#include "chain/updaters/motion.hpp"

#include <fmt/format.h>

#include "base/section.hpp"
#include "chain/updaters/time_scales.hpp"

namespace phisweep {
namespace {

constexpr uint64_t steps_between_residuals = 100;
constexpr double usual_rows = 100;

// The frequency that limits a stable time step. The split step is exact in the local terms, so they
// do not count.
double highest_frequency(const Point& point) {
  const double kinetic = stiffest_mode(point.action, point.lattice());
  if (point.shape.equation == Equation::schroedinger) return kinetic;
  // A field at the bottom of a double well has the curvature -2 mass2.
  const double mass2 = point.action.mass2;
  const CouplingFacts facts = point.couplings ? CouplingFacts(*point.couplings) : CouplingFacts();
  const double well = std::pow(classical_field(point.action), 2);
  const double of_higher =
      has_higher_terms(point.action) ? mass2 + nonlinear_curvature(point.action, well) : 0;
  return std::sqrt(
      kinetic + std::max({mass2 + facts.most_mass2, -2 * (mass2 + facts.least_mass2), of_higher}));
}

void require_stable(const Value& dt, const Point& point) {
  const bool by_transforms =
      evolves_by_transforms(point.shape.equation, point.lattice(), point.shape.sums.tables);
  const double limit = (point.shape.equation == Equation::wave ? 1.9 : (by_transforms ? 3 : 1)) /
                       highest_frequency(point);
  if (dt.number() <= limit) return;
  dt.fail(fmt::format(
      "is too long for the lattice's shortest waves; make it at most {:.3g}, or leave it out",
      limit));
}

void read_equation(const Section& section, Point& point) {
  const bool complex = point.lattice().components == 2;
  const Value equation = section.get("equation", complex ? "schroedinger" : "wave");
  point.shape.equation = equation.choice() == 0 ? Equation::schroedinger : Equation::wave;
  if (point.shape.equation == Equation::wave) {
    point.start.thermal_velocities = section["velocities"].choice() == 1;
    return;
  }
  if (!complex) equation.fail(R"(needs lattice.components = 2; use "wave")");
  if (section.has("velocities")) section.fail("velocities", R"(are only for "equation": "wave")");
  if (!has_rotations(point.action) || point.action.has_wall_values()) {
    equation.fail(
        R"(conserves the norm, which anisotropy, monomials or a wall's value would not; use "wave")");
  }
  if (point.has_external_field()) {
    equation.fail(
        R"(conserves the norm, which a field would not; remove the field, or use "wave")");
  }
}

void read_relax(const Section& run, Point& point) {
  const Section section = run.section("relax");
  point.shape.equation = Equation::descent;
  if (point.replicas > 1)
    run.fail("replicas", "relax makes one descent; scan seed to try several hot starts");
  if (point.start.kind == Start::Kind::zero)
    run.fail("start", "a field of 0 has no norm, and may lie on a saddle; use cold or hot");
  if (run.has("particles")) run.fail("particles", "is for sampling; give relax.norm instead");
  if (section.has("norm"))
    point.motion.sum_phi2 = 2 * section["norm"].number() / point.cell_volume();
  point.rules.residual = section["tolerance"].number();
  if (section.has("saddles")) {
    point.saddles = static_cast<Point::Saddles>(section["saddles"].choice());
  } else if (!point.start.vortices.empty()) {
    point.saddles = Point::Saddles::warn;  // Going downhill may well expel them.
  }
  const uint64_t most = section["max_steps"].count();
  run.get("schedule", {}).json() = {
      {"max_thermalisation", most}, {"measurements", 1}, {"interval", steps_between_residuals}};
}

// The list of observables is not read yet, so it may hold anything.
bool asks_for_spectrum(const Section& run) {
  Json list = run.json().value("observables", Json::array());
  return std::any_of(list.begin(), list.end(), [](Json& entry) {
    return Value(entry.is_object() ? entry["type"] : entry, "").is_word("dynamic_structure_factor");
  });
}

// A spectrum needs two rows in its shortest period, and a margin for the width of its peaks.
uint64_t automatic_rows(const Section& run, const Point& point, double duration) {
  const bool for_spectrum = point.shape.chain_version > 1 && asks_for_spectrum(run);
  const double needed =
      for_spectrum ? 1.25 * frequency_bound_along_x(point) * duration / std::numbers::pi : 0;
  return static_cast<uint64_t>(usual_rows * std::clamp(std::ceil(needed / usual_rows), 1.0, 1e9));
}

// Chain version 1 allows only for stability.
double automatic_step(const Point& point) {
  return point.shape.chain_version == 1 ? 0.5 / highest_frequency(point) : accurate_step(point);
}

void read_evolve(const Section& run, Point& point) {
  const Section section = run.section("evolve");
  read_equation(section, point);
  const double duration = section["duration"].number();
  if (point.couplings && point.couplings->drive) point.drive = point.couplings->drive(duration);
  const Value given = section["dt"];
  const bool automatic = given.is_automatic();
  if (!automatic) require_stable(given, point);
  if (section["rows"].is_automatic()) section["rows"].json() = automatic_rows(run, point, duration);
  const double longest = automatic ? std::min(automatic_step(point), duration) : given.number();
  const double steps = std::ceil(duration / longest * (1 - 1e-12));
  if (!(steps < static_cast<double>(max_steps) / 2))
    section.fail("duration", "needs more than 2^39 steps; shorten it");
  // Every row gets the same whole number of steps, which can only shorten them.
  const uint64_t rows =
      std::min(section["rows"].count(), automatic ? max_steps : static_cast<uint64_t>(steps));
  // Only a stored run has a schedule already. It keeps the step that it began with.
  const Section schedule = run.section("schedule");
  const uint64_t interval =
      schedule.get("interval", ceil_div(static_cast<uint64_t>(steps), rows)).count();
  point.motion.dt = duration / static_cast<double>(rows * interval);
  schedule.json() = {{"thermalisation", 0}, {"measurements", rows}, {"interval", interval}};
}

MemoryNeed motion_memory(const Shape& shape) {
  const int at_once = transforms_at_once(shape.lattice());
  const int64_t plan =
      shape.equation == Equation::schroedinger ? transform_plan_bytes(shape.lattice(), at_once) : 0;
  return {2 * shape.field_bytes(), shape.field_bytes() * at_once + plan};
}

}  // namespace

Updater DescentUpdater::describe() {
  return {.key = "relax",
          .equation = Equation::descent,
          .goal = Goal::minimum,
          .has_velocity = true,
          .read = read_relax,
          .memory = motion_memory};
}

Updater SchroedingerUpdater::describe() {
  return {.key = "evolve",
          .equation = Equation::schroedinger,
          .goal = Goal::real_time,
          .read = read_evolve,
          .memory = motion_memory};
}

Updater WaveUpdater::describe() {
  return {.key = "evolve",
          .equation = Equation::wave,
          .goal = Goal::real_time,
          .has_velocity = true,
          .read = read_evolve,
          .memory = motion_memory};
}

}  // namespace phisweep
