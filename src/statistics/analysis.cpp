#include "statistics/analysis.hpp"

#include <stdexcept>

#include "statistics/gamma_method.hpp"

namespace phisweep {
namespace {

constexpr uint64_t values_read_at_once = 1 << 16;
constexpr uint64_t values_analysed_at_once = 1 << 23;

}  // namespace

Analysis::Analysis(std::vector<Column> columns, Series series, uint64_t values_held)
    : columns_(std::move(columns)),
      series_(std::move(series)),
      width_(row_width(columns_)),
      bin_(ceil_div(series_.rows, std::max<uint64_t>(values_held / series_.replicas, 16))),
      bins_(series_.rows / bin_),
      moments_(2 * width_) {
  // Sums are taken about the first row, so that a small variance does not cancel away.
  std::vector<double> origin;
  for_each_row([&](uint64_t, int, const double* row) {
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

template <class Visit>
void Analysis::for_each_row(const Visit& visit) const {
  const uint64_t per_time = width_ * series_.replicas;
  const uint64_t at_once = ceil_div(values_read_at_once, per_time);
  std::vector<double> block;
  for (uint64_t first = 0; first < series_.rows; first += at_once) {
    const uint64_t end = std::min(first + at_once, series_.rows);
    block.resize((end - first) * per_time);
    series_.read(first, block);
    const double* row = block.data();
    for (uint64_t time = first; time < end; ++time) {
      for (int replica = 0; replica < series_.replicas; ++replica, row += width_) {
        visit(time, replica, row);
      }
    }
  }
}

int64_t Analysis::place_of(std::string_view column) const {
  int64_t place = 0;
  for (const Column& candidate : columns_) {
    if (candidate.name == column) return place;
    place += candidate.width();
  }
  throw std::logic_error("the series has no column " + std::string(column));
}

Linearised Analysis::mean(std::string_view column, int64_t index) const {
  const int64_t place = place_of(column) + index;
  return Linearised::mean_at(place, moments_[place]);
}

Linearised Analysis::variance(std::string_view column) const {
  const int64_t place = width_ + place_of(column);
  return Linearised::mean_at(place, moments_[place]);
}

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
                                std::vector<Analysed>& out) const {
  const uint64_t held = bins_ * series_.replicas;
  std::vector<double> binned(functions.size() * held);  // [function][replica][bin]
  std::vector<double> squares(functions.size());
  for_each_row([&](uint64_t time, int replica, const double* row) {
    const uint64_t bin = time / bin_;
    if (bin >= bins_) return;
    for (size_t number = 0; number < functions.size(); ++number) {
      if (!std::isfinite(functions[number].value)) continue;
      const double value = deviation(functions[number], row);
      binned[number * held + replica * bins_ + bin] += value;
      squares[number] += value * value;
    }
  });

  for (size_t number = 0; number < functions.size(); ++number) {
    Analysed& result = out.emplace_back();
    if (!std::isfinite(functions[number].value) || !std::isfinite(squares[number])) continue;
    result.estimate.mean = functions[number].value;
    if (held < 2) continue;
    const std::span<double> sums(&binned[number * held], held);
    const auto [variance, tau, disagree] = gamma_method(sums, series_.replicas);
    result.replicas_disagree = disagree;
    result.estimate.error = std::sqrt(variance) / static_cast<double>(bin_);
    // Bins hide the short times, but the variance of the mean is 2 tau var/n all the same.
    const auto bins = static_cast<double>(held);
    const bool hidden = bin_ > 1 && squares[number] > 0;
    result.estimate.tau = hidden ? variance * bins * bins / (2 * squares[number]) : tau;
  }
}

std::vector<Analysed> Analysis::analyse(const std::vector<Linearised>& functions) const {
  const size_t at_once = ceil_div(values_analysed_at_once, bins_ * series_.replicas);
  std::vector<Analysed> results;
  for (size_t first = 0; first < functions.size(); first += at_once) {
    analyse_together(
        std::span(functions).subspan(first, std::min(at_once, functions.size() - first)), results);
  }
  return results;
}

}  // namespace phisweep
