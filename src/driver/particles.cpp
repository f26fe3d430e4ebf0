// Tunes the chemical potential, -mass2, to a number of particles: by bisection on short pilot runs,
// then by Newton's method on long ones.
#include "chain/pilot_chains.hpp"
#include "driver/pilot.hpp"

namespace phisweep {
namespace {

// The sum of |psi|^2 of one pilot.
struct Count {
  double mean = 0, variance = 0;
};

// Adapts each pilot's proposal width to its mass2, and then measures.
std::vector<Count> count_particles(Pilots& pilots, int rows) {
  const auto hits = static_cast<double>(pilots.shape.lattice().values());
  for (int round = 0; round < 4; ++round) {
    constexpr int steps = 8;
    const Samples samples = pilots.sample(1, steps);
    for (size_t pilot = 0; pilot < pilots.chains.size(); ++pilot) {
      Update& update = pilots.chains[pilot].update;
      update.step *= step_correction(samples.accepted[pilot].hits, steps * update.hits * hits);
    }
  }
  const Samples samples = pilots.sample(rows, 1);
  std::vector<Count> counts(pilots.chains.size());
  const auto number = [&](size_t frame) {
    return samples.sums[frame * pilots.shape.sums.size() + SumsLayout::phi2] / 2;
  };
  for (size_t frame = 0; frame < samples.accepted.size(); ++frame)
    counts[frame % counts.size()].mean += number(frame) / rows;
  for (size_t frame = 0; frame < samples.accepted.size(); ++frame) {
    auto& [mean, variance] = counts[frame % counts.size()];
    variance += (number(frame) - mean) * (number(frame) - mean) / rows;
  }
  return counts;
}

// The count falls as mass2 rises. The stride doubles until the answer is bracketed.
struct Bracket {
  double low = -INFINITY, high = INFINITY;
  double stride = 0;

  double next(double mass2, bool too_many) {
    (too_many ? low : high) = mass2;
    stride *= 2;
    if (std::isinf(low) || std::isinf(high)) return too_many ? mass2 + stride : mass2 - stride;
    return (low + high) / 2;
  }
};

void find_mass2(Pilots& pilots) {
  const auto wanted = [&](size_t pilot) {
    return pilots.points[pilot].point->particles / pilots.points[pilot].point->cell_volume();
  };
  std::vector<Bracket> brackets(pilots.chains.size());
  for (size_t pilot = 0; pilot < brackets.size(); ++pilot) {
    Chain& chain = pilots.chains[pilot];
    chain.update.overrelaxation = 5;
    if (pilots.shape.chain_version > 1) chain.update.overrelaxation_spread = 4;
    // The shifts of the chemical potential in a dense gas, and in a dilute one.
    const double density = wanted(pilot) / static_cast<double>(pilots.shape.lattice().volume);
    brackets[pilot].stride =
        (chain.action.gamma / 3 * density + chain.action.temperature / density) / 8;
  }
  for (int round = 0; round < 20; ++round) {
    const std::vector<Count> counts = count_particles(pilots, 40);
    for (size_t pilot = 0; pilot < counts.size(); ++pilot) {
      double& mass2 = pilots.chains[pilot].action.mass2;
      mass2 = brackets[pilot].next(mass2, counts[pilot].mean > wanted(pilot));
    }
  }
  for (int round = 0; round < 3; ++round) {
    const std::vector<Count> counts = count_particles(pilots, 500);
    for (size_t pilot = 0; pilot < counts.size(); ++pilot) {
      Action& action = pilots.chains[pilot].action;
      const auto [mean, variance] = counts[pilot];
      const double reach = 2 * std::sqrt(variance);
      const double excess = std::clamp(mean - wanted(pilot), -reach, reach);
      if (variance > 0) action.mass2 += action.temperature * excess / variance;
    }
  }
}

}  // namespace

std::vector<double> tune_mass2(const std::vector<const Point*>& points,
                               const EnsembleFactory& factory,
                               const std::function<bool()>& should_stop) {
  std::vector<double> found(points.size());
  const auto tune_together = [&](Pilots& pilots) {
    find_mass2(pilots);
    for (size_t pilot = 0; pilot < pilots.chains.size(); ++pilot)
      found[pilots.points[pilot].number] = pilots.chains[pilot].action.mass2;
  };
  const PilotStage stage{
      .number = 3, .is_needed = [](const Tuning&) { return true; }, .tune = tune_together};
  const std::vector<Update> untuned(points.size());
  if (run_pilots({stage}, points, untuned, {factory, should_stop}).empty()) return {};
  return found;
}

}  // namespace phisweep
