// The winding of psi's phase around plaquettes.
#include "observables/catalogue.hpp"
#include "observables/slabs.hpp"

namespace phisweep {
namespace {

double wrapped(double angle) { return std::remainder(angle, 2 * std::numbers::pi); }

class Vortices final : public SumOverSlabs {
 public:
  explicit Vortices(double radius) : radius_(radius) {}

  [[nodiscard]] std::vector<Column> columns(const Point& /*point*/) const override {
    return {{"vortex_density"}, {"vortex_charge"}};
  }

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const Lattice& lattice = point.lattice();
    Tally tally;
    for_each_slab(point, sample, Links::followed,
                  [&](const LinkedField& psi, int64_t first, int64_t end) {
                    count(point, psi, first, end, tally);
                  });
    row.insert(row.end(), {tally.plaquettes > 0 ? tally.count / tally.plaquettes : 0,
                           tally.net / lattice.side[2] / lattice.side[3]});
  }

 private:
  struct Tally {
    double plaquettes = 0, count = 0, net = 0;
  };

  void count(const Point& point, const LinkedField& psi, int64_t first, int64_t end,
             Tally& tally) const {
    const Lattice& lattice = point.lattice();
    std::vector<double> phases(psi.window().sites);
    for (int64_t place = 0; place < std::ssize(phases); ++place)
      phases[place] = std::arg(psi.in_place(place));
    const auto phase = [&](int64_t site) { return phases[psi.place_of(site)]; };
    const auto rise = [&](int64_t site, int axis) {
      return wrapped(phase(psi.beside(site, axis, 1)) - phase(site) - psi.angle(site, axis));
    };
    const auto around = [&](const auto& on_link, int64_t site, int one, int other) {
      return on_link(site, one) + on_link(psi.beside(site, one, 1), other) -
             on_link(psi.beside(site, other, 1), one) - on_link(site, other);
    };
    const auto angle = [&](int64_t site, int axis) { return psi.angle(site, axis); };

    for (int64_t site = first; site < end; ++site) {
      const auto x = centred(lattice, site, point.spacing);
      if (std::hypot(x[0] + point.spacing / 2, x[1] + point.spacing / 2) > radius_) continue;
      for (int other = 1; other < lattice.dimensions; ++other) {
        for (int one = 0; one < other; ++one, ++tally.plaquettes) {
          const double flux = wrapped(around(angle, site, one, other));
          const double charge =
              std::round((around(rise, site, one, other) + flux) / (2 * std::numbers::pi));
          tally.count += std::abs(charge);
          if (other == 1) tally.net += charge;
        }
      }
    }
  }

  double radius_;
};

}  // namespace

ObservablePointer make_vortices(const Section& options, const Point& point) {
  require_complex_field(options, point, 2);
  return std::make_shared<Vortices>(options.has("radius") ? options["radius"].number() : INFINITY);
}

}  // namespace phisweep
