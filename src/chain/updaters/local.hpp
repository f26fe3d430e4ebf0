// The updates of single sites. Their formulas are in local_updates.hpp, and each back end has tuned
// sweeps for them, so they need no Stepper.
#pragma once

#include "base/section.hpp"
#include "chain/pilot_chains.hpp"

namespace phisweep {

struct MetropolisUpdater {
  // Acceptance depends on a site's neighbours alone, so a few hundred sites suffice to measure it.
  static constexpr Coordinates step_sides{512, 24, 8, 4};

  static void tune_steps(Pilots& pilots) {
    const Lattice& lattice = pilots.shape.lattice();
    const auto sweeps = std::max<uint64_t>(8, 1024 / lattice.volume);
    for (int round = 0; round < 12; ++round) {
      const Samples samples = pilots.sample(1, sweeps);
      for (size_t pilot = 0; pilot < pilots.chains.size(); ++pilot) {
        Update& update = pilots.chains[pilot].update;
        const auto hits = static_cast<double>(sweeps * update.hits * lattice.values());
        update.step *= step_correction(samples.accepted[pilot].hits, hits);
        pilots.points[pilot].update->step = update.step;
      }
    }
  }

  static Updater describe() {
    const auto lacks_step = [](const Tuning& tuning) { return tuning.update->step == 0; };
    return {.key = "update.local_sweeps",
            .count = &Update::local_sweeps,
            .updates_in_pass = &Update::hits,
            .options = {{"hits", &Update::hits},
                        {"local_sweeps", &Update::local_sweeps},
                        {"step", &Update::step}},
            .ergodic = true,
            .runs_on_split_lattice = true,
            .tuning = PilotStage{0, step_sides, lacks_step, tune_steps}};
  }
};

struct OverrelaxationUpdater {
  static void check(const Section& run, Point& point) {
    const int spread = point.update.overrelaxation_spread;
    const int room =
        std::min(point.update.overrelaxation, max_passes - point.update.overrelaxation);
    if (spread > 0 && point.shape.chain_version == 1)
      run.fail("update.overrelaxation_spread", "needs chain_version 2; leave it out");
    if (spread > room) {
      run.fail("update.overrelaxation_spread",
               "a step makes from 0 to 4096 reflection sweeps, so with this overrelaxation it can "
               "be at most " +
                   std::to_string(room));
    }
  }

  static Updater describe() {
    return {.key = "update.overrelaxation",
            .count = &Update::overrelaxation,
            .options = {{"overrelaxation", &Update::overrelaxation},
                        {"overrelaxation_spread", &Update::overrelaxation_spread}},
            .runs_on_split_lattice = true,
            .read = check};
  }
};

}  // namespace phisweep
