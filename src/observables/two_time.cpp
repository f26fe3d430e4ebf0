// The overlap of the field with what it was at earlier steps, which shows ageing after a quench.
#include <fmt/format.h>

#include <numeric>

#include "observables/extra_sums.hpp"

namespace phisweep {
namespace {

class TwoTime final : public FixedColumns {
 public:
  TwoTime(const Shape& shape, const std::vector<uint64_t>& waiting_steps)
      : FixedColumns(back_end_can_sum(shape, std::ssize(waiting_steps),
                                      std::ssize(waiting_steps) * shape.lattice().values())
                         ? Reads::sums
                         : Reads::whole_field,
                     {{"two_time", std::ssize(waiting_steps), /*can_be_slow=*/false}}),
        waiting_steps_(waiting_steps) {}

  [[nodiscard]] bool needs_whole_field() const override { return true; }

  void request(SumsLayout& layout) const override {
    const auto count = static_cast<int>(waiting_steps_.size());
    if (!reads_field()) request_sums<Overlaps>(layout, count, {}, count * layout.lattice.values());
  }

  void set_references(const SumsLayout& layout, const References& chain) const override {
    for (uint64_t number = chain.first_kept; !reads_field() && number < chain.end_kept; ++number) {
      chain.write(layout.extras[kind_of<Overlaps>].first_reference +
                      static_cast<int64_t>(number) * layout.lattice.values(),
                  chain.kept_field(number));
    }
  }

  [[nodiscard]] std::string archive_name() const override { return "two_time_fields.npy"; }
  [[nodiscard]] uint64_t fields_kept(const MeasurementSchedule& schedule,
                                     uint64_t rows) const override {
    return rows == 0 ? 0 : reached_by(schedule.step_of(rows - 1));
  }

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const uint64_t reached = reached_by(sample.step);
    for (uint64_t number = 0; number < reached; ++number)
      row.push_back(overlap_with(number, point, sample) /
                    static_cast<double>(point.lattice().volume));
    row.insert(row.end(), waiting_steps_.size() - reached, 0);
  }

  [[nodiscard]] std::vector<std::string> remarks(const Point& /*point*/,
                                                 const Summary& /*summary*/) const override {
    return {
        "two_time depends on the step, so read it from the series; it is 0 before each \"from\""};
  }

 private:
  [[nodiscard]] double overlap_with(uint64_t number, const Point& point,
                                    const Sample& sample) const {
    if (reads_field()) {
      const std::vector<double> then = sample.kept_field(*this, number);
      return std::inner_product(then.begin(), then.end(), sample.field.begin(), 0.0);
    }
    // The back end gets a field as a reference only after the row that keeps it.
    return sample.step == waiting_steps_[number] ? sample.sums[SumsLayout::phi2]
                                                 : requested_sums<Overlaps>(point, sample)[number];
  }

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
  return std::make_shared<TwoTime>(point.shape, steps);
}

}  // namespace phisweep
