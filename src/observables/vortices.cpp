// Counts vortices by the winding of psi's phase around each plaquette.
#include "observables/catalogue.hpp"
#include "observables/slabs.hpp"

namespace phisweep {
namespace {

double wrapped(double angle) { return std::remainder(angle, 2 * std::numbers::pi); }

class Vortices final : public FixedColumns {
 public:
  explicit Vortices(double radius)
      : FixedColumns(Reads::field_in_parts, {{"vortex_density"}, {"vortex_charge"}}),
        radius_(radius) {}

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const Lattice& lattice = point.lattice();
    double plaquettes = 0;
    double vortices = 0;
    double net_charge = 0;  // in the x-y planes
    const auto count = [&](const LinkedField& psi, int64_t first, int64_t end) {
      std::vector<double> phases(psi.window().sites);
      for (int64_t place = 0; place < std::ssize(phases); ++place)
        phases[place] = std::arg(psi.in_place(place));
      const auto phase = [&](int64_t site) { return phases[psi.place_of(site)]; };
      const auto angle = [&](int64_t site, int axis) { return psi.angle(site, axis); };
      const auto phase_change = [&](int64_t site, int axis) {
        return wrapped(phase(psi.neighbour(site, axis, 1)) - phase(site) - angle(site, axis));
      };
      const auto around = [&](const auto& on_link, int64_t site, int one, int other) {
        return on_link(site, one) + on_link(psi.neighbour(site, one, 1), other) -
               on_link(psi.neighbour(site, other, 1), one) - on_link(site, other);
      };
      for (int64_t site = first; site < end; ++site) {
        const auto x = centred(lattice, site, point.spacing);
        if (std::hypot(x[0] + point.spacing / 2, x[1] + point.spacing / 2) > radius_) continue;
        for (int other = 1; other < lattice.dimensions; ++other) {
          for (int one = 0; one < other; ++one, ++plaquettes) {
            const double flux = wrapped(around(angle, site, one, other));
            const double charge = std::round((around(phase_change, site, one, other) + flux) /
                                             (2 * std::numbers::pi));
            vortices += std::abs(charge);
            if (other == 1) net_charge += charge;
          }
        }
      }
    };
    for_each_slab(point, sample, Links::followed, count);
    row.push_back(plaquettes > 0 ? vortices / plaquettes : 0);
    row.push_back(net_charge / lattice.side[2] / lattice.side[3]);
  }

 private:
  double radius_;
};

}  // namespace

ObservablePointer make_vortices(const Section& options, const Point& point) {
  require_complex_field(options, point, 2);
  return std::make_shared<Vortices>(options.has("radius") ? options["radius"].number() : INFINITY);
}

}  // namespace phisweep
