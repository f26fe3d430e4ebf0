// The helicity modulus: the curvature of the free energy density when every link along an axis is
// turned by the same angle.
#include "observables/extra_sums.hpp"

namespace phisweep {
namespace {

class Helicity final : public SiteObservable<TwistSums> {
 public:
  using SiteObservable::SiteObservable;

  [[nodiscard]] std::vector<Derived> derive(const Point& point,
                                            const Averages& averages) const override {
    const Lattice& lattice = point.lattice();
    const double weight = static_cast<double>(lattice.volume) / point.action.temperature;
    std::vector<Derived> derived;
    Linearised sum;
    int axes = 0;
    for (int axis = 0; axis < lattice.dimensions; ++axis) {
      if (lattice.ends[axis].has_walls()) continue;  // A twist between walls costs nothing.
      ++axes;
      const Linearised helicity = point.spacing * point.spacing *
                                  (averages.mean(on_axis("twist_curvature", axis)) -
                                   weight * averages.variance(on_axis("twist_slope", axis)));
      derived.push_back({on_axis("helicity", axis), {helicity}});
      sum = sum + helicity;
    }
    if (axes > 0) derived.push_back({"helicity", {sum / axes}});
    return derived;
  }

 private:
  void append(const Point& point, std::span<const double> sums,
              std::vector<double>& row) const override {
    for (const double sum : sums) row.push_back(sum / static_cast<double>(point.lattice().volume));
  }
};

}  // namespace

ObservablePointer make_helicity(const Section& options, const Point& point) {
  require_complex_field(options, point, 1);
  if (point.action.has_wall_values())
    options.fail("needs a phase that is free to turn, which a wall's value fixes");
  // The first and second derivatives of H/V with respect to that angle.
  std::vector<Column> columns;
  for (int axis = 0; axis < point.lattice().dimensions; ++axis) {
    for (const char* name : {"twist_slope", "twist_curvature"})
      columns.push_back({on_axis(name, axis)});
  }
  return std::make_shared<Helicity>(point, columns);
}

}  // namespace phisweep
