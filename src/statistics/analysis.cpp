#include "statistics/analysis.hpp"

#include <map>

#include "base/scratch_array.hpp"
#include "observables/series_row.hpp"
#include "statistics/series_parts.hpp"

namespace phisweep {
namespace {

// Each row's contribution to the fluctuation of some functions, to first order. The rows of a few
// replicas at a time are turned into columns, so that all arithmetic runs along vectors.
class Deviations {
 public:
  Deviations(std::span<const Linearised> functions, std::span<const double> moments, int replicas,
             RowWeight weight)
      : moments_(moments), width_(std::ssize(moments) / 2), replicas_(replicas), weight_(weight) {
    std::map<int64_t, size_t> column_at;
    for (const Linearised& function : functions) {
      std::vector<Term>& terms = terms_.emplace_back();
      for (const auto& [place, slope] : function.slopes) {
        const auto [found, is_new] = column_at.try_emplace(place, places_.size());
        if (is_new) places_.push_back(place);
        terms.push_back({found->second, slope});
      }
    }
  }

  // Calls take(function, first replica, values), with the values as [replica][row].
  template <class Take>
  void of(const SeriesParts::Piece& piece, const Take& take) const {
    constexpr uint64_t vector_length = 256;
    const uint64_t at_once = std::min(ceil_div(vector_length, piece.rows), replicas_);
    std::vector<double> columns(places_.size() * at_once * piece.rows);
    std::vector<double> values;
    std::vector<double> weights;
    for (uint64_t first = 0; first < replicas_; first += at_once) {
      const uint64_t replicas = std::min(at_once, replicas_ - first);
      const uint64_t length = replicas * piece.rows;
      weights.clear();
      for (uint64_t index = 0; index < replicas; ++index) {
        for (uint64_t row = 0; weight_.place > 0 && row < piece.rows; ++row)
          weights.push_back(weight_.of(piece.values + (row * replicas_ + first + index) * width_));
        for (size_t column = 0; column < places_.size(); ++column)
          gather(piece, first + index, places_[column],
                 &columns[column * length + index * piece.rows]);
      }
      for (size_t function = 0; function < terms_.size(); ++function) {
        values.assign(length, 0);
        for (const auto [column, slope] : terms_[function]) {
          const double* from = &columns[column * length];
          for (uint64_t at = 0; at < length; ++at) values[at] += slope * from[at];
        }
        for (size_t at = 0; at < weights.size(); ++at) values[at] *= weights[at];
        take(function, first, values);
      }
    }
  }

 private:
  struct Term {
    size_t column;
    double slope;
  };

  // The deviations of one replica's rows from a mean, or of their squares from a variance.
  void gather(const SeriesParts::Piece& piece, uint64_t replica, int64_t place, double* out) const {
    const int64_t in_row = place < width_ ? place : place - width_;
    const double* from = piece.values + replica * width_ + in_row;
    const uint64_t stride = replicas_ * width_;
    const double mean = moments_[in_row];
    for (uint64_t row = 0; row < piece.rows; ++row) out[row] = from[row * stride] - mean;
    if (place < width_) return;
    const double variance = moments_[place];
    for (uint64_t row = 0; row < piece.rows; ++row) out[row] = out[row] * out[row] - variance;
  }

  std::span<const double> moments_;
  int64_t width_;
  uint64_t replicas_;
  RowWeight weight_;
  std::vector<int64_t> places_;           // of each column, among the moments
  std::vector<std::vector<Term>> terms_;  // of each function
};

double sum_of_squares(std::span<const double> values) {
  double sum = 0;
  const size_t count = values.size();
#pragma omp simd reduction(+ : sum) simdlen(8)
  for (size_t at = 0; at < count; ++at) sum += values[at] * values[at];
  return sum;
}

}  // namespace

Analysis::Analysis(std::vector<Column> columns, Series series, uint64_t measurements_in_row,
                   uint64_t values_held)
    : Analysis(std::move(columns), std::move(series), measurements_in_row, values_held, {}) {}

Analysis Analysis::weighted(std::vector<Column> columns, Series series,
                            std::string_view log_weight) {
  RowWeight weight{place_of(columns, log_weight), INFINITY};
  double sum = 0;
  series.for_each_row(0, series.rows, row_width(columns), [&](uint64_t, int, const double* row) {
    // The heaviest row so far counts as 1, so nothing overflows.
    if (row[weight.place] < weight.offset) {
      sum *= std::exp(row[weight.place] - weight.offset);
      weight.offset = row[weight.place];
    }
    sum += weight.of(row);
  });
  weight.offset -= std::log(sum / static_cast<double>(series.rows * series.replicas));
  return {std::move(columns), std::move(series), 1, default_values_held, weight};
}

Analysis::Analysis(std::vector<Column> columns, Series series, uint64_t measurements_in_row,
                   uint64_t values_held, RowWeight weight)
    : columns_(std::move(columns)),
      series_(std::move(series)),
      width_(row_width(columns_)),
      measurements_in_row_(measurements_in_row),
      block_rows_(ceil_div(series_.rows, std::max<uint64_t>(values_held / series_.replicas, 16))),
      blocks_(series_.rows / block_rows_),
      weight_(weight),
      moments_(2 * width_) {
  // Sums are taken about the first row, so that a small variance does not cancel away.
  std::vector<double> origin(width_ * series_.replicas);
  series_.read(0, origin);
  const SeriesParts parts(series_, width_, 0, series_.rows, 1);
  std::vector<std::vector<double>> of_parts(parts.count(), moments_);
  parts.for_each_piece([&](const SeriesParts::Piece& piece) {
    // A copy, since the parts' sums may share cache lines.
    std::vector<double> sums = of_parts[piece.part];
    const double* end = piece.values + piece.rows * series_.replicas * width_;
    for (const double* row = piece.values; row < end; row += width_) {
      const double counts_for = weight_.of(row);
#pragma omp simd
      for (int64_t place = 1; place < width_; ++place) {
        const double shifted = row[place] - origin[place];
        sums[place] += counts_for * shifted;
        sums[width_ + place] += counts_for * shifted * shifted;
      }
    }
    std::ranges::copy(sums, of_parts[piece.part].begin());
  });
  for (const std::vector<double>& sums : of_parts)
    std::ranges::transform(moments_, sums, moments_.begin(), std::plus());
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

// Sums each function's deviations into `block_sums`, as [function][replica][block], and returns the
// sum of their squares.
std::vector<double> Analysis::sum_blocks(std::span<const Linearised> functions,
                                         double* block_sums) const {
  const Deviations deviations(functions, moments_, series_.replicas, weight_);
  const SeriesParts parts(series_, width_, 0, blocks_, block_rows_);
  std::vector<double> squares(functions.size());
  std::vector<std::vector<double>> of_parts(parts.count(), squares);
  parts.for_each_piece([&](const SeriesParts::Piece& piece) {
    deviations.of(piece, [&](size_t function, uint64_t replica, std::span<const double> values) {
      of_parts[piece.part][function] += sum_of_squares(values);
      double* sums = block_sums + (function * series_.replicas + replica) * blocks_;
      for (size_t at = 0; at < values.size(); at += piece.rows, sums += blocks_)
        add_to_blocks(&values[at], 1, piece.time, piece.rows, block_rows_, sums);
    });
  });
  for (const std::vector<double>& sums : of_parts)
    std::ranges::transform(squares, sums, squares.begin(), std::plus());
  return squares;
}

Estimate Analysis::estimate(const Linearised& function, std::span<double> block_sums,
                            double squares, ErrorMethod method) const {
  if (!std::isfinite(squares)) return {};
  if (block_sums.size() < 2) return {function.value};
  method.slowest_tau /= static_cast<double>(block_rows_ * measurements_in_row_);
  const auto [variance, tau, disagree, window] = gamma_method(block_sums, series_.replicas, method);
  Estimate result{function.value, std::sqrt(variance) / static_cast<double>(block_rows_), tau,
                  disagree};
  // Blocks hide the short times, but the variance of the mean is still 2 tau var/n.
  const auto count = static_cast<double>(block_sums.size());
  if (block_rows_ > 1 && squares > 0) result.tau = variance * count * count / (2 * squares);
  // The error gains from anticorrelation, but as a measure of time tau should not.
  if (!method.plain) result.tau = std::max(result.tau, 0.5);
  if (measurements_in_row_ > 1) result.tau = tau_before_binning(function, result.error);
  return result;
}

std::vector<Estimate> Analysis::analyse(const std::vector<Linearised>& functions,
                                        ErrorMethod method) const {
  std::vector<Linearised> finite;
  std::vector<size_t> numbers;
  for (size_t number = 0; number < functions.size(); ++number) {
    if (!std::isfinite(functions[number].value)) continue;
    finite.push_back(functions[number]);
    numbers.push_back(number);
  }

  // Each group of functions takes one pass over the series.
  constexpr uint64_t values_for_each_thread = 1 << 23;
  const uint64_t held = blocks_ * series_.replicas;
  const size_t at_once =
      std::min(ceil_div(values_for_each_thread * threads_at_hand(), held), finite.size());
  const ScratchArray block_sums(at_once * held);
  std::vector<Estimate> results(functions.size());
  for (size_t first = 0; first < finite.size(); first += at_once) {
    const auto group = std::span(finite).subspan(first, std::min(at_once, finite.size() - first));
    const std::vector<double> squares = sum_blocks(group, block_sums.data());
    share_out(group.size(), [&](size_t index) {
      results[numbers[first + index]] =
          estimate(group[index], {block_sums.data() + index * held, held}, squares[index], method);
    });
  }
  return results;
}

}  // namespace phisweep
