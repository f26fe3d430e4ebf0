// The order parameter of stripes and spirals: in each row, the mode k != 0 of greatest power.
#include <numeric>

#include "observables/extra_sums.hpp"
#include "observables/standard.hpp"

namespace phisweep {
namespace {

class Modulation final : public FixedColumns {
 public:
  explicit Modulation(const Shape& shape)
      : FixedColumns(Reads::sums, names(shape.lattice().dimensions)),
        is_huge_(shape.field_bytes() > max_gathered_bytes) {}

  [[nodiscard]] bool needs_whole_field() const override { return is_huge_; }

  void request(SumsLayout& layout) const override {
    request_sums<ModulationSums>(layout,
                                 ModulationSums::amplitudes + 2 * layout.lattice.components);
  }

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const Lattice& lattice = point.lattice();
    const std::span<const double> sums = requested_sums<ModulationSums>(point, sample);
    const auto waves = sums.subspan(ModulationSums::waves, lattice.dimensions);
    double power = 0;
    for (const double sum : sums.subspan(ModulationSums::amplitudes)) power += sum * sum;
    std::array<double, max_dimensions> squares{};
    for (int axis = 0; axis < lattice.dimensions; ++axis) {
      const double k = 2 * std::numbers::pi * waves[axis] / lattice.side[axis];
      squares[axis] = k * k;
    }
    // Sorted, so that turning the stripes leaves |k| the same to the last bit.
    std::array sorted = squares;
    std::ranges::sort(sorted);
    const double k2 = std::accumulate(sorted.begin(), sorted.end(), 0.0);

    const auto volume = static_cast<double>(lattice.volume);
    row.push_back(power / (volume * volume));
    row.push_back(std::sqrt(k2));
    row.insert(row.end(), waves.begin(), waves.end());
    row.push_back(sums[ModulationSums::alignment]);
    for (int axis = 0; axis < lattice.dimensions; ++axis) row.push_back(squares[axis] / k2);
  }

  [[nodiscard]] std::vector<Derived> derive(const Point& point,
                                            const Averages& averages) const override {
    if (point.shape.goal() == Goal::minimum) return {};
    const Linearised power = averages.mean("modulation2");
    return {{"modulation_binder",
             {1 + averages.variance("modulation2") / (power * power)},
             false,
             "modulation_binder is null because the field is always uniform"},
            {"modulation_susceptibility", {static_cast<double>(point.lattice().volume) * power}}};
  }

  [[nodiscard]] std::vector<std::string> remarks(const Point& point,
                                                 const Summary& summary) const override {
    if (summary.find("xi") == nullptr || point.conserves_m() ||
        !(first_of(summary, "modulation2").mean > 10 * first_of(summary, "m2").mean))
      return {};
    return {
        "xi, binder and susceptibility describe k = 0, but the power lies at modulation_k; use the "
        "results of modulation"};
  }

 private:
  // Stripes may keep their direction for ever, as m does its sign.
  static std::vector<Column> names(int dimensions) {
    return {{"modulation2"},
            {"modulation_k"},
            {"modulation_waves", dimensions, false, false},
            {"modulation_alignment"},
            {"modulation_direction", dimensions, false}};
  }

  bool is_huge_;
};

class SwitchedOff final : public FixedColumns {
 public:
  SwitchedOff() : FixedColumns(Reads::sums, {}) {}
  void record(const Point& /*point*/, const Sample& /*sample*/,
              std::vector<double>& /*row*/) const override {}
};

}  // namespace

bool has_modulation(const Point& point) { return has_sums<ModulationSums>(point.shape.sums); }

const char* why_modulation_is_left_out(const Lattice& lattice) {
  if (!lattice.is_periodic())
    return R"(modulation needs periodic boundaries; "modes" and "profile" can show stripes here)";
  if (lattice.values() > 1 << 26)
    return R"(modulation takes much memory on a lattice this large; list it in "observables")";
  return nullptr;
}

ObservablePointer make_modulation(const Section& options, const Point& point) {
  if (options.has("enabled") && !options["enabled"].flag()) return std::make_shared<SwitchedOff>();
  if (!point.lattice().is_periodic())
    options.fail(R"(modulation is of plane waves, which need periodic boundaries; use "modes")");
  require_back_end_sums(options, point.lattice(), 0);
  return std::make_shared<Modulation>(point.shape);
}

}  // namespace phisweep
