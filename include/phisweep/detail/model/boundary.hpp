// What boundaries do to a site's a and b of SiteCouplings.
//
// The Laplacian at real sites is (T + D) phi + g. T takes each neighbour with the factor of its
// link, D is -2d plus one for each Neumann wall that the site touches, and g is the sum of the
// Dirichlet ghosts beside it. All weights here follow from expanding H in those three.
#pragma once

#include "phisweep/detail/model/potential.hpp"

namespace phisweep {

constexpr Coordinates moved(Coordinates offset, int axis, int distance) {
  offset[axis] += distance;
  return offset;
}

template <class Number, class Real = Number>
struct BoundedSite {
  const Lattice& lattice;
  const SiteCouplings<Number>& couplings;
  const ExtraTerms<Real>& terms;
  Coordinates x;

  // The weight of a nearest neighbour, without the factor of its link.
  [[nodiscard]] PHISWEEP_INLINE Number near(int axis, int sign) const {
    const AxisEnds& ends = lattice.ends[axis];
    const int both = 2 * mirrors() - ends.mirrors_at(x[axis]) + ends.mirrors_at(x[axis] + sign);
    return bulk_near(axis) + couplings.diagonal / 2 * static_cast<Number>(both);
  }

  // The product of the links' factors on the way to a neighbour.
  [[nodiscard]] PHISWEEP_INLINE int factor(const Coordinates& offset) const {
    int product = 1;
    PHISWEEP_UNROLL
    for (int axis = 0; axis < max_dimensions; ++axis)
      product *= lattice.ends[axis].factor(x[axis], offset[axis]);
    return product;
  }

  [[nodiscard]] PHISWEEP_INLINE Number a() const {
    Number of_gradient = 0;
    int lambda_halves = mirrors() * mirrors();
    for (int axis = 0; axis < lattice.dimensions; ++axis) {
      const AxisEnds& ends = lattice.ends[axis];
      of_gradient += bulk_near(axis) * static_cast<Number>(ends.mirrors_at(x[axis]));
      lambda_halves -= ends.walls_at(x[axis]);
      // On a side of 2, two steps lead over the seam and back to the site.
      if (lattice.side[axis] == 2) lambda_halves += 2 * (ends.seam() - 1);
    }
    return couplings.a -
           (of_gradient / 2 + couplings.diagonal / 4 * static_cast<Number>(lambda_halves));
  }

  // The part of b from the Dirichlet ghosts.
  [[nodiscard]] PHISWEEP_INLINE Number source(int component) const {
    Number of_gradient = 0;
    Number of_lambda = static_cast<Number>(2 * lattice.dimensions + mirrors()) * g(component, x);
    for (int axis = 0; axis < lattice.dimensions; ++axis) {
      of_gradient += bulk_near(axis) * ghost(component, axis, x[axis]);
      for (int sign = -1; sign <= 1; sign += 2) {
        of_lambda += static_cast<Number>(lattice.ends[axis].factor(x[axis], sign)) *
                     g(component, moved(x, axis, sign));
      }
    }
    return of_gradient + couplings.diagonal / 2 * of_lambda;
  }

  // The Dirichlet ghost beside a coordinate, or 0.
  [[nodiscard]] PHISWEEP_INLINE Number ghost(int component, int axis, int at) const {
    const AxisEnds& ends = lattice.ends[axis];
    return ends.walls_at(at) != 0 ? terms.walls[axis][at == ends.first ? 0 : 1][component] : 0;
  }

 private:
  [[nodiscard]] PHISWEEP_INLINE Number bulk_near(int axis) const {
    return couplings.near + terms.extra_near[axis];
  }
  [[nodiscard]] PHISWEEP_INLINE int mirrors() const {
    int count = 0;
    PHISWEEP_UNROLL
    for (int axis = 0; axis < max_dimensions; ++axis)
      count += lattice.ends[axis].mirrors_at(x[axis]);
    return count;
  }
  [[nodiscard]] PHISWEEP_INLINE Number g(int component, const Coordinates& at) const {
    Number sum = 0;
    for (int axis = 0; axis < lattice.dimensions; ++axis) sum += ghost(component, axis, at[axis]);
    return sum;
  }
};

}  // namespace phisweep
