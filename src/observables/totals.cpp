// Totals over the lattice, which a point with `particles`, `relax` or `evolve` has without asking.
#include <numeric>

#include "couplings/host_force.hpp"
#include "observables/doubts.hpp"
#include "observables/extra_sums.hpp"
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
    return {warning_text(
        doubt::particles,
        "the pilot missed the number of particles by more than 2%; see tuned_mass2, and set mass2 "
        "yourself")};
  }
};

// What the equations of motion conserve.
class Conserved final : public FixedColumns {
 public:
  explicit Conserved(const Shape& shape)
      : FixedColumns(
            shape.has_velocity() && !back_end_can_sum(shape, 1) ? Reads::whole_field : Reads::sums,
            {{"time"}, {"norm"}, {"total_energy"}}),
        requests_speed_(shape.has_velocity() && !reads_field()) {}

  void request(SumsLayout& layout) const override {
    if (requests_speed_) request_sums<SpeedSum>(layout, 1);
  }

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const double speed2 = requests_speed_
                              ? requested_sums<SpeedSum>(point, sample)[0]
                              : std::inner_product(sample.velocity.begin(), sample.velocity.end(),
                                                   sample.velocity.begin(), 0.0);
    const double energy = Energies(point.action, point.shape.sums, sample.sums).total();
    row.push_back(point.motion.dt * static_cast<double>(sample.step));
    row.push_back(norm_of(point, sample));
    row.push_back(point.volume() * energy + point.cell_volume() * speed2 / 2);
  }

 private:
  bool requests_speed_;
};

// A site of a whole field on the host, with what RelaxationSums asks of it.
template <int Dimensions>
struct ForceSite : LinkedField::Site {
  static constexpr int dimensions = Dimensions;

  const Force<double>& force;
  const double* values;

  template <class Visit>
  void for_each_component(const Visit& visit) const {
    force.at(values, index, [&](int64_t, const SiteEnergy& own) { visit(own); });
  }
};

// The parts of the energy while `relax` descends, and how far the field is from stationary.
class GroundState final : public FixedColumns {
 public:
  explicit GroundState(const Point& point)
      : FixedColumns(back_end_can_sum(point.shape, 2 * count) ? Reads::sums : Reads::whole_field,
                     names()),
        spacing_(point.spacing),
        passes_(point.motion.sum_phi2 > 0 ? 2 : 1) {}

  void request(SumsLayout& layout) const override {
    if (!reads_field()) request_sums<RelaxationSums>(layout, passes_ * count, {spacing_, 0});
  }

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

    const std::array<double, count> sums = relaxation_sums(point, sample, mu);
    const double moment = sums[RelaxationSums::moment];
    const double residual2 = sums[RelaxationSums::residual2];
    // The residual is relative to the field's size, which may go to 0 unless the norm is fixed.
    const double scale2 =
        at_fixed_norm ? point.motion.sum_phi2 : std::max(phi2, static_cast<double>(lattice.volume));
    row.insert(row.end(), {at_fixed_norm ? mu : -point.action.mass2,
                           phi2 > 0 ? std::sqrt(moment / phi2) : 0, std::sqrt(residual2 / scale2)});
  }

 private:
  static constexpr int count = RelaxationSums::count(max_dimensions);

  [[nodiscard]] std::array<double, count> relaxation_sums(const Point& point, const Sample& sample,
                                                          double mu) const {
    std::array<double, count> sums{};
    if (!reads_field()) {
      std::ranges::copy(requested_sums<RelaxationSums>(point, sample).last(count), sums.begin());
      return sums;
    }
    const HostForce host{point, point.action};
    const LinkedField field(point.lattice(), sample.field, nullptr);
    with_dimensions(point.lattice(), [&]<int Dimensions>(std::integral_constant<int, Dimensions>) {
      for (int64_t site = 0; site < point.lattice().volume; ++site) {
        RelaxationSums::add(
            ForceSite<Dimensions>{field.site(site), host.force, sample.field.data()}, point.action,
            {spacing_, mu}, sums);
      }
    });
    return sums;
  }

  double spacing_;
  int passes_;
};

}  // namespace

ObservablePointer make_totals(const Point& point) {
  const Goal goal = point.shape.goal();
  if (goal == Goal::minimum) return std::make_shared<GroundState>(point);
  if (goal == Goal::real_time) return std::make_shared<Conserved>(point.shape);
  return point.particles > 0 ? std::make_shared<Particles>() : nullptr;
}

}  // namespace phisweep
