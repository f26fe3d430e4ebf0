// The column `log_weight` of a multicanonical point, and its distribution.
#include "chain/weight.hpp"
#include "observables/catalogue.hpp"
#include "observables/distribution.hpp"

namespace phisweep {
namespace {

class LogWeight final : public FixedColumns {
 public:
  LogWeight() : FixedColumns(Reads::sums, {{log_weight_column, 0, false, false}}) {}

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    row.push_back(log_weight_of(point, sample.sums));
  }
  [[nodiscard]] std::vector<Result> digest(const Point& point,
                                           const FinishedChains& chains) const override {
    save_distribution(point, chains, point.multicanonical->variable, 0);
    return {};
  }
};

}  // namespace

double log_weight_of(const Point& point, const double* sums) {
  const auto& own = point.multicanonical;
  return own ? own->weight->at(own->measure(point, sums)).value : 0;
}

void add_weight_observable(Point& point) {
  for (const ObservablePointer& observable : point.observables) {
    int64_t place = 0;
    for (const Column& column : observable->columns(point)) {
      if (column.name == column_of(point.multicanonical->variable)) {
        point.multicanonical->measure = [observable, place](const Point& own, const double* sums) {
          thread_local std::vector<double> row;
          row.clear();
          observable->record(own, {.sums = sums}, row);
          return row[place];
        };
      }
      place += column.width();
    }
  }
  // It comes before a histogram, which may save the same distribution in bins of its own.
  point.observables.insert(point.observables.begin() + 1, std::make_shared<LogWeight>());
}

}  // namespace phisweep
