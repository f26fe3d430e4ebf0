#include "observables/totals.hpp"

#include <numeric>

#include "observables/standard.hpp"
#include "phisweep/detail/model/force.hpp"

namespace phisweep {
namespace {

double norm_of(const Point& point, const Sample& sample) {
  return point.cell_volume() * sample.sums[SumsLayout::phi2] / 2;
}

class Particles final : public Observable {
 public:
  [[nodiscard]] std::vector<Column> columns(const Point& /*point*/) const override {
    return {{"particles"}};
  }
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
class Conserved final : public Observable {
 public:
  explicit Conserved(bool has_velocity) : has_velocity_(has_velocity) {}

  [[nodiscard]] bool reads_field() const override { return has_velocity_; }
  [[nodiscard]] std::vector<Column> columns(const Point& /*point*/) const override {
    return {{"time"}, {"norm"}, {"total_energy"}};
  }
  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const double speed2 = std::inner_product(sample.velocity.begin(), sample.velocity.end(),
                                             sample.velocity.begin(), 0.0);
    row.insert(row.end(),
               {point.motion.dt * static_cast<double>(sample.step), norm_of(point, sample),
                point.volume() * energy(point.action, point.shape.sums, sample.sums) +
                    point.cell_volume() * speed2 / 2});
  }

 private:
  bool has_velocity_;
};

class GroundState final : public Observable {
 public:
  [[nodiscard]] bool reads_field() const override { return true; }
  [[nodiscard]] std::vector<Column> columns(const Point& /*point*/) const override {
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

    const SiteCouplings<double> couplings = site_couplings<double>(point.action, lattice);
    TableCopies<double> copies;
    const TableView<double> tables = copies.view(point.tables(), point.action);
    const Force<double> force{lattice, point.shape.stencil(), couplings, tables};
    double moment = 0;
    double residual2 = 0;
    for (int64_t site = 0; site < lattice.volume; ++site) {
      const auto x = centred(lattice, site, point.spacing);
      force.at(sample.field.data(), site, [&](int64_t, const SiteEnergy& own) {
        moment += own.phi * own.phi * std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
        residual2 += std::pow(point.action.energy_unit() * own.slope() - mu * own.phi, 2);
      });
    }
    // Without a norm the field may well go to 0.
    const double scale2 =
        at_fixed_norm ? point.motion.sum_phi2 : std::max(phi2, static_cast<double>(lattice.volume));
    row.insert(row.end(), {at_fixed_norm ? mu : -point.action.mass2,
                           phi2 > 0 ? std::sqrt(moment / phi2) : 0, std::sqrt(residual2 / scale2)});
  }
};

}  // namespace

ObservablePointer totals_for(const Point& point) {
  const Goal goal = point.shape.goal();
  if (goal == Goal::minimum) return std::make_shared<GroundState>();
  if (goal == Goal::real_time) return std::make_shared<Conserved>(point.shape.has_velocity());
  return point.particles > 0 ? std::make_shared<Particles>() : nullptr;
}

}  // namespace phisweep
