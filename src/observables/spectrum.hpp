#pragma once

#include <mutex>
#include <optional>

#include "base/fourier.hpp"
#include "chain/shells.hpp"

namespace phisweep {

// Fourier transforms of real fields on one lattice, planned on first use.
class Spectrum {
 public:
  explicit Spectrum(const Lattice& lattice) : lattice_(lattice) {}

  [[nodiscard]] const RealTransform& transform() const {
    std::call_once(planned_, [&] { transform_.emplace(lattice_.sides()); });
    return *transform_;
  }

  // Appends |sum phi exp(ikx)|^2 / V, summed over components and averaged over each shell.
  void append_shell_power(std::span<const double> field, std::vector<double>& row) const {
    const Lattice half = half_spectrum(lattice_);
    std::vector<std::complex<double>> modes(half.volume);
    std::vector<double> power(modes.size());
    for (int component = 0; component < lattice_.components; ++component) {
      transform().forward(&field[component * lattice_.volume], modes.data());
      for (size_t mode = 0; mode < modes.size(); ++mode) {
        power[mode] += std::norm(modes[mode]) / static_cast<double>(lattice_.volume);
      }
    }
    std::vector<double> sums(shells_of(lattice_));
    std::vector<double> counts(sums.size());
    for (int64_t mode = 0; mode < half.volume; ++mode) {
      const Coordinates n = half.coordinates(mode);
      const size_t shell = shell_of(lattice_, n);
      if (shell >= sums.size()) continue;
      const int copies = copies_of_mode(lattice_, n);
      sums[shell] += copies * power[mode];
      counts[shell] += copies;
    }
    for (size_t shell = 0; shell < sums.size(); ++shell) row.push_back(sums[shell] / counts[shell]);
  }

 private:
  Lattice lattice_;
  mutable std::once_flag planned_;
  mutable std::optional<RealTransform> transform_;
};

}  // namespace phisweep
