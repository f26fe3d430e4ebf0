// How one run file gives many points: scans, overrides and ladders.
#pragma once

#include "base/section.hpp"
#include "phisweep/point.hpp"

namespace phisweep {

inline constexpr size_t max_points = 100'000;

// The dotted path that a scan key or an override stands for.
std::string full_path(const std::string& key);

// The value at a dotted path, made if it is not there.
Json& at_path(Json& run, const std::string& path);

// The scanned values of one point, under the shortest form of their keys.
using Assignments = std::vector<std::pair<std::string, Json>>;

// A value and a part of it may both be assigned, in either order.
void assign(Json& run, const Assignments& assignments);

// Refuses a huge value, since every point would hold a copy of it.
void require_brief(const Value& value);

// Changes a run file as `--set dotted.path=value` says.
void apply_override(Json& run, const std::string& assignment);

// The points of a `scan`, each made when it is asked for.
class Scan {
 public:
  explicit Scan(const Value& scan);

  [[nodiscard]] size_t size() const { return products_.empty() ? 0 : products_.back().end; }
  [[nodiscard]] Assignments operator[](size_t number) const;

 private:
  struct Axis {
    std::string key;
    std::vector<Json> values;
  };
  // A Cartesian given, which gives the points from `begin` up to `end`.
  struct Product {
    std::vector<Axis> axes;
    size_t begin, end;
  };

  void add_product(const Value& given);

  std::vector<Product> products_;
};

// A folder name that says what was assigned, and is the same in any scan that holds the point.
std::string point_id(const Assignments& assignments);

inline constexpr size_t max_rungs = 1024;

// Joins the points that have `exchange`, and differ only in its key, into ladders. They get a
// common shape, so that they can run together. Throws InputError for a ladder of one rung.
void form_ladders(std::vector<Point>& points);

}  // namespace phisweep
