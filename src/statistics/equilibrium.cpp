#include "statistics/equilibrium.hpp"

#include "observables/series_row.hpp"
#include "statistics/gamma_method.hpp"

namespace phisweep {
namespace {

// In errors. Thermalising for longer costs little, while a false warning costs trust.
constexpr double allowed_in_thermalisation = 3;
constexpr double allowed_in_measurements = 5;
constexpr double taus_of_flat_history = 20;

struct Mean {
  double value;
  MeanError error;
};

// One column of all replicas, averaged in equal bins.
struct History {
  std::string name;
  int replicas;
  uint64_t bins;
  std::vector<double> values;  // [replica][bin]

  // Of the bins from `first` to before `end`, and of every `stride`th replica from `replica` on.
  [[nodiscard]] Mean mean(uint64_t first, uint64_t end, int replica = 0, int stride = 1) const {
    std::vector<double> part;
    for (; replica < replicas; replica += stride) {
      part.insert(part.end(), &values[replica * bins + first], &values[replica * bins] + end);
    }
    const double origin = part[0];
    double shift = 0;
    for (double& value : part) shift += (value -= origin) / static_cast<double>(part.size());
    for (double& value : part) value -= shift;
    return {origin + shift, gamma_method(part, static_cast<int>(part.size() / (end - first)))};
  }

  [[nodiscard]] bool starts_differ(double errors) const {
    const Mean hot = mean(0, bins, 0, 2);
    const Mean cold = mean(0, bins, 1, 2);
    return std::abs(hot.value - cold.value) >
           errors * std::sqrt(hot.error.variance + cold.error.variance);
  }
};

std::vector<History> slow_histories(const Point& point, const Series& series, uint64_t first_row) {
  std::vector<std::string> names(slow_columns.begin(), slow_columns.end());
  if (point.action.field != 0) names.emplace_back("m");
  const uint64_t most_bins = std::clamp((1 << 20) / series.replicas, 32, 1024);
  const uint64_t bin = ceil_div(series.rows - first_row, most_bins);
  const uint64_t bins = (series.rows - first_row) / bin;
  const std::vector<Column> columns = series_columns(point);
  std::vector<History> histories;
  std::vector<int64_t> places;
  for (const std::string& name : names) {
    histories.push_back({name, series.replicas, bins, std::vector<double>(bins * series.replicas)});
    places.push_back(place_of(columns, name));
  }
  series.for_each_row(first_row, first_row + bins * bin, row_width(columns),
                      [&](uint64_t time, int replica, const double* row) {
                        for (size_t number = 0; number < places.size(); ++number) {
                          histories[number].values[replica * bins + (time - first_row) / bin] +=
                              row[places[number]];
                        }
                      });
  return histories;
}

}  // namespace

bool is_thermalised(const Point& point, const Series& thermalisation) {
  if (static_cast<double>(thermalisation.rows) < taus_of_flat_history) return false;
  const auto is_settled = [&](const History& history) {
    const uint64_t bins = history.bins;
    const MeanError whole = history.mean(0, bins).error;
    const double drift = history.mean(0, bins / 2).value - history.mean(bins / 2, bins).value;
    return static_cast<double>(bins) >= taus_of_flat_history * whole.tau &&
           std::abs(drift) <= allowed_in_thermalisation * 2 * std::sqrt(whole.variance) &&
           !whole.replicas_disagree &&
           !(point.has_hot_and_cold_starts() && history.starts_differ(allowed_in_thermalisation));
  };
  const auto histories = slow_histories(point, thermalisation, thermalisation.rows / 2);
  return std::all_of(histories.begin(), histories.end(), is_settled);
}

std::string trace_of_start(const Point& point, const Series& series) {
  if (series.rows < 20) return "";
  for (const History& history : slow_histories(point, series, 0)) {
    // Geweke's test, with the variance of the early part taken from the late one, which a drift
    // does not inflate.
    const uint64_t bins = history.bins;
    const uint64_t early_bins = std::max<uint64_t>(bins / 10, 2);
    const uint64_t late_bins = bins / 2;
    const Mean late = history.mean(bins - late_bins, bins);
    const double variance = late.error.variance *
                            (1 + static_cast<double>(late_bins) / static_cast<double>(early_bins));
    if (std::abs(history.mean(0, early_bins).value - late.value) >
        allowed_in_measurements * std::sqrt(variance)) {
      return history.name + " still drifts";
    }
    if (point.has_hot_and_cold_starts() && history.starts_differ(allowed_in_measurements)) {
      return "hot and cold starts differ in " + history.name;
    }
  }
  return "";
}

}  // namespace phisweep
