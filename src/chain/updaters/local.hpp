// The updates of single sites. Their formulas are in local_updates.hpp, and each back end has tuned
// sweeps for them, so they need no Stepper.
#pragma once

#include "chain/updater.hpp"

namespace phisweep {

struct MetropolisUpdater {
  static Updater describe();
};

struct OverrelaxationUpdater {
  static Updater describe() {
    return {.key = "update.overrelaxation",
            .count = &Update::overrelaxation,
            .options = {{"overrelaxation", &Update::overrelaxation}},
            .runs_on_split_lattice = true};
  }
};

}  // namespace phisweep
