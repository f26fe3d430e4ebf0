#include "sampling/pilot.hpp"

#include <algorithm>

#include "sampling/grouping.hpp"

namespace phisweep {
namespace {

constexpr double target_acceptance = 0.45;
constexpr int tuning_rounds = 12;
constexpr int sweeps_per_round = 8;

// Acceptance depends on a site's neighbours alone, so a few hundred sites tell it.
Shape pilot_shape(const Point& point) {
  constexpr std::array longest{512, 24, 8, 4};
  std::vector<int> sides = point.lattice().sides();
  for (int& side : sides) side = std::min(side, longest[sides.size() - 1]);
  Shape shape = point.shape;
  shape.sums = {Lattice(sides, point.lattice().components)};
  return shape;
}

// The uniform field of least energy, found by bisection so that it is the same on any machine.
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

// About three standard deviations of one site.
double first_step(const Action& action, const Lattice& lattice) {
  const auto couplings = site_couplings<double>(action, lattice);
  const double phi = classical_field(action);
  const double a = std::abs(couplings.a + 6 * couplings.quartic * phi * phi);
  return 3 / std::sqrt(a + std::sqrt(a * a + 12 * couplings.quartic));
}

void tune_steps(const Shape& shape, std::span<Chain> pilots, const Backend& backend) {
  const Lattice& lattice = shape.lattice();
  const auto ensemble = backend.create(shape, pilots);
  for (int pilot = 0; pilot < static_cast<int>(pilots.size()); ++pilot) {
    ensemble->fill(pilot, {classical_field(pilots[pilot].action), pilots[pilot].update.step / 3});
  }
  const auto sweeps = std::max<uint64_t>(sweeps_per_round, 1024 / lattice.volume);
  for (int round = 0; round < tuning_rounds; ++round) {
    const Samples samples = ensemble->sample(round * sweeps, 1, sweeps);
    for (size_t pilot = 0; pilot < pilots.size(); ++pilot) {
      Update& update = pilots[pilot].update;
      const auto hits = static_cast<double>(sweeps * update.hits * lattice.values());
      const double acceptance = static_cast<double>(samples.accepted[pilot]) / hits;
      update.step *= std::max(acceptance / target_acceptance, 0.1);
    }
    ensemble->set_chains(pilots);
  }
}

}  // namespace

std::vector<Update> tune(const std::vector<const Point*>& points, const Backend& backend) {
  std::vector<Update> updates;
  std::vector<size_t> open;
  for (const Point* point : points) {
    if (point->update.step == 0) open.push_back(updates.size());
    updates.push_back(point->update);
  }
  for (const auto& [shape, members] :
       group_by(open, [&](size_t number) { return pilot_shape(*points[number]); })) {
    std::vector<Chain> pilots;
    for (const size_t number : members) {
      const Point& point = *points[number];
      pilots.push_back(
          {point.action, {.step = first_step(point.action, shape.lattice())}, pilot_key(point, 0)});
    }
    const size_t at_once = backend.chains_to_fill(shape);
    for (size_t first = 0; first < pilots.size(); first += at_once) {
      tune_steps(shape, std::span(pilots).subspan(first, std::min(at_once, pilots.size() - first)),
                 backend);
    }
    for (size_t pilot = 0; pilot < pilots.size(); ++pilot) {
      updates[members[pilot]].step = pilots[pilot].update.step;
    }
  }
  return updates;
}

}  // namespace phisweep
