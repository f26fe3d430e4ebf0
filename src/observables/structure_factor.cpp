// S(k), in shells of |k|.
#include "observables/catalogue.hpp"
#include "observables/spectrum.hpp"

namespace phisweep {
namespace {

class StructureFactor final : public Observable {
 public:
  explicit StructureFactor(const Lattice& lattice) : spectrum_(lattice) {}

  [[nodiscard]] bool reads_field() const override { return true; }

  [[nodiscard]] std::vector<Column> columns(const Point& /*point*/) const override {
    return {{"structure_factor", spectrum_.shells()}};
  }

  void record(const Point& /*point*/, const Sample& sample,
              std::vector<double>& row) const override {
    spectrum_.append_shell_power(sample.field, row);
  }

 private:
  Spectrum spectrum_;
};

}  // namespace

ObservablePointer make_structure_factor(const Section& /*options*/, const Point& point) {
  return std::make_shared<StructureFactor>(point.lattice());
}

}  // namespace phisweep
