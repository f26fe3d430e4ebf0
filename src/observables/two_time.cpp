// The overlap of the field with what it was at earlier steps, which shows ageing after a quench.
#include <fmt/core.h>

#include <numeric>

#include "observables/catalogue.hpp"

namespace phisweep {
namespace {

class TwoTime final : public FixedColumns {
 public:
  explicit TwoTime(const std::vector<uint64_t>& waiting_steps)
      : FixedColumns(Reads::whole_field,
                     {{"two_time", std::ssize(waiting_steps), /*can_be_slow=*/false}}),
        waiting_steps_(waiting_steps) {}

  [[nodiscard]] std::string archive_name() const override { return "two_time_fields.npy"; }
  [[nodiscard]] uint64_t fields_kept(const MeasurementSchedule& schedule,
                                     uint64_t rows) const override {
    return rows == 0 ? 0 : reached_by(schedule.step_of(rows - 1));
  }

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const uint64_t reached = reached_by(sample.step);
    for (uint64_t number = 0; number < reached; ++number) {
      const std::vector<double> then = sample.kept_field(*this, number);
      row.push_back(std::inner_product(then.begin(), then.end(), sample.field.begin(), 0.0) /
                    static_cast<double>(point.lattice().volume));
    }
    row.insert(row.end(), waiting_steps_.size() - reached, 0);
  }

  [[nodiscard]] std::vector<std::string> remarks(const Point& /*point*/,
                                                 const Summary& /*summary*/) const override {
    return {
        "two_time depends on the step, so read it from the series; it is 0 before each \"from\""};
  }

 private:
  // How many of the waiting steps have come by this one.
  [[nodiscard]] uint64_t reached_by(uint64_t step) const {
    return std::upper_bound(waiting_steps_.begin(), waiting_steps_.end(), step) -
           waiting_steps_.begin();
  }

  std::vector<uint64_t> waiting_steps_;
};

void require_row_at(uint64_t step, const Value& value, const MeasurementSchedule& schedule) {
  if (step > schedule.steps())
    value.fail(fmt::format("is past the last step, {}", schedule.steps()));
  uint64_t low = 0;
  for (uint64_t high = schedule.rows() - 1; low < high;) {
    const uint64_t middle = (low + high) / 2;
    schedule.step_of(middle) < step ? low = middle + 1 : high = middle;
  }
  if (schedule.step_of(low) == step) return;
  value.fail(fmt::format("no row is recorded at step {}; the nearest are at {} and {}", step,
                         schedule.step_of(low - 1), schedule.step_of(low)));
}

}  // namespace

ObservablePointer make_two_time(const Section& options, const Point& point) {
  std::vector<uint64_t> steps;
  for (const Value& value : options["from"].list()) {
    const uint64_t step = value.count();
    if (!steps.empty() && step <= steps.back()) value.fail("must be above the step before it");
    require_row_at(steps.emplace_back(step), value, point.schedule());
  }
  return std::make_shared<TwoTime>(steps);
}

}  // namespace phisweep
