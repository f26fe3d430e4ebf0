// The columns that say when a row was taken: the time of dynamics, and the state of a ramp.
#include "observables/catalogue.hpp"

namespace phisweep {
namespace {

bool has_time(const Point& point) { return point.samples() && point.motion.dt > 0; }

class Clock final : public FixedColumns {
 public:
  using FixedColumns::FixedColumns;

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    if (has_time(point)) row.push_back(point.motion.dt * static_cast<double>(sample.step));
    if (!point.ramp) return;
    for (const Ramp::Coupling& coupling : point.ramp->couplings)
      row.push_back(std::lerp(coupling.first, coupling.last, sample.ramp_share));
    row.push_back(sample.work);
  }

  [[nodiscard]] std::vector<std::string> remarks(const Point& point,
                                                 const Summary& /*summary*/) const override {
    std::vector<std::string> remarks;
    const Start& start = point.start;
    const bool from_step_0 = point.schedule().thermalisation == 0;
    if (point.ramp)
      remarks.emplace_back(
          "these means are over the whole ramp; read the series step by step, over the replicas");
    if (point.ramp && from_step_0 && !start.before)
      remarks.emplace_back(
          "the ramp does not begin in equilibrium, so its work gives no free energy");
    if (from_step_0 && point.has_different_starts())
      remarks.emplace_back(
          start.kind == Start::Kind::mixed
              ? R"(replicas began hot, cold and modulated; for one quench, give "start")"
              : R"(even replicas began hot and odd ones cold; for one quench, give "start")");
    if (point.conserves_m() && start.mean.empty() &&
        (start.kind == Start::Kind::file || start.before))
      remarks.emplace_back(
          "each replica keeps the m that it began with; start.mean gives all the same");
    return remarks;
  }
};

}  // namespace

ObservablePointer make_clock(const Point& point) {
  std::vector<Column> columns;
  if (has_time(point)) columns.push_back({"time", 0, false, false});
  if (point.ramp) {
    for (const Ramp::Coupling& coupling : point.ramp->couplings)
      columns.push_back({coupling.key, 0, false, false});
    columns.push_back({"work", 0, false, false});
  }
  return columns.empty() ? nullptr : std::make_shared<Clock>(Reads::sums, columns);
}

}  // namespace phisweep
