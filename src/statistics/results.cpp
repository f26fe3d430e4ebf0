#include "statistics/results.hpp"

#include "observables/series_row.hpp"

namespace phisweep {
namespace {

class NoData final : public Averages {
 public:
  [[nodiscard]] Linearised mean(std::string_view /*column*/, int64_t /*index*/) const override {
    return Estimate::none;
  }
  [[nodiscard]] Linearised variance(std::string_view /*column*/) const override {
    return Estimate::none;
  }
};

}  // namespace

std::vector<Derived> results_of(const Point& point, const Averages& averages) {
  std::vector<Derived> results;
  const std::vector<Column> columns = measured_columns(point);
  for (const Column& column : std::span(columns).subspan(1)) {
    Derived& plain = results.emplace_back(Derived{column.name, {}, column.length > 0});
    for (int64_t index = 0; index < column.width(); ++index) {
      plain.values.push_back(averages.mean(column.name, index));
    }
  }
  for (const auto& observable : point.observables) {
    for (Derived& derived : observable->derive(point, averages)) {
      results.push_back(std::move(derived));
    }
  }
  return results;
}

std::vector<std::string> scalar_result_names(const Point& point) {
  // The names do not depend on the distances, of which there may be very many.
  Point nearby = point;
  nearby.shape.sums.max_distance = {};
  std::vector<std::string> names;
  for (const Derived& result : results_of(nearby, NoData())) {
    if (!result.is_array) names.push_back(result.name);
  }
  return names;
}

}  // namespace phisweep
