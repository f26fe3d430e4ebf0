#include "phisweep/observable.hpp"
#include "phisweep/run.hpp"
#include "sampling/pilot.hpp"
#include "sampling/start.hpp"

namespace phisweep {

Summary simulate(const Point& point, const Backend& backend) {
  const Update update = tune({&point}, backend)[0];
  std::vector<Chain> chains;
  chains.reserve(point.replicas);
  for (int replica = 0; replica < point.replicas; ++replica) {
    chains.push_back({point.action, update, chain_key(point, replica)});
  }
  const auto ensemble = backend.create(point.shape, chains);
  for (int replica = 0; replica < point.replicas; ++replica) {
    start_chain(point, replica, *ensemble, replica);
  }

  const Timetable& table = point.timetable;
  ensemble->sample(0, 1, table.thermalisation);
  const Samples samples =
      ensemble->sample(table.thermalisation, static_cast<int>(table.measurements), table.interval);
  const double hits =
      static_cast<double>(point.lattice().values() * table.interval) * update.hits_per_step();
  std::vector<double> rows;
  for (size_t frame = 0; frame < samples.accepted.size(); ++frame) {
    record_row(point, table.step_of(table.thermalisation_rows() + frame / point.replicas),
               static_cast<double>(samples.accepted[frame]) / hits,
               &samples.sums[frame * point.shape.sums.size()], rows);
  }
  return summarise(point, Series::in_memory(rows, table.measurements, point.replicas));
}

}  // namespace phisweep
