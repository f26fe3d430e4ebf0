// When a chain is measured, and when that stops.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "phisweep/detail/base/portable.hpp"

namespace phisweep {

// The steps after which rows are taken. The rows of thermalisation come first, from step 0 up to
// and including its last step.
struct MeasurementSchedule {
  uint64_t thermalisation = 0;
  uint64_t measurements = 1000;
  uint64_t interval = 1;
  uint64_t bin = 1;  // measurements that are stored as one row
  // For uneven spacing: the intervals from the end of thermalisation to each measurement.
  std::vector<uint64_t> uneven;

  [[nodiscard]] uint64_t thermalisation_rows() const {
    return ceil_div(thermalisation, interval) + 1;
  }
  [[nodiscard]] uint64_t rows() const { return thermalisation_rows() + measurements; }
  [[nodiscard]] uint64_t steps() const { return step_of(rows() - 1); }
  [[nodiscard]] uint64_t step_of(uint64_t row) const {
    if (row < thermalisation_rows()) return std::min(row * interval, thermalisation);
    const uint64_t number = row - thermalisation_rows();
    return thermalisation + (uneven.empty() ? number + 1 : uneven[number]) * interval;
  }

  // Among the first `taken` rows: the measurements, and the rows that are stored after binning.
  [[nodiscard]] uint64_t measurements_in(uint64_t taken) const {
    return taken - std::min(taken, thermalisation_rows());
  }
  [[nodiscard]] uint64_t stored_rows(uint64_t taken) const {
    return std::min(taken, thermalisation_rows()) + measurements_in(taken) / bin;
  }

  bool operator==(const MeasurementSchedule&) const = default;
};

// Rules that may end thermalisation or measuring early. The schedule then holds their upper limits.
struct StoppingRules {
  struct Target {
    std::string result;
    double relative_error;
  };

  bool automatic_thermalisation = false;
  std::vector<Target> targets;
  double residual = 0;  // at which a descent ends; its steps count as thermalisation
};

}  // namespace phisweep
