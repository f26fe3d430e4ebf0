// From what a back end measured to a point's stored rows and kept fields.
#pragma once

#include "driver/batch_plan.hpp"
#include "observables/series_row.hpp"

namespace phisweep {

// Steps that a back end makes in one call.
struct Segment {
  Position from;
  int rows;
  uint64_t interval;
  bool recorded;  // false for steps that end before the next row is due
};

void require_finite(const double* sums, const Point& point, int replica, uint64_t step);

// Records one segment of one member. Different threads may take different replicas.
class Recorder {
 public:
  // Of the `most` rows that follow the first `taken`, how many there are up to and including the
  // first whose field the host needs; 0 if it needs none.
  static uint64_t rows_to_field(const PointStore& store, uint64_t taken, uint64_t most);

  Recorder(const ReplicaRange& member, const Segment& segment, FieldSource fields,
           const Tables* tables);

  // A replica's rows must come in order. `offset` counts from the member's first replica.
  void take(int offset, const double* sums, const Accepted& accepted, double swap_probability);
  // In place of take(), for a segment that is not recorded.
  void pass(int offset, const Accepted& accepted) const;
  void store() const;

 private:
  struct WholeFields {
    std::vector<double> field, velocity;
  };

  void keep_field(int replica, uint64_t row) const;
  void offer_field(int replica, Sample& sample, WholeFields& whole) const;

  ReplicaRange member_;
  Segment segment_;
  FieldSource fields_;
  const Tables* tables_;
  MeasurementSchedule schedule_;
  RowRange range_;
  int64_t width_;
  bool reads_field_, needs_field_;  // the second also for keeping it
  std::vector<double> values_;
};

}  // namespace phisweep
