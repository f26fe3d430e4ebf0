// Counts vortices by the winding of psi's phase around each plaquette.
#include "observables/extra_sums.hpp"

namespace phisweep {
namespace {

class Vortices final : public SiteObservable<VortexSums> {
 public:
  using SiteObservable::SiteObservable;

 private:
  void append(const Point& point, std::span<const double> sums,
              std::vector<double>& row) const override {
    const double plaquettes = sums[VortexSums::plaquettes];
    row.push_back(plaquettes > 0 ? sums[VortexSums::vortices] / plaquettes : 0);
    row.push_back(sums[VortexSums::net_charge] / point.lattice().side[2] / point.lattice().side[3]);
  }
};

}  // namespace

ObservablePointer make_vortices(const Section& options, const Point& point) {
  require_complex_field(options, point, 2);
  // Without a radius the spacing does not matter, so points that differ in it can share a batch.
  return std::make_shared<Vortices>(
      point, std::vector<Column>{{"vortex_density"}, {"vortex_charge"}},
      options.has("radius") ? SumOptions{options["radius"].number(), point.spacing}
                            : SumOptions{INFINITY, 1});
}

}  // namespace phisweep
