// Pilots apply only IEEE arithmetic to sums that are the same on every device, so their choices are
// too. HMC's pilots are the exception, since their trajectories depend on the kind of device.
#include "driver/pilot.hpp"

#include "chain/pilot_chains.hpp"

namespace phisweep {
namespace {

// The longest side of a pilot's lattice, in 1 to 4 dimensions. It is enough to tell a correlation
// length of a few sites from a longer one, and beyond that the best mix changes little.
constexpr Coordinates mix_sides{256, 48, 16, 10};

// Whether the softest wave is the one that alternates from site to site.
bool is_softest_at_corner(const Action& action, int dimensions) {
  return action.kinetic(4 * dimensions) < 0 &&
         action.stiffness + 8 * dimensions * action.lambda <= 0;
}

// The action of the field with every other site's sign turned, which takes K to 4d - K. An external
// field would alternate, and is left out.
Action staggered(Action action, int dimensions) {
  action.mass2 = action.dispersion(4 * dimensions);
  action.stiffness = -(action.stiffness + 8 * dimensions * action.lambda);
  action.field = 0;
  return action;
}

// Plane waves that differ only in the signs of their wave numbers.
struct Waves {
  double kinetic, count;
};

// Those of the lattice cut down to a pilot's size, with the uniform one first.
std::vector<Waves> plane_waves(const Action& action, const Lattice& lattice) {
  std::vector<std::pair<double, double>> all{{0, 1}};  // K, and the count
  for (int side : lattice.sides()) {
    side = std::min(side, mix_sides[lattice.dimensions - 1]);
    const size_t before = all.size();
    for (int mode = 1; 2 * mode <= side; ++mode) {
      const double more = 2 - 2 * lowest_wave(mode, side).cos;
      for (size_t at = 0; at < before; ++at)
        all.emplace_back(all[at].first + more, all[at].second * (2 * mode == side ? 1 : 2));
    }
  }
  std::vector<Waves> waves;
  waves.reserve(all.size());
  for (const auto& [k, count] : all) waves.push_back({action.kinetic(k), count});
  return waves;
}

// For a dispersion that is least on a shell of wave numbers, or flat at k = 0. It finds the free
// field whose waves have the pilot's mean kinetic energy, when each is weighted by its power. The
// result is the length of a field with nearest neighbours alone whose softest wave is as soft,
// compared with the average one, since that ratio sets the pace of reflections.
double length_from_kinetic_energy(const Action& action, const Lattice& lattice,
                                  const PilotAverages& survey, double longest) {
  std::vector<Waves> waves = plane_waves(action, lattice);
  double power = survey.phi2;
  // Uniform order is no fluctuation.
  if (survey.m2 < 1.05 * survey.abs_m * survey.abs_m && survey.m2 < power) {
    power -= survey.m2;
    waves[0].count = 0;
  }
  const double measured =
      (action.stiffness * survey.gradient2 + action.lambda * survey.laplacian2) / power;
  const double least = std::ranges::min(waves, {}, &Waves::kinetic).kinetic;
  const double axes = 2 * lattice.dimensions;
  const double stiffness = action.stiffness + (axes + 1) * action.lambda - least / axes;
  double low = 0;
  double high = longest;
  for (int halving = 0; halving < 40 && high - low > 0.01; ++halving) {
    const double length = (low + high) / 2;
    const double mass2 = stiffness / (length * length) - least;
    double excess = 0;
    for (const auto& [kinetic, count] : waves)
      excess += count * (kinetic - measured) / (mass2 + kinetic);
    (excess > 0 ? low : high) = length;
  }
  return low;
}

bool has_double_well(const Point& point) {
  // A negative gamma digs wells beside the one at 0.
  return site_couplings<double>(point.action, point.lattice()).a < 0 || point.action.gamma < 0;
}

// A rough estimate in sites, at most the point's longest side. `action` is the pilot's.
double correlation_length(const Point& point, const Action& action, const Lattice& pilot_lattice,
                          const PilotAverages& survey) {
  if (point.shape.chain_version == 1 && (action.stiffness <= 0 || action.lambda < 0)) return 3;
  // Guess where m depends on the gauge, or follows a table.
  if (point.shape.sums.tables.links || point.shape.sums.tables.field) return 4;
  const double longest = point.lattice().longest_side();
  if (action.stiffness <= 0 && action.lambda > 0)
    return length_from_kinetic_energy(action, pilot_lattice, survey, longest);
  const double k = least_wave_number2(pilot_lattice);
  const double moment =
      static_cast<double>(pilot_lattice.volume) * survey.m2 / survey.lowest_mode - 1;
  const double length = std::sqrt(std::max(moment, 0.0) / k);
  // Ordered, or near a transition: if m then fluctuates freely, the length may fill any lattice.
  // In two dimensions |m| varies by only a fifth even at the transition.
  const bool sharp =
      point.shape.chain_version > 1 && pilot_lattice.dimensions == 2 && has_double_well(point);
  if (length > 0.35 * pilot_lattice.longest_side() &&
      survey.m2 > (sharp ? 1.01 : 1.05) * survey.abs_m * survey.abs_m) {
    // A pilot of full size has measured it. That is too rough to rule out clusters, though.
    const bool measured = point.shape.chain_version > 1 && pilot_lattice == point.lattice();
    return measured && !has_double_well(point) ? std::min(length, longest) : longest;
  }
  // Order or noise can inflate that length, but not that of a free field with the same lowest mode.
  const double share =
      survey.lowest_mode * (action.dispersion(k) - action.mass2) / action.temperature;
  if (share >= 1) return std::min(length, longest);
  const double free_length = std::sqrt(share / (1 - share) / k);
  // m is the slowest quantity, so a short run may also find far too little of it.
  const double least = point.shape.chain_version > 1 ? free_length / 2 : 0;
  return std::min({std::max(length, least), free_length, longest});
}

// Where few reflections fail, each sweep turns the softest wave by about 1.25/length radians, and a
// quarter of a period makes it forget. A lambda term stiffens short waves, which slows that down.
double reflections_per_length(const Point& point, const Action& action) {
  constexpr double quarter_period = 1.25;
  constexpr double most = 2.5;
  const TableKinds tables = point.shape.sums.tables;
  if (point.shape.chain_version == 1 || tables.links || tables.field || has_double_well(point))
    return most;
  if (action.stiffness <= 0) return quarter_period;  // Its length allows for lambda already.
  const double stiffening =
      1 + (2 * point.lattice().dimensions + 1) * action.lambda / action.stiffness;
  return std::min(quarter_period * std::sqrt(stiffening), most);
}

// Whether a wave other than the uniform or the alternating one can be the softest.
bool favours_stripes(const Point& point) {
  return point.action.kinetic(least_wave_number2(point.lattice())) < 0 &&
         !is_softest_at_corner(point.action, point.lattice().dimensions);
}

void choose_mixes(Pilots& pilots) {
  const Lattice& lattice = pilots.shape.lattice();
  const bool first_version = pilots.shape.chain_version == 1;
  // A survey measures long waves, so it is given the field in which those are the soft ones.
  for (int pilot = 0; pilot < std::ssize(pilots.chains); ++pilot) {
    Action& action = pilots.chains[pilot].action;
    if (first_version || !is_softest_at_corner(action, lattice.dimensions) ||
        !action.is_isotropic() || !lattice.is_periodic())
      continue;
    action = staggered(action, lattice.dimensions);
    pilots.start(pilot);
  }
  const std::vector<PilotAverages> averages = pilots.survey();
  for (size_t pilot = 0; pilot < averages.size(); ++pilot) {
    const auto& [point, update, number] = pilots.points[pilot];
    const Action& action = pilots.chains[pilot].action;
    const double length = correlation_length(*point, action, lattice, averages[pilot]);
    // Odd, since two reflections of a site that is nearly alone undo each other.
    update->overrelaxation =
        static_cast<int>(std::min(reflections_per_length(*point, action) * length, 25.0)) | 1;
    // A long multicanonical trial is nearly always undone between the phases.
    if (point->multicanonical) update->overrelaxation = 5;
    // The even number nearest to half of it, or none for a single sweep.
    if (!first_version) update->overrelaxation_spread = (update->overrelaxation + 1) / 4 * 2;
    // Clusters win at long lengths, and sooner where a site's double well stops reflections.
    if (point->shape.clusters && action.lambda == 0 &&
        length > (has_double_well(*point) ? 8 : 96)) {
      *update = {
          .hits = 4, .local_sweeps = 3, .step = update->step, .overrelaxation = 1, .cluster = 1};
    }
    if (point->may_permute_axes && favours_stripes(*point)) update->axis_permutation = 1;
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
