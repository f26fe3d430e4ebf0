// A point's couplings, as the tables that they fill.
#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "phisweep/detail/model/tables.hpp"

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

// How tables change during an evolution.
struct Drive {
  double frequency = 0;
  double mass2_swing = 0, field_swing = 0;  // the furthest that they move from their first values
};

struct CouplingFacts {
  std::string identity;  // the same for the same tables; part of a chain's key
  Lattice lattice;
  TableKinds kinds;
  bool depends_on_time = false;
  bool rotates = false;
  // Of the mass2 table at time 0: its extremes, and its least value on the edge of the x-y plane.
  double least_mass2 = 0, most_mass2 = 0, least_edge_mass2 = 0;
  // At time 0 too: the largest difference of mass2 between neighbours, and the largest |field|.
  double steepest_mass2 = 0, most_field = 0;
  // Set if it depends on the time. Only one thread may call it at once.
  std::function<Drive(double duration)> drive{};
};

class Couplings : public CouplingFacts {
 public:
  // Writes consecutive values of a table.
  using Reader = std::function<void(Table, int64_t first, double time, std::span<double> values)>;

  // If a folder is given, the tables stay in its files and are never loaded whole.
  Couplings(CouplingFacts facts, Reader reader, std::string folder = "")
      : CouplingFacts(std::move(facts)), read(std::move(reader)), folder_(std::move(folder)) {}

  const Reader read;

  [[nodiscard]] Tables make(double time) const {
    Tables tables{{}, {}, {}, folder_};
    if (!folder_.empty()) return tables;
    for (const Table table : kinds.listed()) {
      tables[table].resize(size_of(table, lattice));
      read(table, 0, time, tables[table]);
    }
    return tables;
  }

  // The tables at time 0. They are cached for as long as any caller holds them.
  [[nodiscard]] std::shared_ptr<const Tables> tables() const {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<const Tables> held = held_.lock();
    if (!held) held_ = held = std::make_shared<const Tables>(make(0));
    return held;
  }

 private:
  std::string folder_;
  mutable std::mutex mutex_;
  mutable std::weak_ptr<const Tables> held_;
};

}  // namespace phisweep
