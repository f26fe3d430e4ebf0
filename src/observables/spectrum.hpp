#pragma once

#include <mutex>
#include <optional>

#include "base/fourier.hpp"
#include "phisweep/detail/chain/hmc.hpp"

namespace phisweep {

// Modes are grouped in shells of |k|, each as wide as the least wave number.
inline int shells_of(const Lattice& lattice) { return lattice.longest_side() / 2 + 1; }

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
      const size_t shell = shell_of(n);
      if (shell >= sums.size()) continue;
      // Most modes also stand for the one at -k, which the half spectrum lacks.
      const int copies = n[0] == 0 || 2 * n[0] == lattice_.side[0] ? 1 : 2;
      sums[shell] += copies * power[mode];
      counts[shell] += copies;
    }
    for (size_t shell = 0; shell < sums.size(); ++shell) row.push_back(sums[shell] / counts[shell]);
  }

 private:
  [[nodiscard]] size_t shell_of(const Coordinates& n) const {
    const double longest = lattice_.longest_side();
    double length2 = 0;
    for (int axis = 0; axis < lattice_.dimensions; ++axis) {
      const int side = lattice_.side[axis];
      const double along = std::min(n[axis], side - n[axis]) * longest / side;
      length2 += along * along;
    }
    return static_cast<size_t>(std::floor(std::sqrt(length2) + 0.5));
  }

  Lattice lattice_;
  mutable std::once_flag planned_;
  mutable std::optional<RealTransform> transform_;
};

}  // namespace phisweep
