// S(k) = |sum phi exp(ikx)|^2 / V, averaged over shells of |k| as wide as the least wave number.
#include <mutex>
#include <optional>

#include "cpu/fourier.hpp"
#include "observables/catalogue.hpp"
#include "phisweep/hmc.hpp"

namespace phisweep {
namespace {

class StructureFactor final : public Observable {
 public:
  [[nodiscard]] bool reads_field() const override { return true; }

  [[nodiscard]] std::vector<Column> columns(const Point& point) const override {
    return {{"structure_factor", shell_count(point.lattice())}};
  }

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const Lattice& lattice = point.lattice();
    const std::vector<double> power = power_spectrum(lattice, sample.field);
    const Lattice spectrum = half_spectrum(lattice);
    std::vector<double> sums(shell_count(lattice));
    std::vector<double> counts(sums.size());
    for (int64_t mode = 0; mode < spectrum.volume; ++mode) {
      const Coordinates n = spectrum.coordinates(mode);
      const size_t shell = shell_of(lattice, n);
      if (shell >= sums.size()) continue;
      // Most modes also stand for their mirror image, which the half spectrum lacks.
      const int copies = n[0] == 0 || 2 * n[0] == lattice.side[0] ? 1 : 2;
      sums[shell] += copies * power[mode];
      counts[shell] += copies;
    }
    for (size_t shell = 0; shell < sums.size(); ++shell) row.push_back(sums[shell] / counts[shell]);
  }

 private:
  static int shell_count(const Lattice& lattice) { return lattice.longest_side() / 2 + 1; }

  static size_t shell_of(const Lattice& lattice, const Coordinates& n) {
    const double longest = lattice.longest_side();
    double length2 = 0;
    for (int axis = 0; axis < lattice.dimensions; ++axis) {
      const int side = lattice.side[axis];
      const double along = std::min(n[axis], side - n[axis]) * longest / side;
      length2 += along * along;
    }
    return static_cast<size_t>(std::floor(std::sqrt(length2) + 0.5));
  }

  [[nodiscard]] std::vector<double> power_spectrum(const Lattice& lattice,
                                                   std::span<const double> field) const {
    std::call_once(planned_, [&] { transform_.emplace(lattice.sides()); });
    std::vector<std::complex<double>> modes(half_spectrum(lattice).volume);
    std::vector<double> power(modes.size());
    for (int component = 0; component < lattice.components; ++component) {
      transform_->forward(&field[component * lattice.volume], modes.data());
      for (size_t mode = 0; mode < modes.size(); ++mode) {
        power[mode] += std::norm(modes[mode]) / static_cast<double>(lattice.volume);
      }
    }
    return power;
  }

  mutable std::once_flag planned_;
  mutable std::optional<cpu::RealTransform> transform_;
};

}  // namespace

ObservablePointer make_structure_factor(const Value& options, const Point& /*point*/) {
  [[maybe_unused]] const Section without_options(options, {"type"});
  return std::make_shared<StructureFactor>();
}

}  // namespace phisweep
