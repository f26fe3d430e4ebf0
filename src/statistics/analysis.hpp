#pragma once

#include "phisweep/observable.hpp"
#include "phisweep/summary.hpp"
#include "statistics/gamma_method.hpp"

namespace phisweep {

// What a row counts for. The mean over a series is 1.
struct RowWeight {
  int64_t place = 0;  // of its logarithm's negative; 0 if all count alike
  double offset = 0;

  [[nodiscard]] double of(const double* row) const {
    return place == 0 ? 1 : std::exp(offset - row[place]);
  }
};

// Averages a series, and finds the errors of functions of those averages, in bounded memory. It
// shares its work out among the threads at hand, and no result depends on their number.
class Analysis final : public Averages {
 public:
  // A longer series, counting all replicas, is cut into blocks of rows, and the autocorrelation is
  // found from their sums.
  static constexpr uint64_t default_values_held = 1 << 21;

  Analysis(std::vector<Column> columns, Series series, uint64_t measurements_in_row = 1,
           uint64_t values_held = default_values_held);

  // The number that each replica has made.
  [[nodiscard]] uint64_t measurements() const { return series_.rows * measurements_in_row_; }

  // The same for multicanonical rows, each of which counts as exp(-its value in that column).
  static Analysis weighted(std::vector<Column> columns, Series series, std::string_view log_weight);

  [[nodiscard]] Linearised mean(std::string_view column, int64_t index = 0) const override;
  [[nodiscard]] Linearised variance(std::string_view column) const override;

  // The method's `slowest_tau` is in measurements, like the estimates' own.
  [[nodiscard]] std::vector<Estimate> analyse(const std::vector<Linearised>& functions,
                                              ErrorMethod method = {}) const;

 private:
  Analysis(std::vector<Column> columns, Series series, uint64_t measurements_in_row,
           uint64_t values_held, RowWeight weight);

  [[nodiscard]] double tau_before_binning(const Linearised& function, double error) const;
  std::vector<double> sum_blocks(std::span<const Linearised> functions, double* block_sums) const;
  [[nodiscard]] Estimate estimate(const Linearised& function, std::span<double> block_sums,
                                  double squares, ErrorMethod method) const;

  std::vector<Column> columns_;
  Series series_;
  int64_t width_;
  uint64_t measurements_in_row_;
  uint64_t block_rows_, blocks_;
  RowWeight weight_;
  std::vector<double> moments_;  // the mean at each place, then the variance at each
};

}  // namespace phisweep
