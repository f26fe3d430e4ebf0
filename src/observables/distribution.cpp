#include "observables/distribution.hpp"

#include <numeric>

#include "observables/catalogue.hpp"
#include "observables/series_row.hpp"

namespace phisweep {
namespace {

// Calls visit(block, variable, W) for each row. The blocks are taken to be independent.
class WeightedRows {
 public:
  WeightedRows(const Point& point, const Series& series, Variable variable)
      : series_(series),
        columns_(series_columns(point)),
        variable_(place_of(columns_, column_of(variable))),
        log_weight_(point.multicanonical ? place_of(columns_, log_weight_column) : 0),
        groups_(std::min(series.replicas, 64)),
        periods_(std::min<uint64_t>(ceil_div(32, groups_), series.rows)) {}

  [[nodiscard]] size_t blocks() const { return groups_ * periods_; }

  template <class Visit>
  void for_each(const Visit& visit) const {
    series_.for_each_row(0, series_.rows, row_width(columns_),
                         [&](uint64_t time, int replica, const double* row) {
                           visit(replica % groups_ * periods_ + time * periods_ / series_.rows,
                                 row[variable_], log_weight_ > 0 ? row[log_weight_] : 0);
                         });
  }

 private:
  const Series& series_;
  std::vector<Column> columns_;
  int64_t variable_, log_weight_;
  int groups_;        // of replicas
  uint64_t periods_;  // of time
};

// The error of ln(the sum of `part` over the sum of `whole`), from the scatter of the blocks.
double error_of_log_share(std::span<const double> part, std::span<const double> whole) {
  const double in_part = std::accumulate(part.begin(), part.end(), 0.0);
  const double in_whole = std::accumulate(whole.begin(), whole.end(), 0.0);
  double squares = 0;
  for (size_t block = 0; block < part.size(); ++block)
    squares += std::pow(part[block] / in_part - whole[block] / in_whole, 2);
  const auto count = static_cast<double>(part.size());
  return std::sqrt(squares * count / (count - 1));
}

class Histogram final : public FixedColumns {
 public:
  Histogram(Variable variable, int bins)
      : FixedColumns(Reads::sums, {}), variable_(variable), bins_(bins) {}

  void record(const Point& /*point*/, const Sample& /*sample*/,
              std::vector<double>& /*row*/) const override {}
  [[nodiscard]] std::vector<Result> digest(const Point& point,
                                           const FinishedChains& chains) const override {
    save_distribution(point, chains, variable_, bins_);
    return {};
  }

 private:
  Variable variable_;
  int bins_;
};

}  // namespace

const char* column_of(Variable variable) {
  return std::array{"m", "abs_m", "energy", "phi2", "modulation2"}[static_cast<int>(variable)];
}

void save_distribution(const Point& point, const FinishedChains& chains, Variable variable,
                       int bins) {
  const WeightedRows rows(point, chains.series, variable);
  double low = INFINITY;
  double high = -INFINITY;
  double least_log_weight = INFINITY;
  rows.for_each([&](size_t, double x, double log_weight) {
    low = std::min(low, x);
    high = std::max(high, x);
    least_log_weight = std::min(least_log_weight, log_weight);
  });
  const auto count = static_cast<double>(chains.series.rows * chains.series.replicas);
  if (bins == 0) bins = static_cast<int>(std::clamp(std::sqrt(count) / 2, 8.0, 2000.0));
  const double width = (high - low) / bins;

  // The density may change by a large factor within a bin, while the rows' own is flat. So where W
  // is a function of x, the rows are counted, and W is taken off afterwards.
  const bool is_other = point.multicanonical && point.multicanonical->variable != variable;
  std::vector<double> in_bins(bins * rows.blocks());
  std::vector<double> in_all(rows.blocks());
  std::vector<double> summed_log_weights(bins);
  rows.for_each([&](size_t block, double x, double log_weight) {
    const int bin = width > 0 ? std::min(static_cast<int>((x - low) / width), bins - 1) : 0;
    const double canonical = std::exp(least_log_weight - log_weight);
    in_all[block] += canonical;
    in_bins[bin * rows.blocks() + block] += is_other ? canonical : 1;
    summed_log_weights[bin] += is_other ? 0 : log_weight - least_log_weight;
  });
  const double norm = width * std::accumulate(in_all.begin(), in_all.end(), 0.0);
  std::vector<double> records;
  for (int bin = 0; bin < bins && width > 0; ++bin) {
    const auto blocks = std::span(in_bins).subspan(bin * rows.blocks(), rows.blocks());
    const double sum = std::accumulate(blocks.begin(), blocks.end(), 0.0);
    if (sum == 0) continue;
    records.insert(records.end(), {low + (bin + 0.5) * width,
                                   std::log(sum) - std::log(norm) - summed_log_weights[bin] / sum,
                                   error_of_log_share(blocks, in_all)});
  }
  chains.save_records(
      is_other ? std::string("distribution_") + column_of(variable) : "distribution",
      {"x", "log_density", "error"}, records);
}

ObservablePointer make_histogram(const Section& options, const Point& point) {
  if (!point.is_stationary())
    options.fail("a histogram is of an equilibrium, and needs rows that are evenly spaced");
  if (point.schedule().bin > 1)
    options.fail("a histogram needs single measurements; set schedule.bin to 1");
  const auto variable = static_cast<Variable>(options["variable"].choice());
  const Value bins = options["bins"];
  return std::make_shared<Histogram>(variable, bins.is_automatic() ? 0 : bins.small_count());
}

}  // namespace phisweep
