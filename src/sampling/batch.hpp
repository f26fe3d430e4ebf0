// Chains that advance together: of one shape and timetable, and at the same position.
#pragma once

#include <future>

#include "sampling/batch_plan.hpp"

namespace phisweep {

// Updates of one component of one site that a chain makes in a step.
double updates_per_step(const PointStore& store);

class Batch {
 public:
  // Starts the chains, or restores them from their checkpoints.
  Batch(std::vector<Member> members, const Backend& backend);

  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  [[nodiscard]] bool done() const { return position_.rows == timetable().rows(); }

  // Makes at most `steps` steps, and returns the number made. Their rows are stored while the next
  // call runs.
  uint64_t advance(uint64_t steps);
  // Waits until the stores have all rows, and their states match the fields.
  void settle();

  // All fields of a member's point: its own from the back end, others from the checkpoint.
  [[nodiscard]] FieldSource fields_of(size_t member) const;

 private:
  struct Leg {
    int rows;
    uint64_t interval;
    bool recorded;  // false for steps that end before the next row is due
  };

  [[nodiscard]] const Point& first_point() const { return members_[0].store->point(); }
  [[nodiscard]] const Timetable& timetable() const { return first_point().timetable; }
  void start(const Member& member, int first_chain);
  [[nodiscard]] Leg next_leg(uint64_t steps) const;
  void exchange_replicas();
  // With the next rung up, or for the top rung with the one below. `row` holds all chains' sums.
  [[nodiscard]] double swap_gain_of(size_t member, int offset, const double* row) const;
  void store(const Leg& leg, Position from, const Samples& samples) const;

  std::vector<Member> members_;
  std::vector<int> first_chain_;  // of each member, and one past the last
  std::vector<Chain> chains_;
  Position position_;
  std::vector<double> last_row_;  // of sums, kept only where there is a ladder
  std::unique_ptr<Ensemble> ensemble_;
  std::future<void> storing_;
};

}  // namespace phisweep
