// One set of parameters, as a run file resolves to it.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "phisweep/backend.hpp"

namespace phisweep {

class Observable;

struct Start {
  enum class Kind { alternating, hot, cold, zero, file };
  static constexpr double default_amplitude = 1;

  Kind kind = Kind::alternating;  // even replicas hot, odd ones cold
  double amplitude = default_amplitude;
  std::filesystem::path file;
  uint64_t checksum = 0;  // of the file's values

  // For all kinds but `file`.
  [[nodiscard]] Fill fill(int replica) const {
    if (kind == Kind::zero) return {};
    const bool hot = kind == Kind::hot || (kind == Kind::alternating && replica % 2 == 0);
    return hot ? Fill{.deviation = amplitude} : Fill{.uniform = amplitude};
  }
};

// The steps after which rows are recorded. The rows of thermalisation come first, from step 0 up to
// and including its last step.
struct Timetable {
  uint64_t thermalisation = 1000;
  uint64_t measurements = 1000;
  uint64_t interval = 1;

  [[nodiscard]] uint64_t thermalisation_rows() const {
    return ceil_div(thermalisation, interval) + 1;
  }
  [[nodiscard]] uint64_t rows() const { return thermalisation_rows() + measurements; }
  [[nodiscard]] uint64_t steps() const { return thermalisation + measurements * interval; }
  [[nodiscard]] uint64_t step_of(uint64_t row) const {
    if (row < thermalisation_rows()) return std::min(row * interval, thermalisation);
    return thermalisation + (row + 1 - thermalisation_rows()) * interval;
  }

  bool operator==(const Timetable&) const = default;
};

// A point's place on its replica-exchange ladder.
struct Rung {
  int number = 0;
  int count = 1;
  size_t bottom = 0;  // the index, among the run's points, of rung 0
};

struct Point {
  std::string id;  // its folder's name
  Shape shape;
  Action action;  // in the units in which the field is reported
  int replicas = 8;
  uint64_t seed = 1;
  Start start;
  Update update;
  bool automatic_mix = false;  // the run file has no `update`
  std::string exchange;        // the coupling along which replicas are exchanged, if any
  Rung rung;
  Timetable timetable;
  std::vector<std::shared_ptr<const Observable>> observables;
  bool save_field = true;

  // As JSON text: the run file of this point alone with every default filled in, and the summary's
  // `parameters`.
  std::string settings, parameters;

  [[nodiscard]] const Lattice& lattice() const { return shape.lattice(); }
};

// Keys hash the seed, the lattice and the action; a chain's also hashes the start.
Key chain_key(const Point& point, int replica);
Key pilot_key(const Point& point, int pilot);

// One for each replica.
std::vector<Chain> chains_of(const Point& point, const Update& update);

}  // namespace phisweep
