// Times a back end's ensembles directly, without a run around them.
#pragma once

#include <numeric>

#include "base/stopwatch.hpp"
#include "driver/pilot.hpp"
#include "observables/standard.hpp"
#include "parallel/split_ensemble.hpp"
#include "statistics/gamma_method.hpp"

namespace phisweep {

inline double median_seconds(int count, const std::function<void()>& work) {
  std::vector<double> times(count);
  for (double& seconds : times) {
    const Stopwatch watch;
    work();
    seconds = watch.seconds();
  }
  std::sort(times.begin(), times.end());
  return times[count / 2];
}

struct SampleRate {
  Update update;
  double tau_steps;         // the integrated autocorrelation time of m2
  double steps_per_second;  // of all replicas together

  [[nodiscard]] double per_second() const { return steps_per_second / (2 * tau_steps); }
};

// Runs the point's measurements after `warm_steps` steps of another update, which lets a slow one
// begin in equilibrium.
inline SampleRate sample_rate(const Point& point, const Update& warm_up, uint64_t warm_steps,
                              const Backend& backend) {
  const Update update = tune({&point}, backend)[0];
  const auto ensemble = backend.create(point.shape, chains_of(point, warm_up));
  for (int replica = 0; replica < point.replicas; ++replica)
    ensemble->fill(replica, {.deviation = 0.3});
  ensemble->sample(0, 1, warm_steps);
  ensemble->set_chains(chains_of(point, update));

  const uint64_t rows = point.schedule().measurements;
  const uint64_t interval = point.schedule().interval;
  const Stopwatch watch;
  const Samples samples = ensemble->sample(warm_steps, static_cast<int>(rows), interval);
  const double seconds = watch.seconds();

  const SumsLayout& layout = point.shape.sums;
  std::vector<double> m2(samples.accepted.size());
  for (size_t index = 0; index < m2.size(); ++index) {
    for (int component = 0; component < layout.lattice.components; ++component) {
      m2[index % point.replicas * rows + index / point.replicas] +=
          std::pow(samples.sums[index * layout.size() + layout.total(component)], 2);
    }
  }
  const auto count = static_cast<double>(m2.size());
  const double mean = std::accumulate(m2.begin(), m2.end(), 0.0) / count;
  for (double& value : m2) value -= mean;
  const auto steps = static_cast<double>(interval);
  return {update, gamma_method(m2, point.replicas).tau * steps, count * steps / seconds};
}

// Times rows of `interval` steps and one measurement, near equilibrium.
class Timer {
 public:
  // With a communicator, the lattice is a subdomain that is its own neighbour on every side.
  Timer(const Point& point, const Backend& backend, Communicator* communicator = nullptr)
      : point_(point), update_(tune({&point}, backend)[0]) {
    const std::vector<Chain> chains = chains_of(point, update_);
    ensemble_ = communicator == nullptr
                    ? backend.create(point.shape, chains)
                    : std::make_unique<SplitEnsemble>(point.shape, Split{.ghosts_everywhere = true},
                                                      chains, backend, *communicator);
    for (int replica = 0; replica < point.replicas; ++replica) {
      ensemble_->fill(replica, {.deviation = 0.3});
    }
    sample(1, update_.hits_per_step() > 0 ? ceil_div(200, update_.hits_per_step()) : 2);
  }

  double seconds_per_row(uint64_t interval) {
    const double one_row = median_seconds(1, [&] { sample(1, interval); });
    const int rows = static_cast<int>(std::min(timed_seconds / one_row, 1e4)) + 1;
    return median_seconds(row_repeats, [&] { sample(rows, interval); }) / rows;
  }

  double seconds_per_step() {
    const uint64_t interval = point_.schedule().interval;
    return (seconds_per_row(interval) - seconds_per_row(0)) / static_cast<double>(interval);
  }

  [[nodiscard]] SplitEnsemble& subdomain() const {
    return dynamic_cast<SplitEnsemble&>(*ensemble_);
  }

  double updates_per_second() {
    const uint64_t interval = point_.schedule().interval;
    return static_cast<double>(point_.lattice().values() * interval) * point_.replicas *
           update_.updates_per_step() / seconds_per_row(interval);
  }

  // Over the last rows timed. It should be 1, so it exposes a kernel that is fast but wrong.
  [[nodiscard]] double mean_virial() const {
    const SumsLayout& layout = point_.shape.sums;
    double sum = 0;
    for (size_t first = 0; first < last_.sums.size(); first += layout.size())
      sum += virial(point_.action, layout, &last_.sums[first]);
    return sum / static_cast<double>(last_.accepted.size());
  }

 private:
  static constexpr double timed_seconds = 0.06;
  static constexpr int row_repeats = 5;

  void sample(int rows, uint64_t interval) {
    last_ = ensemble_->sample(steps_, rows, interval);
    steps_ += rows * interval;
  }

  const Point& point_;
  Update update_;
  std::unique_ptr<Ensemble> ensemble_;
  uint64_t steps_ = 0;
  Samples last_;
};

}  // namespace phisweep
