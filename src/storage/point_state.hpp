// All that an unfinished point needs to resume, besides its fields. Random numbers follow from the
// step's number, so no generator's state is stored.
#pragma once

#include <map>

#include "phisweep/point.hpp"

namespace phisweep {

// How far a chain has come.
struct Position {
  uint64_t steps = 0;
  uint64_t rows = 0;  // 0 until the chain has started, as its first row is at step 0

  bool operator==(const Position&) const = default;
};

struct ChainState {
  Position position;
  Accepted accepted{};         // since its last row
  uint64_t field_dropped = 0;  // 1 if it has finished, and its field was not saved
  double work = 0;             // that a ramp has done on it

  [[nodiscard]] bool has_field() const { return position.rows > 0 && field_dropped == 0; }
};

// What the stopping rules have decided. It also holds for replicas that are added later.
struct StoppingDecisions {
  static constexpr uint64_t open = UINT64_MAX;  // not decided yet

  uint64_t checked_rows = 0;       // the rules have seen this many
  uint64_t thermalisation = open;  // in steps
  uint64_t gave_up = 0;            // 1 if thermalisation ended only because it reached its cap
  uint64_t measurements = open;

  [[nodiscard]] MeasurementSchedule applied_to(MeasurementSchedule schedule) const {
    schedule.thermalisation = std::min(schedule.thermalisation, thermalisation);
    schedule.measurements = std::min(schedule.measurements, measurements);
    return schedule;
  }
};

struct PointState {
  Update update;
  StoppingDecisions decisions;
  std::vector<ChainState> chains;
  std::vector<double> open_bins;  // with bins: each chain's unfinished row
  // By an archive's name: the checksum of the fields that each chain has put there.
  std::map<std::string, std::vector<uint64_t>> archived{};
};

}  // namespace phisweep
