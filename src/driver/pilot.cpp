// Pilots apply only IEEE arithmetic to sums that are the same on every device, so their choices are
// too. HMC's pilots are the exception, since their trajectories depend on the kind of device.
#include "driver/pilot.hpp"

#include "chain/pilot_chains.hpp"

namespace phisweep {
namespace {

// The longest side of a pilot's lattice, in 1 to 4 dimensions. It is enough to tell a correlation
// length of a few sites from a longer one, and beyond that the best mix changes little.
constexpr Coordinates mix_sides{256, 48, 16, 10};

// A rough estimate in sites, at most the point's longest side.
double correlation_length(const Point& point, const Lattice& pilot_lattice,
                          const PilotAverages& survey) {
  const Action& action = point.action;
  // Guess where the slowest modes are not the longest waves, which are all that the pilot measures,
  if (action.stiffness <= 0 || action.lambda < 0) return 3;
  // and where m depends on the gauge, or follows a table.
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
    const auto& [point, update, number] = pilots.points[pilot];
    const double length = correlation_length(*point, pilots.shape.lattice(), averages[pilot]);
    // Odd, since two reflections of a site that is nearly alone undo each other.
    update->overrelaxation = static_cast<int>(std::min(2.5 * length, 25.0)) | 1;
    if (point->shape.chain_version > 1) update->overrelaxation_spread = update->overrelaxation - 1;
    // Clusters win at long lengths, and sooner where a site's double well stops reflections.
    const bool double_well = site_couplings<double>(point->action, point->lattice()).a < 0;
    if (point->shape.clusters && point->action.lambda == 0 && length > (double_well ? 8 : 96)) {
      *update = {
          .hits = 4, .local_sweeps = 3, .step = update->step, .overrelaxation = 1, .cluster = 1};
    }
  }
}

}  // namespace

std::vector<Update> tune(const std::vector<const Point*>& points, const EnsembleFactory& factory,
                         const std::function<bool()>& should_stop) {
  std::vector<PilotStage> stages{{1, mix_sides,
                                  [](const Tuning& tuning) { return tuning.point->automatic_mix; },
                                  choose_mixes}};
  for (const Updater& updater : updaters()) {
    if (updater.tuning) stages.push_back(*updater.tuning);
  }
  std::ranges::sort(stages, {}, &PilotStage::number);
  std::vector<Update> given(points.size());
  std::ranges::transform(points, given.begin(), &Point::update);
  return run_pilots(stages, points, given, {factory, should_stop});
}

}  // namespace phisweep
