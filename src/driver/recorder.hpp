// Turns what a back end measured into a point's stored rows and kept fields.
#pragma once

#include <utility>

#include "driver/batch_plan.hpp"
#include "driver/chain_set.hpp"
#include "driver/samples.hpp"
#include "observables/series_row.hpp"

namespace phisweep {

// The steps that a back end makes in one call: `rows` times `interval` steps.
struct Segment {
  Position from;
  int rows;
  uint64_t interval;
  bool recorded;              // false for steps that end before the next row is due
  bool needs_fields = false;  // whether the host reads or keeps the fields of its last row
};

// Records one segment for a range of replicas. Different threads may take different replicas.
class Recorder {
 public:
  // `buffer` will hold the rows. It is worth keeping for the next segment.
  Recorder(const ReplicaRange& range, const Segment& segment, FieldSource fields,
           const Tables* tables, std::vector<double>& buffer)
      : store_(*range.store),
        first_chain_(range.first_chain),
        segment_(segment),
        fields_(std::move(fields)),
        tables_(tables) {
    const uint64_t first = schedule_.stored_rows(segment.from.rows);
    const uint64_t end =
        schedule_.stored_rows(segment.from.rows + (segment.recorded ? segment.rows : 0));
    rows_ = {first, end - first, static_cast<uint64_t>(range.first_replica),
             static_cast<uint64_t>(range.replicas)};
    const size_t size = rows_.rows * rows_.replicas * width_;
    if (buffer.size() < size) buffer.resize(size);
    values_ = std::span(buffer).first(size);
    if (!point_.ramp || !segment.recorded) return;
    // A segment has one row while a ramp moves, and observables see the action of that row.
    ramp_share_ = Ramp::share_at(segment.from.steps + segment.interval, schedule_);
    ramped_ = point_;
    ramped_->action = action_at(segment.from.steps + segment.interval, point_, schedule_);
  }

  // Moves the batch's chains from `first` to before `end`, which are all of this range, through the
  // segment. `swap_probabilities` has an entry for each chain of the batch.
  void take(int first, int end, const Samples& samples,
            std::span<const double> swap_probabilities) const {
    const auto first_replica = static_cast<int>(rows_.first_replica) + first - first_chain_;
    const std::span stored = std::span(store_.state.chains).subspan(first_replica, end - first);
    // A copy, so that threads do not write to one cache line at every row.
    std::vector<ChainState> chains(stored.begin(), stored.end());
    const int64_t sample_size = point_.shape.sums.size();
    Sample sample{segment_.from.steps, nullptr, tables_};
    sample.ramp_share = ramp_share_;
    std::vector<double> whole_state;
    std::vector<double> measured;
    for (int number = 0; number < segment_.rows; ++number) {
      const uint64_t row = segment_.from.rows + number;
      const Slot slot = segment_.recorded ? slot_of(row) : Slot{};
      sample.step += segment_.interval;
      for (int index = 0; index < end - first; ++index) {
        const int replica = first_replica + index;
        const size_t frame = number * swap_probabilities.size() + first + index;
        ChainState& chain = chains[index];
        chain.position.steps = sample.step;
        chain.accepted += samples.accepted[frame];
        if (!segment_.recorded) continue;
        sample.sums = &samples.sums[frame * sample_size];
        require_finite(sample.sums, point_, replica, sample.step);
        chain.position.rows = row + 1;
        if (segment_.needs_fields) attach_fields(replica, row, sample, whole_state);
        measured.clear();
        const Acceptances acceptances{slot.steps, std::exchange(chain.accepted, {}),
                                      swap_probabilities[first + index]};
        sample.work = chain.work;
        record_row(ramped_ ? *ramped_ : point_, store_.state.update, acceptances, sample, measured);
        add_row(replica, slot, measured);
      }
    }
    std::ranges::copy(chains, stored.begin());
  }

  void append_to_store() const {
    if (rows_.rows > 0) store_.append(rows_, values_);
  }

 private:
  // What the measurements of all replicas at one row have in common.
  struct Slot {
    uint64_t steps = 0;                // since the row before
    std::optional<uint64_t> in_bin{};  // the measurements before it in its bin, if it has one
    double* values = nullptr;          // of the range's first replica; null unless a row is stored
  };

  [[nodiscard]] Slot slot_of(uint64_t row) const {
    Slot slot{row > 0 ? schedule_.step_of(row) - schedule_.step_of(row - 1) : 0};
    if (schedule_.bin > 1 && row >= schedule_.thermalisation_rows())
      slot.in_bin = schedule_.measurements_in(row) % schedule_.bin;
    const uint64_t stored = schedule_.stored_rows(row);
    if (schedule_.stored_rows(row + 1) != stored)
      slot.values = &values_[(stored - rows_.first_row) * rows_.replicas * width_];
    return slot;
  }

  // Archives the replica's field where that is due, and lets the sample reach it.
  void attach_fields(int replica, uint64_t row, Sample& sample,
                     std::vector<double>& whole_state) const {
    for (const auto& observable : point_.observables) {
      const uint64_t number = observable->fields_kept(schedule_, row);
      if (observable->fields_kept(schedule_, row + 1) != number)
        store_.keep_field(*observable, number, replica, fields_);
    }
    sample.kept_field = [this, replica](const Observable& archiver, uint64_t number) {
      return store_.archive_of(archiver).field(number, replica);
    };
    attach_field(point_, fields_, replica, sample, whole_state);
  }

  // With bins, a measurement joins the replica's open bin, which is stored once it is full.
  void add_row(int replica, const Slot& slot, std::span<const double> values) const {
    if (std::ssize(values) != (schedule_.bin > 1 ? width_ / 2 + 1 : width_)) {
      throw std::logic_error("an observable's record() does not fill exactly its columns()");
    }
    if (slot.in_bin) {
      const std::span<double> bin(&store_.state.open_bins[replica * width_], width_);
      add_to_bin(values, *slot.in_bin, bin);
      values = bin;
    }
    if (slot.values == nullptr) return;
    double* const row = slot.values + (replica - rows_.first_replica) * width_;
    // The rows of thermalisation have no variances.
    std::fill(std::copy(values.begin(), values.end(), row), row + width_, 0.0);
  }

  PointStore& store_;
  const Point& point_ = store_.point();
  MeasurementSchedule schedule_ = store_.schedule();
  int64_t width_ = store_.row_width();
  int first_chain_;
  Segment segment_;
  FieldSource fields_;
  const Tables* tables_;
  RowRange rows_;  // that this segment completes
  std::span<double> values_;
  double ramp_share_ = 0;
  std::optional<Point> ramped_;
};

}  // namespace phisweep
