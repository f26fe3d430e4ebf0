#pragma once

#include "phisweep/point.hpp"
#include "storage/field_file.hpp"

namespace phisweep {

// Gives a chain of an ensemble the field that a replica has at step 0.
inline void start_chain(const Point& point, int replica, Ensemble& ensemble, int chain) {
  if (point.start.kind == Start::Kind::file) {
    FieldFile(point.start.file).load(point.shape, replica, ensemble, chain);
  } else {
    ensemble.fill(chain, point.start.fill(replica));
  }
}

}  // namespace phisweep
