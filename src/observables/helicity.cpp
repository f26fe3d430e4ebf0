// The helicity modulus: the curvature of the free energy density when every link along an axis is
// turned by the same angle.
#include "observables/catalogue.hpp"
#include "observables/slabs.hpp"

namespace phisweep {
namespace {

class Helicity final : public FixedColumns {
 public:
  using FixedColumns::FixedColumns;

  // H holds -stiffness/2 psi* D^2 psi + lambda/2 |D^2 psi|^2, and the angle only changes D^2.
  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const Lattice& lattice = point.lattice();
    const Action& action = point.action;
    std::vector<double> sums(size_t{2} * lattice.dimensions);
    for_each_site(point, sample, Links::followed, [&](const LinkedField& psi, int64_t site) {
      LinkedField::Number response = -action.stiffness / 2 * psi.at(site);
      if (action.lambda != 0) response += action.lambda * psi.laplacian(site);
      for (int axis = 0; axis < lattice.dimensions; ++axis) {
        const auto ahead = psi.transported(site, axis, 1);
        const auto behind = psi.transported(site, axis, -1);
        const auto first = LinkedField::Number(0, -1) * (ahead - behind);
        sums[2 * axis] += (std::conj(response) * first).real();
        sums[2 * axis + 1] +=
            (std::conj(response) * (-ahead - behind)).real() + action.lambda * std::norm(first);
      }
    });
    for (const double sum : sums) row.push_back(sum / static_cast<double>(lattice.volume));
  }

  [[nodiscard]] std::vector<Derived> derive(const Point& point,
                                            const Averages& averages) const override {
    const Lattice& lattice = point.lattice();
    const double weight = static_cast<double>(lattice.volume) / point.action.temperature;
    std::vector<Derived> derived;
    Linearised sum;
    for (int axis = 0; axis < lattice.dimensions; ++axis) {
      const Linearised helicity = point.spacing * point.spacing *
                                  (averages.mean(on_axis("twist_curvature", axis)) -
                                   weight * averages.variance(on_axis("twist_slope", axis)));
      derived.push_back({on_axis("helicity", axis), {helicity}});
      sum = sum + helicity;
    }
    derived.push_back({"helicity", {sum / lattice.dimensions}});
    return derived;
  }
};

}  // namespace

ObservablePointer make_helicity(const Section& options, const Point& point) {
  require_complex_field(options, point, 1);
  // The first and second derivatives of H/V with respect to that angle.
  std::vector<Column> columns;
  for (int axis = 0; axis < point.lattice().dimensions; ++axis) {
    for (const char* name : {"twist_slope", "twist_curvature"})
      columns.push_back({on_axis(name, axis)});
  }
  return std::make_shared<Helicity>(Reads::field_in_parts, columns);
}

}  // namespace phisweep
