// The fields of every so many measurements.
#include <fmt/core.h>

#include "observables/catalogue.hpp"
#include "statistics/warnings.hpp"

namespace phisweep {
namespace {

class Snapshots final : public Observable {
 public:
  explicit Snapshots(uint64_t every) : every_(every) {}

  [[nodiscard]] std::string archive_name() const override { return "snapshots.npy"; }
  [[nodiscard]] uint64_t fields_kept(const Timetable& table, uint64_t rows) const override {
    return ceil_div(table.measurements_in(rows), every_);
  }

  [[nodiscard]] std::vector<Column> columns(const Point& /*point*/) const override { return {}; }
  void record(const Point& /*point*/, const Sample& /*sample*/,
              std::vector<double>& /*row*/) const override {}

  [[nodiscard]] std::vector<std::string> caveats(const Point& point,
                                                 const Summary& summary) const override {
    const double tau = longest_tau(summary);
    // An estimate of tau is never below 0.5, so noise alone would put every = 1 under 2 tau.
    if (!point.timetable.uneven.empty() || !(static_cast<double>(every_) + 0.2 < 2 * tau))
      return {};
    return {fmt::format(
        "snapshots are under 2 tau apart, and so are correlated; raise their \"every\" to {}",
        std::ceil(2 * tau))};
  }

 private:
  uint64_t every_;
};

}  // namespace

ObservablePointer make_snapshots(const Value& options, const Point& point) {
  const Section section(options, {"type", "every"});
  if (point.timetable.bin > 1) {
    options.fail(
        "snapshots belong to single rows, which schedule.bin averages; remove one of them");
  }
  return std::make_shared<Snapshots>(section.get("every", 1).count(1, max_steps));
}

}  // namespace phisweep
