// Totals over the lattice, which a point with `particles`, `relax` or `evolve` has without asking.
#include <numeric>

#include "couplings/host_force.hpp"
#include "observables/catalogue.hpp"
#include "observables/standard.hpp"

namespace phisweep {
namespace {

double norm_of(const Point& point, const Sample& sample) {
  return point.cell_volume() * sample.sums[SumsLayout::phi2] / 2;
}

class Particles final : public FixedColumns {
 public:
  Particles() : FixedColumns(Reads::sums, {{"particles"}}) {}

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    row.push_back(norm_of(point, sample));
  }
  [[nodiscard]] std::vector<std::string> caveats(const Point& point,
                                                 const Summary& summary) const override {
    const Estimate& found = summary.find("particles")->values[0];
    if (std::abs(found.mean - point.particles) <= std::max(0.02 * point.particles, 3 * found.error))
      return {};
    return {
        "the pilot missed the number of particles by more than 2%; see tuned_mass2, and set mass2 "
        "yourself"};
  }
};

// What the equations of motion conserve.
class Conserved final : public FixedColumns {
 public:
  explicit Conserved(bool has_velocity)
      : FixedColumns(has_velocity ? Reads::whole_field : Reads::sums,
                     {{"time"}, {"norm"}, {"total_energy"}}) {}

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const double speed2 = std::inner_product(sample.velocity.begin(), sample.velocity.end(),
                                             sample.velocity.begin(), 0.0);
    const double energy = Energies(point.action, point.shape.sums, sample.sums).total();
    row.push_back(point.motion.dt * static_cast<double>(sample.step));
    row.push_back(norm_of(point, sample));
    row.push_back(point.volume() * energy + point.cell_volume() * speed2 / 2);
  }
};

// The parts of the energy while `relax` descends, and how far the field is from stationary.
class GroundState final : public FixedColumns {
 public:
  GroundState() : FixedColumns(Reads::whole_field, names()) {}

  static std::vector<Column> names() {
    return {{"norm"},           {"total_energy"},       {"kinetic_energy"},
            {"bending_energy"}, {"potential_energy"},   {"interaction_energy"},
            {"source_energy"},  {"chemical_potential"}, {"r_rms"},
            {"residual"}};
  }

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const Lattice& lattice = point.lattice();
    const Energies parts(point.action, point.shape.sums, sample.sums);
    row.push_back(norm_of(point, sample));
    for (const double part : {parts.total(), parts.kinetic, parts.bending, parts.potential,
                              parts.quartic, parts.linear}) {
      row.push_back(point.volume() * part);
    }
    const double phi2 = sample.sums[SumsLayout::phi2];
    const bool at_fixed_norm = point.motion.sum_phi2 > 0;
    const double mu =
        at_fixed_norm && phi2 > 0 ? parts.virial() * static_cast<double>(lattice.volume) / phi2 : 0;

    const HostForce host{point, point.action};
    double moment = 0;
    double residual2 = 0;
    for (int64_t site = 0; site < lattice.volume; ++site) {
      const auto x = centred(lattice, site, point.spacing);
      host.force.at(sample.field.data(), site, [&](int64_t, const SiteEnergy& own) {
        moment += own.phi * own.phi * std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
        residual2 += std::pow(point.action.energy_unit() * own.slope() - mu * own.phi, 2);
      });
    }
    // The residual is relative to the field's size, which may go to 0 unless the norm is fixed.
    const double scale2 =
        at_fixed_norm ? point.motion.sum_phi2 : std::max(phi2, static_cast<double>(lattice.volume));
    row.insert(row.end(), {at_fixed_norm ? mu : -point.action.mass2,
                           phi2 > 0 ? std::sqrt(moment / phi2) : 0, std::sqrt(residual2 / scale2)});
  }
};

}  // namespace

ObservablePointer make_totals(const Point& point) {
  const Goal goal = point.shape.goal();
  if (goal == Goal::minimum) return std::make_shared<GroundState>();
  if (goal == Goal::real_time) return std::make_shared<Conserved>(point.shape.has_velocity());
  return point.particles > 0 ? std::make_shared<Particles>() : nullptr;
}

}  // namespace phisweep
