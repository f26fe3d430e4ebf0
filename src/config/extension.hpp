// How a run relates to the one that a folder holds.
#pragma once

#include "base/json_text.hpp"
#include "phisweep/run_file.hpp"

namespace phisweep {

struct Extension {
  std::vector<Point> points;  // the run's; those that were stored keep the defaults they began with
  bool grows = false;
};

// A run may add scanned values, replicas and measurements to that of `record`, a parsed run.json.
// Throws InputError, saying what differs, for any other change.
Extension extend(Json record, const Run& run);

}  // namespace phisweep
