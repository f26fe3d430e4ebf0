#include "phisweep/observable.hpp"
#include "phisweep/run.hpp"
#include "sampling/pilot.hpp"
#include "sampling/start.hpp"

namespace phisweep {

Summary simulate(const Point& point, const Backend& backend) {
  if (point.rung.count > 1) throw InputError("exchange: a ladder needs execute(), not simulate()");
  const Update update = tune({&point}, backend)[0];
  const auto ensemble = backend.create(point.shape, chains_of(point, update));
  for (int replica = 0; replica < point.replicas; ++replica) {
    start_chain(point, replica, *ensemble, replica);
  }

  const Timetable& table = point.timetable;
  ensemble->sample(0, 1, table.thermalisation);
  const Samples samples =
      ensemble->sample(table.thermalisation, static_cast<int>(table.measurements), table.interval);
  std::vector<double> rows;
  for (size_t frame = 0; frame < samples.accepted.size(); ++frame) {
    record_row(point, update, table.step_of(table.thermalisation_rows() + frame / point.replicas),
               {table.interval, samples.accepted[frame]},
               &samples.sums[frame * point.shape.sums.size()], rows);
  }
  return summarise(point, Series::in_memory(rows, table.measurements, point.replicas));
}

}  // namespace phisweep
