// The structure factor S(k), in shells of |k|.
#include "observables/extra_sums.hpp"
#include "observables/spectrum.hpp"

namespace phisweep {
namespace {

class StructureFactor final : public FixedColumns {
 public:
  StructureFactor(const Shape& shape, int shells)
      : FixedColumns(back_end_can_sum(shape, shells) ? Reads::sums : Reads::whole_field,
                     {{"structure_factor", shells}}),
        spectrum_(shape.lattice()) {}

  [[nodiscard]] bool needs_whole_field() const override { return true; }

  void request(SumsLayout& layout) const override {
    if (!reads_field()) request_sums<ShellPower>(layout, shells_of(layout.lattice));
  }

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    if (reads_field()) return spectrum_.append_shell_power(sample.field, row);
    std::ranges::copy(requested_sums<ShellPower>(point, sample), std::back_inserter(row));
  }

 private:
  Spectrum spectrum_;
};

}  // namespace

ObservablePointer make_structure_factor(const Section& options, const Point& point) {
  if (!point.lattice().is_periodic())
    options.fail(R"(is of plane waves, which need periodic boundaries; use "modes")");
  return std::make_shared<StructureFactor>(point.shape, shells_of(point.lattice()));
}

}  // namespace phisweep
