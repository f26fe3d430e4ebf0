// The structure factor S(k), in shells of |k| and along the axes.
#include "observables/extra_sums.hpp"
#include "observables/series_row.hpp"
#include "observables/spectrum.hpp"

namespace phisweep {
namespace {

class StructureFactor final : public FixedColumns {
 public:
  // The shells come first among the columns. Only the back end makes any others.
  StructureFactor(const Shape& shape, const std::vector<Column>& columns)
      : FixedColumns(columns.size() > 1 || back_end_can_sum(shape, row_width(columns))
                         ? Reads::sums
                         : Reads::whole_field,
                     columns),
        count_(static_cast<int>(row_width(columns))),
        axes_(columns.size() > 1),
        spectrum_(shape.lattice()) {}

  [[nodiscard]] bool needs_whole_field() const override { return true; }

  void request(SumsLayout& layout) const override {
    if (!reads_field()) request_sums<ShellPower>(layout, count_, {axes_ ? 1.0 : 0.0});
  }

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    if (reads_field()) return spectrum_.append_shell_power(sample.field, row);
    std::ranges::copy(requested_sums<ShellPower>(point, sample), std::back_inserter(row));
  }

 private:
  int count_;
  bool axes_;
  Spectrum spectrum_;
};

}  // namespace

ObservablePointer make_structure_factor(const Section& options, const Point& point) {
  if (!point.lattice().is_periodic())
    options.fail(R"(is of plane waves, which need periodic boundaries; use "modes")");
  const Lattice& lattice = point.lattice();
  std::vector<Column> columns{{"structure_factor", shells_of(lattice)}};
  if (options.has("axes") && options["axes"].flag()) {
    for (int axis = 0; axis < lattice.dimensions; ++axis)
      columns.push_back({on_axis("structure_factor", axis), modes_along(lattice, axis)});
    require_back_end_sums(options, lattice, row_width(columns));
  }
  return std::make_shared<StructureFactor>(point.shape, columns);
}

}  // namespace phisweep
