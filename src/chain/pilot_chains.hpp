// The short chains that tuning runs.
#pragma once

#include "chain/updater.hpp"

namespace phisweep {

// A point, and its update as far as that is settled.
struct Tuning {
  const Point* point;
  Update* update;
  size_t number;  // its place among the points
};

// Where pilots run, and how they learn that they should not go on.
struct PilotContext {
  const EnsembleFactory& factory;
  const std::function<bool()>& should_stop;
};

// Averages of one chain, each for one component.
struct PilotAverages {
  double phi2 = 0, m2 = 0, abs_m = 0, lowest_mode = 0;
  double gradient2 = 0, laplacian2 = 0;
};

// One pilot chain for each of some points, on a lattice cut down to size unless it has couplings.
class Pilots {
 public:
  Pilots(const Shape& pilot_shape, std::span<const Tuning> pilot_points, int stage,
         const PilotContext& context);

  // Fills a field anew, for the action that its chain has now.
  void start(int pilot);
  // Runs the chains with the updates that they have now.
  Samples sample(int rows, uint64_t interval);
  std::vector<PilotAverages> survey();

  const Shape shape;
  const std::span<const Tuning> points;
  std::vector<Chain> chains;

 private:
  void heed_stop_before(uint64_t values);

  uint64_t unchecked_values_ = 0;
  const std::function<bool()>& should_stop_;
  std::unique_ptr<Ensemble> ensemble_;
  uint64_t steps_ = 0;
};

// Runs each stage for the points that need it, and returns their `updates` as tuned; none if it was
// stopped.
std::vector<Update> run_pilots(const std::vector<PilotStage>& stages,
                               const std::vector<const Point*>& points, std::vector<Update> updates,
                               const PilotContext& context);

// K of the longest wave.
inline double least_wave_number2(const Lattice& lattice) {
  return 2 - 2 * portable::phase(1.0 / lattice.longest_side()).cos;
}

// The factor that takes a proposal's width towards the best acceptance.
inline double step_correction(uint64_t accepted, double hits) {
  constexpr double target_acceptance = 0.45;
  return std::max(static_cast<double>(accepted) / hits / target_acceptance, 0.1);
}

}  // namespace phisweep
