#pragma once

#include <complex>

#include "phisweep/point.hpp"

namespace phisweep {

// psi and its link angles on the host. psi is phi_1 + i phi_2 if N = 2, and else one component.
class LinkedField {
 public:
  using Number = std::complex<double>;

  // The consecutive sites that are in memory. They may wrap around the lattice's end.
  struct Window {
    int64_t first, sites;
  };

  // `angles` may be null.
  LinkedField(const Lattice& lattice, Window window, const double* values, const double* angles)
      : lattice_(lattice), window_(window), values_(values), angles_(angles) {}

  // For a whole field. `tables` may be null.
  LinkedField(const Lattice& lattice, std::span<const double> field, const Tables* tables,
              int component = 0)
      : LinkedField(lattice, {0, lattice.volume}, &field[component * lattice.volume],
                    tables != nullptr && !tables->links.empty() ? tables->links.data() : nullptr) {}

  [[nodiscard]] const Window& window() const { return window_; }
  // A site's index within the window.
  [[nodiscard]] int64_t place_of(int64_t site) const {
    return site - window_.first + (site < window_.first ? lattice_.volume : 0);
  }
  [[nodiscard]] Number in_place(int64_t place) const {
    return {values_[place], lattice_.components == 2 ? values_[window_.sites + place] : 0};
  }
  [[nodiscard]] Number at(int64_t site) const { return in_place(place_of(site)); }
  [[nodiscard]] int64_t neighbour(int64_t site, int axis, int sign) const {
    const auto x = static_cast<int>(site / lattice_.stride[axis] % lattice_.side[axis]);
    return site + lattice_.hop(axis, x, sign);
  }
  [[nodiscard]] double angle(int64_t site, int axis) const {
    return angles_ != nullptr ? angles_[axis * window_.sites + place_of(site)] : 0;
  }

  // A neighbour's value, parallel-transported to the site.
  [[nodiscard]] Number transported(int64_t site, int axis, int sign) const {
    const int64_t other = neighbour(site, axis, sign);
    if (angles_ == nullptr) return at(other);
    const Complex<double> link = turn_back(sign > 0 ? angle(site, axis) : -angle(other, axis));
    return Number(link.re, link.im) * at(other);
  }

  [[nodiscard]] Number laplacian(int64_t site) const {
    Number sum = 0;
    for (int axis = 0; axis < lattice_.dimensions; ++axis) {
      sum += transported(site, axis, 1) + transported(site, axis, -1) - 2.0 * at(site);
    }
    return sum;
  }

  [[nodiscard]] Number central_difference(int64_t site, int axis) const {
    return (transported(site, axis, 1) - transported(site, axis, -1)) / 2.0;
  }

 private:
  const Lattice& lattice_;
  Window window_;
  const double* values_;
  const double* angles_;
};

}  // namespace phisweep
