// Pilots use only IEEE arithmetic on sums that are the same everywhere, so what they choose is too.
// HMC's are the exception: they run trajectories, and so depend on the kind of device.
#include "driver/pilot.hpp"

#include <algorithm>

#include "chain/pilot_chains.hpp"

namespace phisweep {
namespace {

// K of the longest wave.
double least_wave_number2(const Lattice& lattice) {
  return 2 - 2 * portable::phase(1.0 / lattice.longest_side()).cos;
}

// Acceptance depends on a site's neighbours alone, so a few hundred sites tell it.
constexpr Sides step_sides{512, 24, 8, 4};

void tune_steps(Pilots& pilots) {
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

// Enough to tell a correlation length of a few sites from a longer one. Beyond that the best mix
// changes little.
constexpr Sides mix_sides{256, 48, 16, 10};

// In sites, and at most the point's longest side.
double correlation_length(const Point& point, const Lattice& pilot_lattice,
                          const PilotAverages& survey) {
  const Action& action = point.action;
  // Here the slow waves are not the longest, and their length is not measured.
  if (action.stiffness <= 0 || action.lambda < 0) return 3;
  // Nor is it where m depends on the gauge, or follows a table.
  if (point.shape.sums.tables.links || point.shape.sums.tables.field) return 4;
  const double k = least_wave_number2(pilot_lattice);
  const double moment =
      static_cast<double>(pilot_lattice.volume) * survey.m2 / survey.lowest_mode - 1;
  const double length = std::sqrt(std::max(moment, 0.0) / k);
  // Ordered, or near a transition: if m then fluctuates freely, the length may fill any lattice.
  const double longest = point.lattice().longest_side();
  if (length > 0.35 * pilot_lattice.longest_side() &&
      survey.m2 > 1.05 * survey.abs_m * survey.abs_m) {
    return longest;
  }
  // Order or noise can inflate that length, but not that of a free field with the same lowest mode.
  const double share =
      survey.lowest_mode * (action.dispersion(k) - action.mass2) / action.temperature;
  return std::min({length, share < 1 ? std::sqrt(share / (1 - share) / k) : length, longest});
}

void choose_mixes(Pilots& pilots) {
  const std::vector<PilotAverages> averages = pilots.survey();
  for (size_t pilot = 0; pilot < averages.size(); ++pilot) {
    const auto& [point, update] = pilots.points[pilot];
    const double length = correlation_length(*point, pilots.shape.lattice(), averages[pilot]);
    // Odd, since two reflections of a site that is nearly alone undo each other.
    update->overrelaxation = static_cast<int>(std::min(2.5 * length, 25.0)) | 1;
    // Clusters win at long lengths, and sooner where a site's double well stops reflections.
    const bool double_well = site_couplings<double>(point->action, point->lattice()).a < 0;
    if (point->shape.clusters && point->action.lambda == 0 && length > (double_well ? 8 : 96)) {
      *update = {
          .hits = 4, .local_sweeps = 3, .step = update->step, .overrelaxation = 1, .cluster = 1};
    }
  }
}

// The kinetic mass of the softest wave should be its curvature in the interacting field.
double hmc_mass2(const Action& action, const Lattice& lattice, const PilotAverages& survey) {
  const double softest = softest_mode(action, lattice);
  const double hartree = softest + action.gamma / 6 * (lattice.components + 2) * survey.phi2;
  const double k = least_wave_number2(lattice);
  const double floor = (std::abs(action.stiffness) + std::abs(action.lambda) * k) * k / 2;
  const double order = lattice.components == 1 ? survey.abs_m * survey.abs_m : 0;
  const double uniform =
      action.temperature / (static_cast<double>(lattice.volume) * (survey.m2 - order));
  const double curvature = softest < action.mass2 ? hartree : std::min(hartree, uniform);
  return std::max({curvature, action.gamma > 0 ? floor : 0, 1e-6 * std::abs(hartree)});
}

void tune_trajectories(Pilots& pilots) {
  const Lattice& lattice = pilots.shape.lattice();
  const std::vector<PilotAverages> averages = pilots.survey();
  std::vector<bool> settled(averages.size());
  for (size_t pilot = 0; pilot < averages.size(); ++pilot) {
    Update& update = *pilots.points[pilot].update;
    if (update.hmc_mass2 == 0)
      update.hmc_mass2 = hmc_mass2(pilots.chains[pilot].action, lattice, averages[pilot]);
    settled[pilot] = update.hmc_steps > 0;
    // The error of the energy grows as the root of the volume, and falls as the square of the step.
    const double fewest = 2 + std::sqrt(std::sqrt(static_cast<double>(lattice.values()))) / 2;
    if (!settled[pilot]) update.hmc_steps = static_cast<int>(fewest);
  }
  constexpr int trials = 24;
  while (std::find(settled.begin(), settled.end(), false) != settled.end()) {
    for (size_t pilot = 0; pilot < averages.size(); ++pilot) {
      const Update& update = *pilots.points[pilot].update;
      pilots.chains[pilot].update = {.step = update.step,
                                     .hmc = settled[pilot] ? 0 : 1,
                                     .hmc_steps = update.hmc_steps,
                                     .hmc_mass2 = update.hmc_mass2};
    }
    const Samples samples = pilots.sample(1, trials);
    for (size_t pilot = 0; pilot < averages.size(); ++pilot) {
      int& steps = pilots.points[pilot].update->hmc_steps;
      const uint64_t accepted = samples.accepted[pilot].trajectories;
      if (settled[pilot]) continue;
      settled[pilot] = 4 * accepted >= 3 * trials || steps == max_passes;
      if (!settled[pilot])
        steps = std::min(accepted == 0 ? 2 * steps : steps + 1 + steps / 3, max_passes);
    }
  }
}

}  // namespace

std::vector<Update> tune(const std::vector<const Point*>& points, const EnsembleFactory& factory,
                         const std::function<bool()>& should_stop) {
  std::vector<Update> updates(points.size());
  std::vector<Tuning> all;
  for (size_t number = 0; number < points.size(); ++number) {
    updates[number] = points[number]->update;
    all.push_back({points[number], &updates[number]});
  }
  const auto lacks_step = [](const Tuning& tuning) { return tuning.update->step == 0; };
  const auto lacks_mix = [](const Tuning& tuning) { return tuning.point->automatic_mix; };
  const auto lacks_hmc = [](const Tuning& tuning) {
    return tuning.update->hmc > 0 &&
           (tuning.update->hmc_steps == 0 || tuning.update->hmc_mass2 == 0);
  };
  const PilotContext context{factory, should_stop};
  try {
    run_stage(all, lacks_step, 0, step_sides, tune_steps, context);
    run_stage(all, lacks_mix, 1, mix_sides, choose_mixes, context);
    run_stage(all, lacks_hmc, 2, whole_sides, tune_trajectories, context);
  } catch (const Stopped&) {
    return {};
  }
  return updates;
}

}  // namespace phisweep
