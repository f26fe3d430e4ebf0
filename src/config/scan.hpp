#pragma once

#include "base/section.hpp"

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

// For the values that each point copies, where a huge one would be multiplied by the points.
void require_brief(const Value& value);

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

}  // namespace phisweep
