// Tables that let a sweep by rows feel boundaries, and a stiffness for each axis.
//
// Along x it reads past an end by images: minus the other end, nothing, or a mirror. Across the
// rows each neighbour has a weight. Whatever leads back to a site itself is in its `a`.
#pragma once

#include "chain/row_order.hpp"

namespace phisweep {

// Consecutive sites of a row. While it is swept, a field lies as [component][row][group], which is
// its usual layout unless some groups are short.
template <class Real>
struct alignas(16) Group {
  std::array<Real, 4> sites;

  PHISWEEP_INLINE Group operator+(const Group& other) const {
    return {{sites[0] + other.sites[0], sites[1] + other.sites[1], sites[2] + other.sites[2],
             sites[3] + other.sites[3]}};
  }
  PHISWEEP_INLINE Group operator*(const Group& other) const {
    return {{sites[0] * other.sites[0], sites[1] * other.sites[1], sites[2] * other.sites[2],
             sites[3] * other.sites[3]}};
  }
};

// For each of the RowKinds. The neighbours are in the order of a RowEntry.
template <class Real>
struct alignas(16) RowWeights {
  std::array<Real, 24> factors;
  std::array<Real, 6> excess;  // of a nearest row's weight over its factor times `along_x`
  Real along_x;                // the weight of the nearest neighbours within the row
};

// As [kind of row][component][place of the group].
template <class Real>
struct GroupTerms {
  enum Place { inside, first, last, places };

  Group<Real> a, source;
  Group<Real> softness;  // the centre of a reflection over that of a site in the bulk
};

// The host's copy of one chain's tables.
template <class Real>
struct RowTermTables {
  std::vector<RowWeights<Real>> rows;
  std::vector<GroupTerms<Real>> groups;

  RowTermTables(const Shape& shape, const SiteCouplings<Real>& couplings,
                const ExtraTerms<Real>& terms);
};

}  // namespace phisweep
