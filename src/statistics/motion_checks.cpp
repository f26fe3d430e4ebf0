#include "statistics/motion_checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "chain/pilot_chains.hpp"
#include "chain/updaters/time_scales.hpp"
#include "couplings/downhill.hpp"
#include "model/landscape.hpp"
#include "observables/series_row.hpp"
#include "observables/standard.hpp"

namespace phisweep {
namespace {

constexpr double most_energy_drift = 0.01;
constexpr double most_norm_drift = 1e-6;

// What one row says of an evolution. Energies are for each site.
struct Balance {
  double energy, phi2, intensity;
  double turnover;  // the sizes of the terms between which energy moves
};

class BalanceReader {
 public:
  explicit BalanceReader(const Point& point) : point_(point) {
    for (const Column& column : series_columns(point)) {
      places_[column.name] = width_;
      width_ += column.width();
    }
  }

  [[nodiscard]] int64_t width() const { return width_; }

  Balance operator()(const double* row) const {
    const auto of = [&](std::string_view name) {
      const auto place = places_.find(name);
      return place == places_.end() ? 0 : row[place->second];
    };
    const Action& action = point_.action;
    const double energy = of("total_energy") / point_.volume();
    // A uniform mass2 only turns the phase of psi, and adds nothing but rounding to its energy.
    const double mass2 = (point_.shape.equation == Equation::wave ? 1 : 1e-6) * action.mass2;
    double turnover = 0;
    for (const double term :
         {energy - of("energy"), action.stiffness / 2 * of("gradient2"),
          action.lambda / 2 * of("laplacian2"), mass2 / 2 * of("phi2"), of("mass2_term") / 2,
          action.gamma / 24 * of("phi4"), action.field * of("m"), of("field_term")}) {
      turnover += std::abs(term);
    }
    // The further terms of an extended model are what those leave of its energy.
    if (point_.shape.extended && point_.shape.equation == Equation::wave)
      turnover += std::abs(of("energy"));
    return {energy, of("phi2"), of("phi2") > 0 ? of("phi4") / of("phi2") : 0, turnover};
  }

 private:
  const Point& point_;
  std::map<std::string, int64_t, std::less<>> places_;
  int64_t width_ = 0;
};

// The worst over all replicas and rows. Drifts are relative.
struct Extremes {
  double energy_drift = 0, norm_drift = 0, intensity = 0;
};

Extremes extremes_of(const Point& point, std::span<const double> first_rows, const Series& series) {
  const BalanceReader balance_of(point);
  std::vector<Balance> first(series.replicas);
  for (int replica = 0; replica < series.replicas; ++replica)
    first[replica] = balance_of(&first_rows[replica * balance_of.width()]);
  std::vector<double> drift(series.replicas);
  Extremes worst;
  series.for_each_row(0, series.rows, balance_of.width(), [&](uint64_t, int replica, auto* row) {
    const Balance now = balance_of(row);
    Balance& start = first[replica];
    start.turnover = std::max(start.turnover, now.turnover);
    drift[replica] = std::max(drift[replica], std::abs(now.energy - start.energy));
    worst.intensity = std::max({worst.intensity, start.intensity, now.intensity});
    if (start.phi2 > 0)
      worst.norm_drift = std::max(worst.norm_drift, std::abs(now.phi2 / start.phi2 - 1));
  });
  for (int replica = 0; replica < series.replicas; ++replica) {
    // The floor is the energy of rounding errors, in a field that has no other.
    const double floor = 1e-12 * stiffest_mode(point.action, point.lattice()) * first[replica].phi2;
    if (drift[replica] > floor)
      worst.energy_drift = std::max(worst.energy_drift, drift[replica] / first[replica].turnover);
  }
  return worst;
}

// A drive does work, so the energy proves nothing. The step is compared with the frequencies.
void check_driven_step(Summary& summary, const Point& point, double intensity) {
  const Action& action = point.action;
  const Couplings& couplings = *point.couplings;
  const double quartic = 2 * nonlinear_curvature(action, intensity);
  const double mass2 = action.mass2 + couplings.most_mass2 + point.drive.mass2_swing;
  const double own = point.shape.equation == Equation::wave
                         ? std::sqrt(std::max(mass2, 0.0) + quartic / 2)
                         : std::max(couplings.steepest_mass2 / 2, quartic / 3);
  const double fastest = std::max(own, point.drive.frequency);
  if (fastest * point.motion.dt <= 0.5) return;
  warn(summary, doubt::time_step,
       fmt::format("dt is {:.3g}, too long for {} frequency of {:.3g}; set evolve.dt to {:.2g}",
                   point.motion.dt, fastest == own ? "the field's" : "the drive's", fastest,
                   0.1 / fastest));
}

// The highest frequency along x of small waves on the field as it was measured. For psi that is
// Bogoliubov's spectrum in Popov's approximation, which holds with a condensate and without.
double frequency_along_x(const Point& point, const Summary& summary) {
  const Action& action = point.action;
  const double phi2 = first_of(summary, "phi2").mean;
  const bool has_table = point.shape.sums.tables.mass2 && phi2 > 0;
  const double mass2 = action.mass2 + (has_table ? first_of(summary, "mass2_term").mean / phi2 : 0);
  const auto [least, most] = kinetic_range_along_x(action);
  if (point.shape.equation == Equation::wave)
    return std::sqrt(std::max(most + mass2 + nonlinear_curvature(action, phi2), 0.0));
  const double condensate = action.gamma / 6 * first_of(summary, "m2").mean;
  const double mu = mass2 + action.gamma / 3 * phi2 - condensate;
  const double wave = std::sqrt(most * (most + 2 * condensate));
  const double lowest = mu + (condensate > most / 10 ? -wave : least);
  return std::max(std::abs(mu + wave), std::abs(lowest));
}

void check_rows(Summary& summary, const Point& point) {
  const std::vector<Column> columns = measured_columns(point);
  if (std::ranges::count(columns, "profile_x", &Column::name) == 0) return;
  const MeasurementSchedule& schedule = point.schedule();
  const double highest = std::max(frequency_along_x(point, summary), point.drive.frequency);
  const double resolved =
      std::numbers::pi / (point.motion.dt * static_cast<double>(schedule.interval));
  if (highest <= resolved) return;
  warn(summary, doubt::aliased,
       fmt::format(
           "the rows resolve frequencies up to {:.3g}, and the field has {:.3g}, so "
           "dynamic_structure_factor shows false peaks; set evolve.rows to {:.0f} or more",
           resolved, highest,
           std::ceil(1.5 * highest / resolved * static_cast<double>(schedule.measurements))));
}

// H/V of the best uniform field.
double uniform_energy(const Point& point) {
  const Action& action = point.action;
  const double fixed = point.motion.sum_phi2 / static_cast<double>(point.lattice().volume);
  if (fixed > 0)
    return site_potential(action, std::array{std::copysign(std::sqrt(fixed), action.field)});
  return site_potential(action, lowest_uniform_field(action, point.lattice().components));
}

}  // namespace

void check_evolution(Summary& summary, const Point& point, std::span<const double> first_rows,
                     const Series& series) {
  const Extremes worst = extremes_of(point, first_rows, series);
  if (point.couplings && point.couplings->depends_on_time) {
    check_driven_step(summary, point, worst.intensity);
  } else if (worst.energy_drift > most_energy_drift) {
    warn(summary, doubt::not_conserved,
         fmt::format("total_energy moves by {:.2g} of the size of its terms; lower evolve.dt from "
                     "{:.3g}",
                     worst.energy_drift, point.motion.dt));
  }
  if (point.shape.equation == Equation::schroedinger && worst.norm_drift > most_norm_drift) {
    warn(summary, doubt::not_conserved,
         fmt::format("norm moves by {:.2g} of itself; lower evolve.dt from {:.3g}",
                     worst.norm_drift, point.motion.dt));
  }
  check_rows(summary, point);
  if (point.start.passes_on_mass2 && point.particles == 0) {
    warn(summary, doubt::particles,
         "the evolution began with the first guess of mass2, not the one that its start tuned; run "
         "it again with another --out");
  }
}

void check_minimum(Summary& summary, const Point& point,
                   const std::function<std::vector<double>()>& field, uint64_t steps) {
  const double margin = std::max(100 * point.rules.residual, 1e-6);
  const double energy = first_of(summary, "energy").mean;
  const double of_source = first_of(summary, "source_energy").mean / point.volume();
  const Lattice& lattice = point.lattice();
  const bool plain = !point.couplings && point.start.vortices.empty() &&
                     !lattice.has(Boundary::dirichlet) && !lattice.has(Boundary::antiperiodic);
  const bool has_mirror_image =
      point.action.monomials.count == 0 && !point.action.has_wall_values();
  if (has_mirror_image && of_source > point.rules.residual * std::abs(energy)) {
    warn(summary, doubt::metastable,
         "the field points against its source, and its mirror image has less energy; change the "
         "sign of start.amplitude");
  } else if (const double uniform = plain ? uniform_energy(point) : 0;
             uniform != 0 && energy - uniform > margin * std::abs(uniform)) {
    warn(summary, doubt::metastable,
         fmt::format(
             "a uniform field has less energy, {:.6g}; use a cold start{}", uniform,
             has_higher_terms(point.action)
                 ? fmt::format(
                       R"( with "mean": [{:.4g}])",
                       fmt::join(lowest_uniform_field(point.action, lattice.components), ", "))
                 : ""));
  }
  if (point.saddles == Point::Saddles::warn && off_saddle(point, field(), steps)) {
    warn(summary, doubt::saddle,
         R"(the field is stationary, but no minimum; set relax.saddles to "leave" to go on )"
         R"(downhill, or to "keep" if this state is meant)");
  }
}

}  // namespace phisweep
