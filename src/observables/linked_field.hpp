#pragma once

#include <complex>

#include "chain/site_functions.hpp"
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
  [[nodiscard]] double angle(int64_t site, int axis) const {
    return angles_ != nullptr ? angles_[axis * window_.sites + place_of(site)] : 0;
  }

  // What most site functions ask of a site.
  struct Site {
    const LinkedField& field;
    int64_t index;
    Coordinates x;

    [[nodiscard]] int64_t at(const Coordinates& offset) const {
      return index + offset_of(offset, field.lattice_.hops_from(x));
    }
    [[nodiscard]] int centred(int axis) const { return x[axis] - field.lattice_.side[axis] / 2; }
    [[nodiscard]] const AxisEnds& ends(int axis) const { return field.lattice_.ends[axis]; }
    [[nodiscard]] int coordinate(int axis) const { return x[axis]; }
    [[nodiscard]] Complex<double> psi() const { return in_parts(field.at(index)); }
    [[nodiscard]] Complex<double> transported(int axis, int sign) const {
      const int64_t other = index + field.lattice_.hop(axis, x[axis], sign);
      if (field.angles_ == nullptr) return in_parts(field.at(other));
      const Complex<double> link =
          turn_back(sign > 0 ? field.angle(index, axis) : -field.angle(other, axis));
      return in_parts(as_number(link) * field.at(other));
    }
  };
  [[nodiscard]] Site site(int64_t index) const {
    return {*this, index, lattice_.coordinates(index)};
  }

  [[nodiscard]] Number transported(int64_t index, int axis, int sign) const {
    return as_number(neighbour(site(index), axis, sign));
  }
  [[nodiscard]] Number laplacian(int64_t index) const {
    return as_number(covariant_laplacian(site(index), lattice_.dimensions));
  }
  [[nodiscard]] Number central_difference(int64_t index, int axis) const {
    return as_number(difference_across(site(index), axis)) / 2.0;
  }

 private:
  static Complex<double> in_parts(Number value) { return {value.real(), value.imag()}; }
  static Number as_number(const Complex<double>& value) { return {value.re, value.im}; }

  const Lattice& lattice_;
  Window window_;
  const double* values_;
  const double* angles_;
};

}  // namespace phisweep
