// All replicas of one point, for a program that steps them itself and stores nothing. They follow
// the chains of a run. simulation_runs.hpp has the rest of what a run does.
#pragma once

#include "chain/gather_fields.hpp"
#include "driver/chain_set.hpp"
#include "driver/pacer.hpp"
#include "phisweep/run_file.hpp"

namespace phisweep {

// Is called often during long work. It may throw, which leaves the chains after a whole step.
using Poll = std::function<void()>;
// Takes rows as [row][replica][place].
using RowSink = std::function<void(std::span<const double> rows)>;

// Whether turning the field over is a symmetry, and all that there is to its direction.
inline bool has_free_sign(const Point& point) {
  return point.lattice().components == 1 && !point.has_external_field() && !point.conserves_m();
}

class Simulation {
 public:
  // The back end must outlive it.
  Simulation(const Run& run, const Backend& backend, const Poll& poll);
  // From what save() has given.
  Simulation(std::string_view header, std::span<const std::byte> states, const Backend& backend);

  // It has no bins, and no observables that keep fields.
  [[nodiscard]] const Point& point() const { return *point_; }
  [[nodiscard]] const Update& update() const { return state_->update; }
  [[nodiscard]] uint64_t steps() const { return history_.steps; }
  // With the couplings that a ramp has reached.
  [[nodiscard]] const Action& action() const { return set_->chains()[0].action; }
  [[nodiscard]] const Tables* tables() const { return set_->chains()[0].tables.get(); }

  void step(uint64_t steps, const Poll& poll);
  // So many more take some 10 ms at most.
  [[nodiscard]] uint64_t brief_steps() const {
    return std::min(step_pacer_.steps() / 20, max_steps - steps());
  }
  // Takes rows that are `interval` steps apart, which may be 0, at most `at_once` at a time. `view`
  // is the point, perhaps with fewer observables.
  void take_rows(Point view, uint64_t rows, uint64_t interval, const RowSink& sink,
                 const Poll& poll, uint64_t at_once = UINT64_MAX);
  // The overrides are those of parse_run(). Without `retune` the update is kept, where it can be.
  void change(const std::vector<std::string>& overrides, bool retune, const Poll& poll);
  // As a run would, unless that has been done since the fields or the couplings were last set.
  void thermalise(const Poll& poll);
  // How that ended.
  [[nodiscard]] const StoppingDecisions& decisions() const { return state_->decisions; }

  // These are in the back end's memory.
  [[nodiscard]] std::shared_ptr<void> copy_of_fields();
  // The same after a step, with a random sign for each replica if the point has_free_sign().
  [[nodiscard]] std::shared_ptr<void> sample_of_fields();
  void set_fields(const StridedFields& fields);

  // What the user should be told, once.
  std::vector<std::string> warnings;

  struct Saved {
    std::string header;
    std::vector<std::byte> states;
  };
  [[nodiscard]] Saved save() const;

 private:
  // What the chains have been through, besides their PointState.
  struct History {
    uint64_t steps = 0;
    uint64_t disturbed_at = 0;  // the last step at which fields or couplings were set
    bool thermalised = false;
    uint64_t steps_in_row = 0;  // that the chains' counts of acceptances cover
    bool measured = false;      // whether a row has had those counts, so that a step resets them
    double time_offset = 0;     // which keeps the time from jumping when dt changes
  };

  [[nodiscard]] int64_t all_field_bytes() const {
    return point_->replicas * point_->shape.field_bytes();
  }
  [[nodiscard]] std::unique_ptr<Point> only_point_of(const Run& run);
  [[nodiscard]] std::unique_ptr<ChainSet> new_set(const Point& point, PointState& state) const;
  template <class Self, class Visit>
  static void for_each_number(Self& self, const Visit& visit);
  void disturb();
  void count(uint64_t steps, const Accepted* accepted);
  void record(const Point& view, const double* sums, std::span<double> row) const;

  const Backend& backend_;
  Run run_;  // as it was read, before any pilot
  std::unique_ptr<Point> point_;
  std::unique_ptr<PointState> state_ = std::make_unique<PointState>();
  History history_;
  std::unique_ptr<ChainSet> set_;
  Pacer step_pacer_, row_pacer_;
};

}  // namespace phisweep
