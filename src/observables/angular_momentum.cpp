// The angular momentum about the z axis.
#include "observables/extra_sums.hpp"

namespace phisweep {
namespace {

class AngularMomentum final : public SiteObservable<AngularMomentumSum> {
 public:
  explicit AngularMomentum(const Point& point) : SiteObservable(point, {{"angular_momentum"}}) {}

  [[nodiscard]] std::vector<Derived> derive(const Point& point,
                                            const Averages& averages) const override {
    return {{"angular_momentum_per_particle",
             {averages.mean("angular_momentum") / (point.volume() / 2 * averages.mean("phi2"))}}};
  }

 private:
  void append(const Point& point, std::span<const double> sums,
              std::vector<double>& row) const override {
    row.push_back(sums[0] * point.cell_volume());
  }
};

}  // namespace

ObservablePointer make_angular_momentum(const Section& options, const Point& point) {
  require_complex_field(options, point, 2);
  return std::make_shared<AngularMomentum>(point);
}

}  // namespace phisweep
