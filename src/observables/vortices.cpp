// The winding of psi's phase around plaquettes.
#include "observables/catalogue.hpp"
#include "observables/linked_field.hpp"

namespace phisweep {
namespace {

double wrapped(double angle) { return std::remainder(angle, 2 * std::numbers::pi); }

class Vortices final : public Observable {
 public:
  explicit Vortices(double radius) : radius_(radius) {}

  [[nodiscard]] bool reads_field() const override { return true; }

  [[nodiscard]] std::vector<Column> columns(const Point& /*point*/) const override {
    return {{"vortex_density"}, {"vortex_charge"}};
  }

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const Lattice& lattice = point.lattice();
    const LinkedField psi(lattice, sample.field, sample.tables);
    std::vector<double> phase(lattice.volume);
    for (int64_t site = 0; site < lattice.volume; ++site) phase[site] = std::arg(psi.at(site));
    const auto rise = [&](int64_t site, int axis) {
      return wrapped(phase[psi.beside(site, axis, 1)] - phase[site] - psi.angle(site, axis));
    };
    const auto around = [&](const auto& on_link, int64_t site, int one, int other) {
      return on_link(site, one) + on_link(psi.beside(site, one, 1), other) -
             on_link(psi.beside(site, other, 1), one) - on_link(site, other);
    };
    const auto angle = [&](int64_t site, int axis) { return psi.angle(site, axis); };

    double plaquettes = 0;
    double count = 0;
    double net = 0;
    for (int64_t site = 0; site < lattice.volume; ++site) {
      const auto x = centred(lattice, site, point.spacing);
      if (std::hypot(x[0] + point.spacing / 2, x[1] + point.spacing / 2) > radius_) continue;
      for (int other = 1; other < lattice.dimensions; ++other) {
        for (int one = 0; one < other; ++one, ++plaquettes) {
          const double flux = wrapped(around(angle, site, one, other));
          const double charge =
              std::round((around(rise, site, one, other) + flux) / (2 * std::numbers::pi));
          count += std::abs(charge);
          if (other == 1) net += charge;
        }
      }
    }
    row.insert(row.end(),
               {plaquettes > 0 ? count / plaquettes : 0, net / lattice.side[2] / lattice.side[3]});
  }

 private:
  double radius_;
};

}  // namespace

ObservablePointer make_vortices(const Value& options, const Point& point) {
  const Section section(options, {"type", "radius"});
  require_complex_field(options, point, 2);
  return std::make_shared<Vortices>(
      section.has("radius") ? section.get("radius", 1).positive_number() : INFINITY);
}

}  // namespace phisweep
