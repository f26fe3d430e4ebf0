#pragma once

#include <mutex>
#include <optional>
#include <span>

#include "base/fourier.hpp"
#include "phisweep/detail/model/lattice.hpp"

namespace phisweep {

// Transforms of real fields on one lattice, planned on first use.
class Spectrum {
 public:
  explicit Spectrum(const Lattice& lattice) : lattice_(lattice) {}

  [[nodiscard]] const RealTransform& transform() const;
  [[nodiscard]] int shells() const { return lattice_.longest_side() / 2 + 1; }

  // Appends |sum phi exp(ikx)|^2 / V, summed over components, and averaged over shells of |k| as
  // wide as the least wave number.
  void append_shell_power(std::span<const double> field, std::vector<double>& row) const;

 private:
  [[nodiscard]] size_t shell_of(const Coordinates& n) const;

  Lattice lattice_;
  mutable std::once_flag planned_;
  mutable std::optional<RealTransform> transform_;
};

}  // namespace phisweep
