// The short chains that tuning runs.
#pragma once

#include <utility>

#include "base/grouping.hpp"
#include "phisweep/point.hpp"

namespace phisweep {

using Sides = std::array<int, max_dimensions>;  // the longest side, for each dimension

inline constexpr Sides whole_sides{max_side, max_side, max_side, max_side};

// A point, and its update as far as that is settled.
struct Tuning {
  const Point* point;
  Update* update;
};

// Where pilots run, and how they learn that they should not go on.
struct PilotContext {
  const EnsembleFactory& factory;
  const std::function<bool()>& should_stop;
};
struct Stopped {};

// The uniform field of least energy, by bisection.
inline double classical_field(const Action& action) {
  const auto slope = [&](double phi) {
    return phi * (action.mass2 + action.gamma / 6 * phi * phi) - std::abs(action.field);
  };
  double low = 0;
  double high = 1;
  while (slope(high) <= 0 && high < 1e9) high *= 2;
  for (int halving = 0; halving < 80; ++halving) {
    (slope((low + high) / 2) <= 0 ? low : high) = (low + high) / 2;
  }
  return action.field < 0 ? -low : low;
}

// About the standard deviation of one site, with its neighbours held.
inline double site_width(const Action& action, const Lattice& lattice) {
  const auto couplings = site_couplings<double>(action, lattice);
  const double phi = classical_field(action);
  const double a = std::abs(couplings.a + 6 * couplings.quartic * phi * phi);
  return 1 / std::sqrt(a + std::sqrt(a * a + 12 * couplings.quartic));
}

// Averages of one chain, each for one component.
struct PilotAverages {
  double phi2 = 0, m2 = 0, abs_m = 0, lowest_mode = 0;
};

// One pilot chain for each of some points, on a lattice cut down to size unless it has couplings.
class Pilots {
 public:
  Pilots(const Shape& pilot_shape, std::span<const Tuning> pilot_points, int stage,
         const PilotContext& context)
      : shape(pilot_shape), points(pilot_points), should_stop_(context.should_stop) {
    for (const auto& [point, update] : points) {
      const double step =
          update->step > 0 ? update->step : 3 * site_width(point->action, shape.lattice());
      chains.push_back({point->action, {.step = step}, pilot_key(*point, stage), point->tables()});
    }
    ensemble_ = context.factory.create(shape, chains);
    for (int pilot = 0; pilot < std::ssize(chains); ++pilot) {
      const Action& action = chains[pilot].action;
      ensemble_->fill(pilot, {classical_field(action), site_width(action, shape.lattice())});
    }
  }

  // Runs the chains with the updates that they have now.
  Samples sample(int rows, uint64_t interval) {
    ensemble_->set_chains(chains);
    const uint64_t values = shape.lattice().values() * chains.size();
    if (values * rows * interval <= values_between_checks) {
      heed_stop_before(values * rows * interval);
      return ensemble_->sample(std::exchange(steps_, steps_ + rows * interval), rows, interval);
    }
    Samples samples{{}, std::vector<Accepted>(rows * chains.size())};
    for (uint64_t step = 0; step < rows * interval; ++step) {
      heed_stop_before(values);
      const Samples one = (step + 1) % interval == 0 ? ensemble_->sample(steps_++, 1, 1)
                                                     : ensemble_->advance(steps_++, 1);
      for (size_t pilot = 0; pilot < chains.size(); ++pilot) {
        samples.accepted[step / interval * chains.size() + pilot] += one.accepted[pilot];
      }
      samples.sums.insert(samples.sums.end(), one.sums.begin(), one.sums.end());
    }
    return samples;
  }

  std::vector<PilotAverages> survey() {
    for (Chain& chain : chains) chain.update = {2, 1, chain.update.step, 6};
    sample(1, 50);
    constexpr int rows = 120;
    const Samples samples = sample(rows, 1);
    const Lattice& lattice = shape.lattice();
    const auto volume = static_cast<double>(lattice.volume);
    const int longest = lattice.longest_side();
    const auto long_axes =
        static_cast<double>(std::count(lattice.side.begin(), lattice.side.end(), longest));
    const double weight = 1.0 / (rows * lattice.components);
    std::vector<PilotAverages> averages(chains.size());
    for (size_t frame = 0; frame < samples.accepted.size(); ++frame) {
      const double* sums = &samples.sums[frame * shape.sums.size()];
      PilotAverages& survey = averages[frame % chains.size()];
      survey.phi2 += weight * sums[SumsLayout::phi2] / volume;
      for (int component = 0; component < lattice.components; ++component) {
        const double m = sums[shape.sums.total(component)] / volume;
        survey.m2 += weight * m * m;
        survey.abs_m += weight * std::abs(m);
        for (int axis = 0; axis < lattice.dimensions; ++axis) {
          if (lattice.side[axis] < longest) continue;
          const double* mode = sums + shape.sums.lowest_mode(component, axis);
          survey.lowest_mode +=
              weight * (mode[0] * mode[0] + mode[1] * mode[1]) / (volume * long_axes);
        }
      }
    }
    return averages;
  }

  const Shape shape;
  const std::span<const Tuning> points;
  std::vector<Chain> chains;

 private:
  // Counted over steps. A CPU takes a fraction of a second for them.
  static constexpr uint64_t values_between_checks = 1 << 22;

  void heed_stop_before(uint64_t values) {
    unchecked_values_ += values;
    if (unchecked_values_ < values_between_checks) return;
    unchecked_values_ = 0;
    if (should_stop_()) throw Stopped();
  }

  uint64_t unchecked_values_ = 0;
  const std::function<bool()>& should_stop_;
  std::unique_ptr<Ensemble> ensemble_;
  uint64_t steps_ = 0;
};

// Runs one stage of tuning for the points that need it, as many at a time as the back end holds.
template <class Needs>
void run_stage(const std::vector<Tuning>& all, const Needs& needs, int stage, const Sides& longest,
               const std::function<void(Pilots&)>& tune_together, const PilotContext& context) {
  std::vector<Tuning> open;
  std::copy_if(all.begin(), all.end(), std::back_inserter(open), needs);
  const auto pilot_shape = [&](const Tuning& tuning) {
    std::vector<int> sides = tuning.point->lattice().sides();
    const Sides& limit = tuning.point->couplings ? whole_sides : longest;
    for (int& side : sides) side = std::min(side, limit[sides.size() - 1]);
    Shape shape = tuning.point->shape;
    shape.sums = {.lattice = Lattice(sides, shape.lattice().components),
                  .tables = shape.sums.tables};
    return shape;
  };
  for (const auto& [shape, group] : group_by(open, pilot_shape)) {
    const size_t at_once = context.factory.chains_at_once(shape);
    for (size_t first = 0; first < group.size(); first += at_once) {
      Pilots pilots(shape, std::span(group).subspan(first, std::min(at_once, group.size() - first)),
                    stage, context);
      tune_together(pilots);
    }
  }
}

// The factor that takes a proposal's width towards the best acceptance.
inline double step_correction(uint64_t accepted, double hits) {
  constexpr double target_acceptance = 0.45;
  return std::max(static_cast<double>(accepted) / hits / target_acceptance, 0.1);
}

}  // namespace phisweep
