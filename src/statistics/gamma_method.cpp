#include "statistics/gamma_method.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>

#include "base/fourier.hpp"
#include "cpu/vectorised.hpp"

namespace phisweep {
namespace {

// Wolff's S: how much slower than tau suggests the tail is assumed to decay.
constexpr double tail_factor = 2;

// The window may underestimate a variance by this factor. Without the allowance, thousands of
// replicas would seem to disagree for that reason alone.
constexpr double window_allowance = 1.1;

// Lags below this are summed directly. Most windows end sooner, and need no Fourier transform.
constexpr size_t direct_lags = 128;
constexpr size_t lags_in_a_pass = 8;

using LagSums = std::array<double, lags_in_a_pass>;

// Adds the products of a series with itself, at the lags from `first` on. The order of the terms
// does not depend on the instruction set.
void add_products(std::span<const double> series, size_t first, LagSums& sums) {
  constexpr size_t lanes = 4;
  using Lanes = double __attribute__((vector_size(lanes * sizeof(double))));
  std::array<Lanes, lags_in_a_pass> partials{};
  size_t time = 0;
  for (; time + first + lags_in_a_pass + lanes <= series.size(); time += lanes) {
    Lanes now;
    std::memcpy(&now, &series[time], sizeof now);
    for (size_t more = 0; more < lags_in_a_pass; ++more) {
      Lanes later;
      std::memcpy(&later, &series[time + first + more], sizeof later);
      partials[more] += now * later;
    }
  }
  for (size_t more = 0; more < lags_in_a_pass; ++more) {
    double sum = (partials[more][0] + partials[more][1]) + (partials[more][2] + partials[more][3]);
    for (size_t rest = time; rest + first + more < series.size(); ++rest)
      sum += series[rest] * series[rest + first + more];
    sums[more] += sum;
  }
}

class Autocovariance {
 public:
  Autocovariance(std::span<const double> deviations, int replicas)
      : deviations_(deviations), replicas_(replicas), length_(deviations.size() / replicas) {}

  [[nodiscard]] size_t length() const { return length_; }
  [[nodiscard]] double count() const { return static_cast<double>(deviations_.size()); }

  // Lags must be asked for in order, from 0.
  double at(size_t lag) {
    if (lag == by_lag_.size() && lag < direct_lags) add_direct_lags();
    if (lag == by_lag_.size()) transform();
    return by_lag_[lag] / static_cast<double>(replicas_ * (length_ - lag));
  }

 private:
  void add_direct_lags() {
    LagSums sums{};
    cpu::vectorised(best_instruction_set(), [&] {
      for (size_t replica = 0; replica < replicas_; ++replica)
        add_products(deviations_.subspan(replica * length_, length_), by_lag_.size(), sums);
    });
    by_lag_.insert(by_lag_.end(), sums.begin(), sums.end());
  }

  void transform() {
    // Padded with zeros, so that the lags that are used do not wrap around.
    const size_t size = std::bit_ceil(length_ + length_ / 2 + 1);
    thread_local std::map<size_t, RealTransform> plans;
    const auto& fft = plans.try_emplace(size, std::vector{static_cast<int>(size)}).first->second;
    std::vector<std::complex<double>> modes(size / 2 + 1);
    std::vector<std::complex<double>> power(modes.size());
    by_lag_.assign(size, 0);
    for (size_t replica = 0; replica < replicas_; ++replica) {
      std::copy_n(&deviations_[replica * length_], length_, by_lag_.begin());
      fft.forward(by_lag_.data(), modes.data());
      for (size_t mode = 0; mode < power.size(); ++mode) {
        power[mode] += std::norm(modes[mode]) / static_cast<double>(size);
      }
    }
    fft.backward(power.data(), by_lag_.data());
  }

  std::span<const double> deviations_;
  size_t replicas_, length_;
  std::vector<double> by_lag_;
};

// Sums the autocovariance plus a constant, up to a window that is chosen by Wolff's criterion.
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
  // Anticorrelation may not shrink the error. The factor corrects for using the sample's own mean.
  tau = std::max(tau, 0.5) * (1 + (2 * window + 1) / count);
  return {2 * tau * variance / count, tau / (1 + 1 / count), false, window};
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
    double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
    for (size_t time = 0; time < length; ++time) sum += own[time];
    const double mean = sum / static_cast<double>(length);
    for (double& value : own) value -= mean;
    between += mean * mean / replicas;
  }
  Autocovariance within(deviations, replicas);
  MeanError result = sum_window(within, between);
  if (replicas < 2 || length < 2 || between == 0) return result;

  // A difference between replicas never decays, so the window may end before it is fully counted.
  const double scatter = between / (replicas - 1);
  // Taking off each replica's own mean loses the share of its variance that the window covers.
  const MeanError own = sum_window(within, 0);
  const double expected =
      own.variance / std::max(1 - (2 * own.window + 1) / static_cast<double>(length), 0.25);
  result.replicas_disagree =
      standard_deviations(scatter / (window_allowance * expected), replicas - 1) > 4.5;
  if (result.replicas_disagree && scatter > result.variance) {
    result.tau *= scatter / result.variance;
    result.variance = scatter;
  }
  return result;
}

}  // namespace phisweep
