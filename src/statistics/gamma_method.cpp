#include "statistics/gamma_method.hpp"

#include <fftw3.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <memory>
#include <mutex>
#include <numeric>
#include <vector>

namespace phisweep {
namespace {

// Wolff's S: how much slower than tau suggests the tail is assumed to decay.
constexpr double tail_factor = 2;

// Most windows close before this, and need no transform.
constexpr size_t direct_lags = 128;

// Of a real array, zero-padded so that its correlations do not wrap around.
class Transform {
 public:
  explicit Transform(size_t size) : values(size), modes(size / 2 + 1) {
    const std::lock_guard lock(planner());
    auto* const complex = reinterpret_cast<fftw_complex*>(modes.data());
    forward_ = fftw_plan_dft_r2c_1d(static_cast<int>(size), values.data(), complex, FFTW_ESTIMATE);
    backward_ = fftw_plan_dft_c2r_1d(static_cast<int>(size), complex, values.data(), FFTW_ESTIMATE);
  }
  Transform(const Transform&) = delete;
  Transform& operator=(const Transform&) = delete;
  ~Transform() {
    const std::lock_guard lock(planner());
    fftw_destroy_plan(forward_);
    fftw_destroy_plan(backward_);
  }

  void forward() { fftw_execute(forward_); }
  void backward() { fftw_execute(backward_); }

  std::vector<double> values;
  std::vector<std::complex<double>> modes;

 private:
  static std::mutex& planner() {
    static std::mutex mutex;
    return mutex;
  }

  fftw_plan forward_, backward_;
};

class Autocovariance {
 public:
  Autocovariance(std::span<const double> deviations, int replicas)
      : deviations_(deviations), replicas_(replicas), length_(deviations.size() / replicas) {}

  [[nodiscard]] size_t length() const { return length_; }

  [[nodiscard]] double count() const { return static_cast<double>(deviations_.size()); }

  // Lags must be asked for in order, from 0.
  double at(size_t lag) {
    if (lag == by_lag_.size() && lag < direct_lags) by_lag_.push_back(products(lag));
    if (lag == by_lag_.size()) transform();
    return by_lag_[lag] / static_cast<double>(replicas_ * (length_ - lag));
  }

 private:
  [[nodiscard]] double products(size_t lag) const {
    double sum = 0;
    for (size_t replica = 0; replica < replicas_; ++replica) {
      const double* series = &deviations_[replica * length_];
#pragma omp simd reduction(+ : sum) simdlen(8)
      for (size_t time = 0; time < length_ - lag; ++time) sum += series[time] * series[time + lag];
    }
    return sum;
  }

  void transform() {
    const size_t size = std::bit_ceil(length_ + length_ / 2 + 1);
    thread_local std::unique_ptr<Transform> fft;
    if (!fft || fft->values.size() != size) fft = std::make_unique<Transform>(size);
    std::vector<double> power(fft->modes.size());
    for (size_t replica = 0; replica < replicas_; ++replica) {
      const auto end = std::copy_n(&deviations_[replica * length_], length_, fft->values.begin());
      std::fill(end, fft->values.end(), 0);
      fft->forward();
      for (size_t mode = 0; mode < power.size(); ++mode) {
        power[mode] += std::norm(fft->modes[mode]) / static_cast<double>(size);
      }
    }
    std::copy(power.begin(), power.end(), fft->modes.begin());
    fft->backward();
    by_lag_ = fft->values;
  }

  std::span<const double> deviations_;
  size_t replicas_, length_;
  std::vector<double> by_lag_;
};

// For the autocovariance raised by a constant.
MeanError sum_window(Autocovariance& covariance, double constant) {
  const double count = covariance.count();
  const double variance = covariance.at(0) + constant;
  if (variance == 0) return {0, 0.5};

  double tau = 0.5;
  double window = 0;
  for (size_t lag = 1; lag <= covariance.length() / 2; ++lag) {
    window = static_cast<double>(lag);
    tau += (covariance.at(lag) + constant) / variance;
    if (tau <= 0.5) break;
    // Stop once a longer window would add more noise than it takes away bias.
    const double decay = tail_factor / std::log((2 * tau + 1) / (2 * tau - 1));
    if (std::exp(-window / decay) < decay / std::sqrt(window * count)) break;
  }
  // Anticorrelation is not counted on, and taking deviations from the sample's mean is made up for.
  tau = std::max(tau, 0.5) * (1 + (2 * window + 1) / count);
  return {2 * tau * variance / count, tau / (1 + 1 / count)};
}

// Wilson and Hilferty's cube root makes a chi-squared variable nearly Gaussian.
double standard_deviations(double reduced_chi2, double freedom) {
  return (std::cbrt(reduced_chi2) - 1 + 2 / (9 * freedom)) / std::sqrt(2 / (9 * freedom));
}

}  // namespace

MeanError gamma_method(std::span<double> deviations, int replicas) {
  const size_t length = deviations.size() / replicas;
  double between = 0;
  for (int replica = 0; replica < replicas; ++replica) {
    const std::span<double> own = deviations.subspan(replica * length, length);
    const double mean = std::accumulate(own.begin(), own.end(), 0.0) / static_cast<double>(length);
    for (double& value : own) value -= mean;
    between += mean * mean / replicas;
  }
  Autocovariance within(deviations, replicas);
  MeanError result = sum_window(within, between);
  if (replicas < 2 || length < 2 || between == 0) return result;

  // An offset between replicas never decays, so the window can close long before it is counted.
  const double scatter = between / (replicas - 1);
  result.replicas_disagree =
      standard_deviations(scatter / sum_window(within, 0).variance, replicas - 1) > 4.5;
  if (result.replicas_disagree && scatter > result.variance) {
    result.tau *= scatter / result.variance;
    result.variance = scatter;
  }
  return result;
}

}  // namespace phisweep
