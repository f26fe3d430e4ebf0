#include "model/soft_waves.hpp"

namespace phisweep {
namespace {

// 4 sin^2(k/2).
double wave_number2_along(const Lattice& lattice, int axis, int mode) {
  const AxisModes modes(lattice, axis);
  return 2 - 2 * portable::phase((mode + modes.shift) / modes.period).cos;
}

// The few waves of least kinetic energy among those that it is offered, in rising order.
struct SoftestWaves {
  size_t wanted;
  std::vector<std::pair<double, Coordinates>> found{};

  void offer(double kinetic, const Coordinates& waves) {
    if (found.size() == wanted && kinetic >= found.back().first) return;
    found.emplace_back(kinetic, waves);
    std::ranges::sort(found);
    found.resize(std::min(found.size(), wanted));
  }
};

// Calls visit(waves) for one of each set of modes that reflections and equal axes relate, with the
// numbers of the axes before `axis` as they are given.
template <class Visit>
void for_each_distinct_mode(const Lattice& lattice, const Coordinates& first_equal, int axis,
                            Coordinates waves, const Visit& visit) {
  if (axis == lattice.dimensions) return visit(waves);
  int last = AxisModes(lattice, axis).last;
  for (int before = 0; before < axis; ++before) {
    if (first_equal[before] == first_equal[axis]) last = waves[before];
  }
  for (waves[axis] = 0; waves[axis] <= last; ++waves[axis])
    for_each_distinct_mode(lattice, first_equal, axis + 1, waves, visit);
}

}  // namespace

bool favours_modulation(const Action& action, int dimensions) {
  // Without a negative stiffness it takes a negative lambda, and then a corner of the zone is
  // least.
  bool favours = action.stiffness < 0;
  for (int corner = 1; corner < 1 << dimensions; ++corner) {
    double kinetic = action.kinetic(4 * std::popcount(static_cast<unsigned>(corner)));
    for (int axis = 0; axis < dimensions; ++axis)
      kinetic += 4 * (corner >> axis & 1) * action.extra_stiffness[axis];
    favours |= kinetic < 0;
  }
  return favours;
}

Coordinates first_equal_axes(const Action& action, const Lattice& lattice) {
  Coordinates first{0, 1, 2, 3};
  for (int axis = 1; axis < lattice.dimensions; ++axis) {
    for (int other = axis - 1; other >= 0; --other) {
      if (lattice.side[other] == lattice.side[axis] && lattice.ends[other] == lattice.ends[axis] &&
          action.walls[other] == action.walls[axis] &&
          action.extra_stiffness[other] == action.extra_stiffness[axis])
        first[axis] = other;
    }
  }
  return first;
}

Coordinates turned(Coordinates waves, int times, const Coordinates& first_equal) {
  constexpr int common_period = 12;  // of cycles of up to four axes
  for (int time = 0; time < times % common_period; ++time) {
    for (int axis = 1; axis < max_dimensions; ++axis)
      std::swap(waves[first_equal[axis]], waves[axis]);
  }
  return waves;
}

double kinetic_of_mode(const Action& action, const Lattice& lattice, const Coordinates& waves) {
  double k = 0;
  double extra = 0;
  for (int axis = 0; axis < lattice.dimensions; ++axis) {
    const double own = wave_number2_along(lattice, axis, waves[axis]);
    k += own;
    extra += action.extra_stiffness[axis] * own;
  }
  return action.kinetic(k) + extra;
}

bool only_alternates(const Lattice& lattice, const Coordinates& waves) {
  for (int axis = 0; axis < lattice.dimensions; ++axis) {
    if (waves[axis] != 0 && 2 * std::abs(waves[axis]) != lattice.side[axis]) return false;
  }
  return true;
}

std::vector<Coordinates> competing_waves(const Action& action, const Lattice& lattice) {
  SoftestWaves any{3};
  // Harmonics lock stripes to the lattice, which can favour an axis over a softer slanting wave.
  SoftestWaves along_axis{2};
  for_each_distinct_mode(lattice, first_equal_axes(action, lattice), 0, {},
                         [&](const Coordinates& waves) {
                           const auto varying = max_dimensions - std::ranges::count(waves, 0);
                           if (varying == 0) return;
                           const double kinetic = kinetic_of_mode(action, lattice, waves);
                           any.offer(kinetic, waves);
                           if (varying == 1) along_axis.offer(kinetic, waves);
                         });
  const auto [least, softest] = any.found.front();
  std::vector<Coordinates> competing{softest};
  // The neighbours of an antiferromagnet's wave are only that order with domain walls in it.
  if (only_alternates(lattice, softest)) return competing;
  any.found.insert(any.found.begin() + 1, along_axis.found.front());
  any.found.push_back(along_axis.found.back());
  // A rival gains at least this share of what the softest wave gains over the uniform one.
  constexpr double least_share = 0.8;
  const double uniform = kinetic_of_mode(action, lattice, {});
  for (const auto& [kinetic, waves] : any.found) {
    if (kinetic - uniform < least_share * (least - uniform) &&
        std::ranges::count(competing, waves) == 0)
      competing.push_back(waves);
  }
  return competing;
}

}  // namespace phisweep
