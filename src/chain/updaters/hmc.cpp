#include "chain/updaters/hmc.hpp"

#include "chain/pilot_chains.hpp"

namespace phisweep {
namespace {

// The kinetic mass of the softest wave should be its curvature in the interacting field.
double hmc_mass2(const Action& action, const Lattice& lattice, const PilotAverages& survey) {
  const double softest = softest_mode(action, lattice);
  const double hartree =
      softest + (has_higher_terms(action)
                     ? nonlinear_curvature(action, lattice.components * survey.phi2)
                     : action.gamma / 6 * (lattice.components + 2) * survey.phi2);
  const double k = least_wave_number2(lattice);
  const double floor = (std::abs(action.stiffness) + std::abs(action.lambda) * k) * k / 2;
  const double order = lattice.components == 1 ? survey.abs_m * survey.abs_m : 0;
  const double uniform =
      action.temperature / (static_cast<double>(lattice.volume) * (survey.m2 - order));
  const double curvature = softest < action.mass2 ? hartree : std::min(hartree, uniform);
  return std::max({curvature, interacts(action) ? floor : 0, 1e-6 * std::abs(hartree)});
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

bool lacks_hmc_options(const Tuning& tuning) {
  const Update& update = *tuning.update;
  return update.hmc > 0 && (update.hmc_steps == 0 || update.hmc_mass2 == 0);
}

// Three arrays of doubles and up to two of modes; the transforms' padding and work space.
MemoryNeed hmc_memory(const Shape& shape) {
  if (!shape.hmc) return {};
  const Lattice& lattice = shape.lattice();
  const int64_t component = 24 * lattice.volume + 32 * half_spectrum(lattice).volume;
  const int at_once = transforms_at_once(lattice);
  return {component * lattice.components,
          component * at_once + 2 * transform_plan_bytes(lattice, at_once)};
}

}  // namespace

Updater HmcUpdater::describe() {
  return {
      .key = "update.hmc",
      .count = &Update::hmc,
      .updates_in_pass = &Update::hmc_steps,
      .options = {{"hmc", &Update::hmc},
                  {"hmc_steps", &Update::hmc_steps},
                  {"hmc_mass2", &Update::hmc_mass2}},
      .ergodic = true,
      .read = [](const Section&, Point& point) { point.shape.hmc = point.update.hmc > 0; },
      .memory = hmc_memory,
      .tuning = PilotStage{.number = 2, .is_needed = lacks_hmc_options, .tune = tune_trajectories}};
}

std::vector<HmcConstants> hmc_constants(std::span<const Chain> chains, const Lattice& lattice,
                                        Precision precision) {
  std::vector<HmcConstants> all;
  for (const auto& [action, update, key, tables, motion] : chains) {
    Action kinetic = action;
    kinetic.mass2 += (update.hmc > 0 ? update.hmc_mass2 : 1) -
                     softest_mode(action, Lattice(lattice.sides(), lattice.components));
    const auto couplings = with_real(precision, [&, &model = action]<class Real>(Real) {
      const auto [a, quartic, near, diagonal, far, field] = site_couplings<Real>(model, lattice);
      return SiteCouplings<double>{a,    quartic, near, diagonal, {far[0], far[1], far[2], far[3]},
                                   field};
    });
    all.push_back({couplings, kinetic, key, update.hmc, std::max(update.hmc_steps, 1)});
  }
  return all;
}

}  // namespace phisweep
