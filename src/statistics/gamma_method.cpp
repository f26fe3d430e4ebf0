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

// An autocorrelation that falls this far below zero counts as oscillating.
constexpr double deep_dip = 0.1;

// The window may underestimate a variance by this factor. Without the allowance, thousands of
// replicas would seem to disagree for that reason alone.
constexpr double window_allowance = 1.1;

// In standard deviations: the excess scatter of replicas that widens an error, and that which is a
// reason for doubt.
constexpr double scatter_that_widens = 2.5;
constexpr double scatter_that_warns = 4.5;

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

  double at(size_t lag) {
    while (lag >= by_lag_.size()) lag < direct_lags ? add_direct_lags() : transform();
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

// The autocovariance plus a constant, over its value at lag 0.
struct Autocorrelation {
  Autocovariance& covariance;
  double constant;
  double variance = covariance.at(0) + constant;
  double count = covariance.count();
  size_t last_lag = covariance.length() / 2;

  double operator()(size_t lag) const { return (covariance.at(lag) + constant) / variance; }

  // The factor corrects for using the sample's own mean.
  [[nodiscard]] MeanError error(double tau, double window) const {
    tau *= 1 + (2 * window + 1) / count;
    return {2 * tau * variance / count, tau / (1 + 1 / count), false, window};
  }
};

// Wolff's criterion: whether a longer window would add more noise than it takes away bias.
bool is_wide_enough(size_t lags, double tau, double count) {
  if (tau <= 0.5) return true;
  const auto window = static_cast<double>(lags);
  const double decay = tail_factor / std::log((2 * tau + 1) / (2 * tau - 1));
  return std::exp(-window / decay) < decay / std::sqrt(window * count);
}

MeanError plain_sum(const Autocorrelation& rho) {
  double tau = 0.5;
  size_t window = 0;
  while (window < rho.last_lag) {
    tau += rho(++window);
    if (is_wide_enough(window, tau, rho.count)) break;
  }
  return rho.error(std::max(tau, 0.5), static_cast<double>(window));
}

// Wolff's window for |rho|, which an oscillation cannot close early. It is doubled for as long as
// the lags that this would add hold a sum of three times their noise.
size_t choose_window(const Autocorrelation& rho) {
  double envelope = 0.5;
  size_t window = 0;
  while (window < rho.last_lag) {
    const double next = rho(++window);
    // After a plain decay, dips that are shallow or may be noise should cancel. Otherwise a short
    // series would be summed to its end, where its own mean makes the sum vanish.
    const double dip = std::max(deep_dip, 3 * std::sqrt(2 * envelope / rho.count));
    envelope += envelope > 1 && next > -dip ? next : std::abs(next);
    if (is_wide_enough(window, envelope, rho.count)) break;
  }
  while (window < rho.last_lag) {
    const size_t more = std::min(window, rho.last_lag - window);
    double sum = 0;
    for (size_t lag = window + 1; lag <= window + more; ++lag) sum += rho(lag);
    if (!(sum > 3 * 2 * envelope * std::sqrt(static_cast<double>(more) / rho.count))) break;
    window += more;
  }
  return window;
}

double sum_to(const Autocorrelation& rho, size_t window) {
  double tau = 0.5;
  bool oscillates = false;
  for (size_t lag = 1; lag <= window; ++lag) {
    tau += rho(lag);
    oscillates |= rho(lag) < -deep_dip;
  }
  // This makes it the sum of the means of neighbouring lags, in which an alternation cancels.
  if (oscillates) tau -= rho(window) / 2;
  // Anticorrelation shrinks an error only where it stands out from the noise.
  const double noise = std::sqrt(static_cast<double>(window) / rho.count);
  return tau < 0.5 - 2 * noise ? std::max(tau, 1 / std::sqrt(rho.count)) : std::max(tau, 0.5);
}

struct Tail {
  double sum = 0;
  double lags = 0;  // the sum of the weights that they have in it
};

// Fits the amplitude of exp(-lag/slowest) beyond the window, by least squares, and sums that curve.
// A single lag is too noisy for this. `noise` is that of a lag, and a tail within it is left out.
Tail fit_tail(const Autocorrelation& rho, size_t window, double slowest, double noise) {
  if (!(static_cast<double>(window) < 3 * slowest)) return {};
  const size_t last = std::min(window + static_cast<size_t>(4 * slowest), rho.last_lag);
  const double memory = std::exp(-1 / slowest);
  Tail tail;
  double squares = 0;
  double weight = 1 + memory;
  for (size_t lag = window + 1; lag <= last; ++lag, weight *= memory) {
    tail.sum += weight * rho(lag);
    tail.lags += weight;
    squares += weight * weight;
  }
  return tail.sum > noise * std::sqrt(squares) ? tail : Tail{};
}

MeanError error_of(const Autocorrelation& rho, ErrorMethod method) {
  if (rho.variance == 0) return {0, 0.5};
  if (method.plain) return plain_sum(rho);
  const size_t window = choose_window(rho);
  const double tau = sum_to(rho, window);
  const Tail tail = fit_tail(rho, window, method.slowest_tau, 2 * tau / std::sqrt(rho.count));
  return rho.error(tau + tail.sum, static_cast<double>(window) + tail.lags);
}

// Wilson and Hilferty's cube root makes a chi-squared variable nearly Gaussian.
double standard_deviations(double reduced_chi2, double freedom) {
  return (std::cbrt(reduced_chi2) - 1 + 2 / (9 * freedom)) / std::sqrt(2 / (9 * freedom));
}

}  // namespace

MeanError gamma_method(std::span<double> deviations, int replicas, ErrorMethod method) {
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
  MeanError result = error_of({within, between}, method);
  if (replicas < 2 || length < 2 || between == 0) return result;

  // A difference between replicas never decays, so the window may end before it is fully counted.
  const double scatter = between / (replicas - 1);
  // Taking off each replica's own mean loses the share of its variance that the window covers.
  const MeanError own = error_of({within, 0}, method);
  const double expected =
      own.variance / std::max(1 - (2 * own.window + 1) / static_cast<double>(length), 0.25);
  const double excess = standard_deviations(scatter / (window_allowance * expected), replicas - 1);
  result.replicas_disagree = excess > scatter_that_warns;
  if (excess > (method.plain ? scatter_that_warns : scatter_that_widens) &&
      scatter > result.variance) {
    result.tau *= scatter / result.variance;
    result.variance = scatter;
  }
  return result;
}

}  // namespace phisweep
