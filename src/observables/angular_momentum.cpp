// L_z = sum psi* (-i)(x d/dy - y d/dx) psi, with central differences, in the frame at rest.
#include "observables/catalogue.hpp"
#include "observables/slabs.hpp"

namespace phisweep {
namespace {

class AngularMomentum final : public FixedColumns {
 public:
  AngularMomentum() : FixedColumns(Reads::field_in_parts, {{"angular_momentum"}}) {}

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    double sum = 0;
    for_each_site(point, sample, Links::ignored, [&](const LinkedField& psi, int64_t site) {
      const auto x = centred(point.lattice(), site, 1);
      const auto d_angle =
          x[0] * psi.central_difference(site, 1) - x[1] * psi.central_difference(site, 0);
      sum += (std::conj(psi.at(site)) * d_angle).imag() / 2;
    });
    row.push_back(sum * point.cell_volume());
  }

  [[nodiscard]] std::vector<Derived> derive(const Point& point,
                                            const Averages& averages) const override {
    return {{"angular_momentum_per_particle",
             {averages.mean("angular_momentum") / (point.volume() / 2 * averages.mean("phi2"))}}};
  }
};

}  // namespace

ObservablePointer make_angular_momentum(const Section& options, const Point& point) {
  require_complex_field(options, point, 2);
  return std::make_shared<AngularMomentum>();
}

}  // namespace phisweep
