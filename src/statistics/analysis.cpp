#include "statistics/analysis.hpp"

#include "observables/series_row.hpp"
#include "statistics/gamma_method.hpp"

namespace phisweep {

Analysis::Analysis(std::vector<Column> columns, Series series, uint64_t measurements_in_row,
                   uint64_t values_held)
    : columns_(std::move(columns)),
      series_(std::move(series)),
      width_(row_width(columns_)),
      measurements_in_row_(measurements_in_row),
      block_rows_(ceil_div(series_.rows, std::max<uint64_t>(values_held / series_.replicas, 16))),
      blocks_(series_.rows / block_rows_),
      moments_(2 * width_) {
  // Sums are taken about the first row, so that a small variance does not cancel away.
  std::vector<double> origin;
  series_.for_each_row(0, series_.rows, width_, [&](uint64_t, int, const double* row) {
    if (origin.empty()) origin.assign(row, row + width_);
    for (int64_t place = 1; place < width_; ++place) {
      const double shifted = row[place] - origin[place];
      moments_[place] += shifted;
      moments_[width_ + place] += shifted * shifted;
    }
  });
  for (double& sum : moments_) sum /= static_cast<double>(series_.rows * series_.replicas);
  for (int64_t place = 1; place < width_; ++place) {
    moments_[width_ + place] -= moments_[place] * moments_[place];
    moments_[place] += origin[place];
  }
}

Linearised Analysis::mean(std::string_view column, int64_t index) const {
  const int64_t place = place_of(columns_, column) + index;
  return Linearised::mean_at(place, moments_[place]);
}

Linearised Analysis::variance(std::string_view column) const {
  const int64_t place = width_ + place_of(columns_, column);
  const Linearised between_rows = Linearised::mean_at(place, moments_[place]);
  return measurements_in_row_ == 1 ? between_rows : between_rows + mean(variance_column(column));
}

// For a series stored in bins: tau from the error and the variance of single measurements. Bins
// keep no covariances, so this works only for a function of one column's mean.
double Analysis::tau_before_binning(const Linearised& function, double error) const {
  if (function.slopes.size() != 1 || function.slopes[0].first > width_ / 2) return Estimate::none;
  const auto [place, slope] = function.slopes[0];
  const double variance = slope * slope * (moments_[width_ + place] + moments_[width_ / 2 + place]);
  const auto count = static_cast<double>(measurements() * series_.replicas);
  return variance > 0 ? std::max(error * error * count / (2 * variance), 0.5) : 0.5;
}

// A row's contribution to a function's fluctuation, to first order.
double Analysis::deviation(const Linearised& function, const double* row) const {
  double sum = 0;
  for (const auto& [place, slope] : function.slopes) {
    if (place < width_) {
      sum += slope * (row[place] - moments_[place]);
    } else {
      const double from_mean = row[place - width_] - moments_[place - width_];
      sum += slope * (from_mean * from_mean - moments_[place]);
    }
  }
  return sum;
}

void Analysis::analyse_together(std::span<const Linearised> functions,
                                std::vector<Estimate>& out) const {
  const uint64_t held = blocks_ * series_.replicas;
  std::vector<double> block_sums(functions.size() * held);  // [function][replica][block]
  std::vector<double> squares(functions.size());
  series_.for_each_row(0, series_.rows, width_, [&](uint64_t time, int replica, const double* row) {
    const uint64_t block = time / block_rows_;
    if (block >= blocks_) return;
    for (size_t number = 0; number < functions.size(); ++number) {
      if (!std::isfinite(functions[number].value)) continue;
      const double value = deviation(functions[number], row);
      block_sums[number * held + replica * blocks_ + block] += value;
      squares[number] += value * value;
    }
  });

  for (size_t number = 0; number < functions.size(); ++number) {
    Estimate& result = out.emplace_back();
    if (!std::isfinite(functions[number].value) || !std::isfinite(squares[number])) continue;
    result.mean = functions[number].value;
    if (held < 2) continue;
    const std::span<double> sums(&block_sums[number * held], held);
    const auto [variance, tau, disagree, window] = gamma_method(sums, series_.replicas);
    result.replicas_disagree = disagree;
    result.error = std::sqrt(variance) / static_cast<double>(block_rows_);
    // Blocks hide the short times, but the variance of the mean is still 2 tau var/n.
    const auto count = static_cast<double>(held);
    const bool hidden = block_rows_ > 1 && squares[number] > 0;
    result.tau = hidden ? variance * count * count / (2 * squares[number]) : tau;
    if (measurements_in_row_ > 1) result.tau = tau_before_binning(functions[number], result.error);
  }
}

std::vector<Estimate> Analysis::analyse(const std::vector<Linearised>& functions) const {
  constexpr uint64_t values_analysed_at_once = 1 << 23;
  const size_t at_once = ceil_div(values_analysed_at_once, blocks_ * series_.replicas);
  std::vector<Estimate> results;
  for (size_t first = 0; first < functions.size(); first += at_once) {
    analyse_together(
        std::span(functions).subspan(first, std::min(at_once, functions.size() - first)), results);
  }
  return results;
}

}  // namespace phisweep
