// The structure factor S(k), in shells of |k|.
#include "observables/catalogue.hpp"
#include "observables/spectrum.hpp"

namespace phisweep {
namespace {

class StructureFactor final : public FixedColumns {
 public:
  explicit StructureFactor(const Lattice& lattice)
      : FixedColumns(Reads::whole_field, {{"structure_factor", shells_of(lattice)}}),
        spectrum_(lattice) {}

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
