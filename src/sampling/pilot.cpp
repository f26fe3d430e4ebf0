// Pilots use only IEEE arithmetic on sums that are the same everywhere, so what they choose is too.
// HMC's are the exception: they run trajectories, and so depend on the kind of device.
#include "sampling/pilot.hpp"

#include <algorithm>

#include "sampling/grouping.hpp"

namespace phisweep {
namespace {

using Sides = std::array<int, max_dimensions>;  // the longest side, for each dimension

// A point, and its update as far as that is settled.
struct Tuning {
  const Point* point;
  Update* update;
};

// Where pilots run, and how they learn that they should not go on.
struct Workplace {
  const Backend& backend;
  const std::function<bool()>& should_stop;
};
struct Stopped {};

// The uniform field of least energy, by bisection.
double classical_field(const Action& action) {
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
double site_width(const Action& action, const Lattice& lattice) {
  const auto couplings = site_couplings<double>(action, lattice);
  const double phi = classical_field(action);
  const double a = std::abs(couplings.a + 6 * couplings.quartic * phi * phi);
  return 1 / std::sqrt(a + std::sqrt(a * a + 12 * couplings.quartic));
}

// Averages of one chain, each for one component.
struct Survey {
  double phi2 = 0, m2 = 0, abs_m = 0, lowest_mode = 0;
};

// One pilot chain for each of some points, on a lattice cut down to size.
class Pilots {
 public:
  Pilots(const Shape& pilot_shape, std::span<const Tuning> pilot_points, int stage,
         const Workplace& workplace)
      : shape(pilot_shape), points(pilot_points), should_stop_(workplace.should_stop) {
    for (const auto& [point, update] : points) {
      const double step =
          update->step > 0 ? update->step : 3 * site_width(point->action, shape.lattice());
      chains.push_back({point->action, {.step = step}, pilot_key(*point, stage)});
    }
    ensemble_ = workplace.backend.create(shape, chains);
    for (int pilot = 0; pilot < std::ssize(chains); ++pilot) {
      const Action& action = chains[pilot].action;
      ensemble_->fill(pilot, {classical_field(action), site_width(action, shape.lattice())});
    }
  }

  // Runs the chains with the updates that they have now.
  Samples sample(int rows, uint64_t interval) {
    ensemble_->set_chains(chains);
    constexpr int64_t values_in_a_quick_step = 1 << 18;
    if (shape.lattice().values() * std::ssize(chains) <= values_in_a_quick_step) {
      return ensemble_->sample(std::exchange(steps_, steps_ + rows * interval), rows, interval);
    }
    Samples samples{{}, std::vector<Accepted>(rows * chains.size())};
    for (uint64_t step = 0; step < rows * interval; ++step) {
      if (should_stop_()) throw Stopped();
      const Samples one = ensemble_->sample(steps_++, 1, 1);
      for (size_t pilot = 0; pilot < chains.size(); ++pilot) {
        samples.accepted[step / interval * chains.size() + pilot] += one.accepted[pilot];
      }
      if ((step + 1) % interval == 0)
        samples.sums.insert(samples.sums.end(), one.sums.begin(), one.sums.end());
    }
    return samples;
  }

  std::vector<Survey> survey() {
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
    std::vector<Survey> surveys(chains.size());
    for (size_t frame = 0; frame < samples.accepted.size(); ++frame) {
      const double* sums = &samples.sums[frame * shape.sums.size()];
      Survey& survey = surveys[frame % chains.size()];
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
    return surveys;
  }

  const Shape shape;
  const std::span<const Tuning> points;
  std::vector<Chain> chains;

 private:
  const std::function<bool()>& should_stop_;
  std::unique_ptr<Ensemble> ensemble_;
  uint64_t steps_ = 0;
};

// K of the longest wave.
double least_wave_number2(const Lattice& lattice) {
  return 2 - 2 * portable::phase(1.0 / lattice.longest_side()).cos;
}

// Acceptance depends on a site's neighbours alone, so a few hundred sites tell it.
constexpr Sides step_sides{512, 24, 8, 4};

void tune_steps(Pilots& pilots) {
  constexpr double target_acceptance = 0.45;
  const Lattice& lattice = pilots.shape.lattice();
  const auto sweeps = std::max<uint64_t>(8, 1024 / lattice.volume);
  for (int round = 0; round < 12; ++round) {
    const Samples samples = pilots.sample(1, sweeps);
    for (size_t pilot = 0; pilot < pilots.chains.size(); ++pilot) {
      Update& update = pilots.chains[pilot].update;
      const auto hits = static_cast<double>(sweeps * update.hits * lattice.values());
      const double acceptance = static_cast<double>(samples.accepted[pilot].hits) / hits;
      update.step *= std::max(acceptance / target_acceptance, 0.1);
      pilots.points[pilot].update->step = update.step;
    }
  }
}

// Enough to tell a correlation length of a few sites from a longer one. Beyond that the best mix
// changes little.
constexpr Sides mix_sides{256, 48, 16, 10};

// In sites, and at most the point's longest side.
double correlation_length(const Point& point, const Lattice& pilot_lattice, const Survey& survey) {
  const Action& action = point.action;
  // Here the slow waves are not the longest, and their length is not measured.
  if (action.stiffness <= 0 || action.lambda < 0) return 3;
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
  const std::vector<Survey> surveys = pilots.survey();
  for (size_t pilot = 0; pilot < surveys.size(); ++pilot) {
    const auto& [point, update] = pilots.points[pilot];
    const double length = correlation_length(*point, pilots.shape.lattice(), surveys[pilot]);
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
double hmc_mass2(const Action& action, const Lattice& lattice, const Survey& survey) {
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
  const std::vector<Survey> surveys = pilots.survey();
  std::vector<bool> settled(surveys.size());
  for (size_t pilot = 0; pilot < surveys.size(); ++pilot) {
    Update& update = *pilots.points[pilot].update;
    if (update.hmc_mass2 == 0)
      update.hmc_mass2 = hmc_mass2(pilots.chains[pilot].action, lattice, surveys[pilot]);
    settled[pilot] = update.hmc_steps > 0;
    // The error of the energy grows as the root of the volume, and falls as the square of the step.
    const double fewest = 2 + std::sqrt(std::sqrt(static_cast<double>(lattice.values()))) / 2;
    if (!settled[pilot]) update.hmc_steps = static_cast<int>(fewest);
  }
  constexpr int trials = 24;
  while (std::find(settled.begin(), settled.end(), false) != settled.end()) {
    for (size_t pilot = 0; pilot < surveys.size(); ++pilot) {
      const Update& update = *pilots.points[pilot].update;
      pilots.chains[pilot].update = {.step = update.step,
                                     .hmc = settled[pilot] ? 0 : 1,
                                     .hmc_steps = update.hmc_steps,
                                     .hmc_mass2 = update.hmc_mass2};
    }
    const Samples samples = pilots.sample(1, trials);
    for (size_t pilot = 0; pilot < surveys.size(); ++pilot) {
      int& steps = pilots.points[pilot].update->hmc_steps;
      const uint64_t accepted = samples.accepted[pilot].trajectories;
      if (settled[pilot]) continue;
      settled[pilot] = 4 * accepted >= 3 * trials || steps == max_passes;
      if (!settled[pilot])
        steps = std::min(accepted == 0 ? 2 * steps : steps + 1 + steps / 3, max_passes);
    }
  }
}

// Runs one stage of tuning for the points that need it, as many at a time as the back end holds.
template <class Needs>
void run_stage(const std::vector<Tuning>& all, const Needs& needs, int stage, const Sides& longest,
               void (*tune_together)(Pilots&), const Workplace& workplace) {
  std::vector<Tuning> open;
  std::copy_if(all.begin(), all.end(), std::back_inserter(open), needs);
  const auto pilot_shape = [&](const Tuning& tuning) {
    std::vector<int> sides = tuning.point->lattice().sides();
    for (int& side : sides) side = std::min(side, longest[sides.size() - 1]);
    Shape shape = tuning.point->shape;
    shape.sums = {Lattice(sides, shape.lattice().components)};
    return shape;
  };
  for (const auto& [shape, group] : group_by(open, pilot_shape)) {
    const size_t at_once = chains_at_once(shape, workplace.backend);
    for (size_t first = 0; first < group.size(); first += at_once) {
      Pilots pilots(shape, std::span(group).subspan(first, std::min(at_once, group.size() - first)),
                    stage, workplace);
      tune_together(pilots);
    }
  }
}

}  // namespace

std::vector<Update> tune(const std::vector<const Point*>& points, const Backend& backend,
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
  const Workplace workplace{backend, should_stop};
  try {
    run_stage(all, lacks_step, 0, step_sides, tune_steps, workplace);
    run_stage(all, lacks_mix, 1, mix_sides, choose_mixes, workplace);
    run_stage(all, lacks_hmc, 2, {max_side, max_side, max_side, max_side}, tune_trajectories,
              workplace);
  } catch (const Stopped&) {
    return {};
  }
  return updates;
}

}  // namespace phisweep
