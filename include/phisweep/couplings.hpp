// A point's couplings, as the tables that they fill.
#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "phisweep/tables.hpp"

namespace phisweep {

// A site's coordinates, which count from the centre.
inline std::array<double, max_dimensions> centred(const Lattice& lattice, int64_t site,
                                                  double spacing) {
  const Coordinates x = lattice.coordinates(site);
  std::array<double, max_dimensions> position{};
  for (int axis = 0; axis < lattice.dimensions; ++axis) {
    const int from_centre = x[axis] - lattice.side[axis] / 2;
    position[axis] = spacing * from_centre;
  }
  return position;
}

struct CouplingFacts {
  std::string identity;  // the same for the same tables; part of a chain's key
  TableKinds kinds;
  bool depends_on_time = false;
  bool rotates = false;
  // Of the mass2 table at time 0: its extremes, and its least value on the edge of the x-y plane.
  double least_mass2 = 0, most_mass2 = 0, least_edge_mass2 = 0;
};

class Couplings : public CouplingFacts {
 public:
  using Maker = std::function<Tables(double time)>;

  Couplings(CouplingFacts facts, Maker maker)
      : CouplingFacts(std::move(facts)), make(std::move(maker)) {}

  const Maker make;

  // Those of time 0. They are made again only once nobody holds them.
  [[nodiscard]] std::shared_ptr<const Tables> tables() const {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<const Tables> held = held_.lock();
    if (!held) held_ = held = std::make_shared<const Tables>(make(0));
    return held;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::weak_ptr<const Tables> held_;
};

}  // namespace phisweep
