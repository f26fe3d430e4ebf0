#include "config/readers.hpp"

#include <fmt/format.h>

#include <utility>

#include "statistics/results.hpp"

namespace phisweep {
namespace {

constexpr uint64_t default_thermalisation_cap = 20'000;  // in intervals
constexpr uint64_t default_measurement_cap = 1'000'000;

// Three digits keep the last bits of pow() from mattering.
std::vector<uint64_t> logarithmic_counts(int per_decade, uint64_t last) {
  std::vector<uint64_t> counts;
  for (uint64_t decade = 1;; decade *= 10) {
    for (int part = 0; part < per_decade; ++part) {
      const double mantissa = std::pow(10.0, static_cast<double>(part) / per_decade);
      const uint64_t unit = std::max<uint64_t>(decade / 100, 1);
      const uint64_t units_in_decade = decade / unit;
      const uint64_t count = std::llround(mantissa * static_cast<double>(units_in_decade)) * unit;
      if (count > last) return counts;
      if (counts.empty() || count > counts.back()) counts.push_back(count);
    }
  }
}

void read_thermalisation(const Section& section, bool logarithmic, Point& point) {
  MeasurementSchedule& schedule = point.schedule();
  const Value given = section.get("thermalisation", logarithmic ? Json(0) : Json("auto"));
  point.rules.automatic_thermalisation = given.is_automatic();
  if (!point.rules.automatic_thermalisation) {
    schedule.thermalisation = given.count();
    if (section.has("max_thermalisation")) {
      (void)section["max_thermalisation"].count();
    }
    return;
  }
  if (logarithmic) given.fail(R"(with "spacing": "log" it must be a number of steps, such as 0)");
  const uint64_t fallback = std::min(default_thermalisation_cap * schedule.interval, max_steps / 4);
  const uint64_t cap = section.get("max_thermalisation", fallback).count();
  schedule.thermalisation = ceil_div(cap, schedule.interval) * schedule.interval;
}

std::vector<StoppingRules::Target> read_targets(const Value& value) {
  if (!value.json().is_object()) value.expected(R"(relative errors by name, as {"binder": 0.01})");
  std::vector<StoppingRules::Target> targets;
  for (const auto& [name, error] : value.json().items()) {
    targets.push_back(
        {name, Value(error, value.path() + '.' + name, rule_of("relative_error")).number()});
  }
  return targets;
}

void read_length(const Section& section, bool logarithmic, Point& point) {
  MeasurementSchedule& schedule = point.schedule();
  const char* key = section.has("steps") ? "steps" : "measurements";
  if (section.has("steps") && section.has("measurements")) {
    section.fail("steps", "is another way to give measurements; give only one of the two");
  }
  if (logarithmic && !section.has(key)) {
    section.fail("steps", R"(is missing; "spacing": "log" needs it, as in "steps": 10000)");
  }
  uint64_t most = (max_steps - std::min(schedule.thermalisation, max_steps)) / schedule.interval;
  const uint64_t fallback =
      point.rules.targets.empty() ? schedule.measurements : default_measurement_cap;
  schedule.measurements = section.get(key, ceil_div(fallback, schedule.bin) * schedule.bin).count();
  if (section.has("steps")) schedule.measurements /= schedule.interval;
  if (schedule.measurements == 0) section.fail("steps", "is less than one interval; raise it");
  if (logarithmic) {
    const bool by_steps = section.has("steps") && schedule.measurements <= most;
    schedule.uneven = logarithmic_counts(section["per_decade"].small_count(),
                                         by_steps ? schedule.measurements : most);
    most = schedule.uneven.size();
    if (by_steps) schedule.measurements = most;
    schedule.uneven.resize(std::min(schedule.measurements, most));
  }
  if (schedule.measurements > most) {
    section.fail(key, "a chain can make at most 2^40 steps; lower it, or interval");
  }
  if (schedule.measurements % schedule.bin != 0) {
    section.fail("bin", fmt::format("must divide the {} measurements", schedule.measurements));
  }
}

}  // namespace

void read_schedule(const Section& run, Point& point) {
  const Section section = run.section("schedule");
  MeasurementSchedule& schedule = point.schedule();
  schedule.interval = section["interval"].count();
  schedule.bin = section["bin"].count();
  point.rules.targets = read_targets(section["target_error"]);
  const bool logarithmic = section["spacing"].choice() == 1;
  if (!logarithmic && section.has("per_decade")) {
    section.fail("per_decade", R"(needs "spacing": "log")");
  }
  if (logarithmic && (schedule.bin > 1 || !point.rules.targets.empty())) {
    section.fail(schedule.bin > 1 ? "bin" : "target_error",
                 R"(is for equilibrium, and cannot be combined with "spacing": "log")");
  }
  read_thermalisation(section, logarithmic, point);
  read_length(section, logarithmic, point);
}

Json take_schedule(const Section& run) {
  return std::exchange(run.section("schedule").json(), Json::object());
}

void note_overruled(const Json& written, const Section& run, Point& point) {
  for (const auto& [key, value] : written.items()) {
    if (run.json()["schedule"].value(key, Json()) == value) continue;
    point.notes.push_back(fmt::format("schedule.{} has no effect, as {} sets its own schedule", key,
                                      equation_in(run.json())->key));
  }
}

void require_known_targets(const Point& point) {
  if (point.rules.targets.empty()) return;
  const Names known = scalar_result_names(point);
  for (const auto& target : point.rules.targets) {
    if (std::find(known.begin(), known.end(), target.result) != known.end()) continue;
    throw InputError(
        fmt::format("schedule.target_error.{:.80}: is no single number of the summary.{}",
                    target.result, suggest(target.result, known)));
  }
}

}  // namespace phisweep
