#include "chain/pilot_chains.hpp"

#include <utility>

#include "base/grouping.hpp"

namespace phisweep {
namespace {

struct Stopped {};

// Values times steps. A CPU takes a fraction of a second for them.
constexpr uint64_t values_between_checks = 1 << 22;

// About the standard deviation of one site, with its neighbours held.
double site_width(const Action& action, const Lattice& lattice) {
  if (has_higher_terms(action)) return std::sqrt(typical_site(action, lattice).variance);
  const auto couplings = site_couplings<double>(action, lattice);
  const double phi = classical_field(action);
  const double a = std::abs(couplings.a + 6 * couplings.quartic * phi * phi);
  return 1 / std::sqrt(a + std::sqrt(a * a + 12 * couplings.quartic));
}

void run_stage(const PilotStage& stage, const std::vector<Tuning>& all,
               const PilotContext& context) {
  std::vector<Tuning> open;
  std::copy_if(all.begin(), all.end(), std::back_inserter(open), stage.is_needed);
  const auto pilot_shape = [&](const Tuning& tuning) {
    std::vector<int> sides = tuning.point->lattice().sides();
    const int longest = tuning.point->couplings ? max_side : stage.longest_side[sides.size() - 1];
    for (int& side : sides) side = std::min(side, longest);
    Shape shape = tuning.point->shape;
    shape.weighted = false;
    shape.sums = {.lattice = Lattice(sides, shape.lattice().components),
                  .tables = shape.sums.tables,
                  .more = shape.sums.more};
    // A pilot that is cut down stands for the bulk. A free field may need its walls to be bounded.
    const Lattice& lattice = tuning.point->lattice();
    for (int axis = 0; axis < lattice.dimensions; ++axis) {
      if (sides[axis] == lattice.side[axis] || !interacts(tuning.point->action))
        shape.sums.lattice.set_boundary(axis, lattice.ends[axis].boundary);
    }
    return shape;
  };
  for (const auto& [shape, group] : group_by(open, pilot_shape)) {
    const size_t at_once = context.factory.chains_at_once(shape);
    for (size_t first = 0; first < group.size(); first += at_once) {
      Pilots pilots(shape, std::span(group).subspan(first, std::min(at_once, group.size() - first)),
                    stage.number, context);
      stage.tune(pilots);
    }
  }
}

}  // namespace

Pilots::Pilots(const Shape& pilot_shape, std::span<const Tuning> pilot_points, int stage,
               const PilotContext& context)
    : shape(pilot_shape), points(pilot_points), should_stop_(context.should_stop) {
  for (const auto& [point, update, number] : points) {
    const double step =
        update->step > 0 ? update->step : 3 * site_width(point->action, shape.lattice());
    chains.push_back({point->action, {.step = step}, pilot_key(*point, stage), point->tables()});
  }
  ensemble_ = context.factory.create(shape, chains);
  for (int pilot = 0; pilot < std::ssize(chains); ++pilot) start(pilot);
}

void Pilots::start(int pilot) {
  const Action& action = chains[pilot].action;
  // Only its walls hold such a field.
  const bool unbounded = !interacts(action) && action.mass2 <= 0 && !shape.lattice().is_periodic();
  ensemble_->fill(pilot,
                  {unbounded ? 0 : classical_field(action), site_width(action, shape.lattice())});
}

Samples Pilots::sample(int rows, uint64_t interval) {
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

std::vector<PilotAverages> Pilots::survey() {
  for (Chain& chain : chains) {
    chain.update = {2, 1, chain.update.step, 6};
    if (shape.chain_version > 1) chain.update.overrelaxation_spread = 4;
  }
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
    survey.gradient2 += weight * sums[SumsLayout::gradient2] / volume;
    survey.laplacian2 += weight * sums[SumsLayout::laplacian2] / volume;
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

void Pilots::heed_stop_before(uint64_t values) {
  unchecked_values_ += values;
  if (unchecked_values_ < values_between_checks) return;
  unchecked_values_ = 0;
  if (should_stop_()) throw Stopped();
}

std::vector<Update> run_pilots(const std::vector<PilotStage>& stages,
                               const std::vector<const Point*>& points, std::vector<Update> updates,
                               const PilotContext& context) {
  std::vector<Tuning> all;
  all.reserve(points.size());
  for (size_t number = 0; number < points.size(); ++number) {
    all.push_back({points[number], &updates[number], number});
  }
  try {
    for (const PilotStage& stage : stages) run_stage(stage, all, context);
  } catch (const Stopped&) {
    return {};
  }
  return updates;
}

}  // namespace phisweep
