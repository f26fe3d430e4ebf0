#pragma once

#include "base/section.hpp"
#include "phisweep/detail/model/lattice.hpp"

namespace phisweep {

// One of the lattice's axes, by its letter or its number.
inline int read_axis(const Value& named, const Lattice& lattice) {
  Names axes;
  for (int axis = 0; axis < lattice.dimensions; ++axis) axes.emplace_back(1, axis_names[axis]);
  const KeyRule axis_number{.least = 0, .most = axes.size() - 1};
  if (named.json().is_number())
    named.json() = axes[Value(named.json(), named.path(), axis_number).count()];
  return static_cast<int>(named.choice(axes));
}

}  // namespace phisweep
