#include "diagnostics/sample_rate.hpp"

#include <numeric>

#include "base/stopwatch.hpp"
#include "driver/pilot.hpp"
#include "statistics/gamma_method.hpp"

namespace phisweep {

SampleRate sample_rate(const Point& point, const Update& warm_up, uint64_t warm_steps,
                       const Backend& backend) {
  const Update update = tune({&point}, backend)[0];
  const auto ensemble = backend.create(point.shape, chains_of(point, warm_up));
  for (int replica = 0; replica < point.replicas; ++replica)
    ensemble->fill(replica, {.deviation = 0.3});
  ensemble->sample(0, 1, warm_steps);
  ensemble->set_chains(chains_of(point, update));

  const uint64_t rows = point.schedule().measurements;
  const auto interval = static_cast<double>(point.schedule().interval);
  const Stopwatch watch;
  const Samples samples =
      ensemble->sample(warm_steps, static_cast<int>(rows), point.schedule().interval);
  const double seconds = watch.seconds();

  const SumsLayout& layout = point.shape.sums;
  std::vector<double> m2(samples.accepted.size());
  for (size_t frame = 0; frame < m2.size(); ++frame) {
    for (int component = 0; component < layout.lattice.components; ++component) {
      m2[frame % point.replicas * rows + frame / point.replicas] +=
          std::pow(samples.sums[frame * layout.size() + layout.total(component)], 2);
    }
  }
  const auto count = static_cast<double>(m2.size());
  const double mean = std::accumulate(m2.begin(), m2.end(), 0.0) / count;
  for (double& value : m2) value -= mean;
  return {update, gamma_method(m2, point.replicas).tau * interval, count * interval / seconds};
}

}  // namespace phisweep
