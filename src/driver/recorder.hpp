// Turns what a back end measured into a point's stored rows and kept fields.
#pragma once

#include <fmt/core.h>

#include <utility>

#include "driver/batch_plan.hpp"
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

inline void require_finite(const double* sums, const Point& point, int replica, uint64_t step) {
  if (std::isfinite(sums[SumsLayout::phi4])) return;
  throw std::runtime_error(
      fmt::format("the field of replica {} of {} is no longer finite at step {}; {}", replica,
                  point.id, step, point.motion.dt > 0 ? "lower evolve.dt" : "rescale the action"));
}

// Records one segment for a range of replicas. Different threads may take different replicas.
class Recorder {
 public:
  Recorder(const ReplicaRange& range, const Segment& segment, FieldSource fields,
           const Tables* tables)
      : store_(*range.store), segment_(segment), fields_(std::move(fields)), tables_(tables) {
    const uint64_t first = schedule_.stored_rows(segment.from.rows);
    const uint64_t end =
        schedule_.stored_rows(segment.from.rows + (segment.recorded ? segment.rows : 0));
    rows_ = {first, end - first, static_cast<uint64_t>(range.first_replica),
             static_cast<uint64_t>(range.replicas)};
    values_.resize(rows_.rows * rows_.replicas * width_);
  }

  // Moves a replica on by one interval, whose sample is number `frame` of the samples.
  void take(int replica, const Samples& samples, size_t frame, double swap_probability) {
    ChainState& chain = store_.state.chains[replica];
    const uint64_t step = chain.position.steps += segment_.interval;
    chain.accepted += samples.accepted[frame];
    if (!segment_.recorded) return;
    Sample sample{step, &samples.sums[frame * point_.shape.sums.size()], tables_};
    require_finite(sample.sums, point_, replica, step);

    const uint64_t row = chain.position.rows++;
    std::vector<double> whole_state;
    if (segment_.needs_fields) attach_fields(replica, row, sample, whole_state);
    thread_local std::vector<double> measured;
    measured.clear();
    const Acceptances acceptances{row > 0 ? step - schedule_.step_of(row - 1) : 0,
                                  std::exchange(chain.accepted, {}), swap_probability};
    record_row(point_, store_.state.update, acceptances, sample, measured);
    if (std::ssize(measured) != (schedule_.bin > 1 ? width_ / 2 + 1 : width_)) {
      throw std::logic_error("an observable's record() does not fill exactly its columns()");
    }
    add_row(replica, row, measured);
  }

  void append_to_store() const {
    if (rows_.rows > 0) store_.append(rows_, values_);
  }

 private:
  // Archives the replica's field where that is due, and lets the sample reach it. `whole_state`
  // holds what the sample's spans point to.
  void attach_fields(int replica, uint64_t row, Sample& sample,
                     std::vector<double>& whole_state) const {
    bool whole = false;
    for (const auto& observable : point_.observables) {
      whole |= observable->reads_field() && observable->needs_whole_field();
      const uint64_t number = observable->fields_kept(schedule_, row);
      if (observable->fields_kept(schedule_, row + 1) != number)
        store_.archive_of(*observable).write(number, replica, fields_);
    }
    sample.read_values = [this, replica](int64_t first, std::span<double> values) {
      read_in_double(point_.shape.precision, fields_, replica, first, values);
    };
    sample.kept_field = [this, replica](const Observable& archiver, uint64_t number) {
      return store_.archive_of(archiver).field(number, replica);
    };
    if (!whole) return;
    const int64_t count = point_.lattice().values();
    const bool with_velocity =
        point_.shape.goal() == Goal::real_time && point_.shape.has_velocity();
    whole_state.resize(with_velocity ? 2 * count : count);
    const std::span field = std::span(whole_state).first(count);
    const std::span velocity = std::span(whole_state).subspan(count);
    sample.read_values(0, field);
    sample.read_values(count, velocity);
    sample.field = field;
    sample.velocity = velocity;
  }

  // With bins, a measurement joins the replica's open bin, which is stored once it is full.
  void add_row(int replica, uint64_t row, std::span<const double> values) {
    if (schedule_.bin > 1 && row >= schedule_.thermalisation_rows()) {
      const std::span<double> bin(&store_.state.open_bins[replica * width_], width_);
      add_to_bin(values, schedule_.measurements_in(row) % schedule_.bin, bin);
      values = bin;
    }
    const uint64_t stored = schedule_.stored_rows(row);
    if (schedule_.stored_rows(row + 1) == stored) return;
    const uint64_t place =
        (stored - rows_.first_row) * rows_.replicas + replica - rows_.first_replica;
    std::ranges::copy(values, &values_[place * width_]);
  }

  PointStore& store_;
  const Point& point_ = store_.point();
  MeasurementSchedule schedule_ = store_.schedule();
  int64_t width_ = store_.row_width();
  Segment segment_;
  FieldSource fields_;
  const Tables* tables_;
  RowRange rows_;  // that this segment completes
  std::vector<double> values_;
};

}  // namespace phisweep
