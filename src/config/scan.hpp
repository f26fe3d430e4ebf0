#pragma once

#include "config/section.hpp"

namespace phisweep {

inline constexpr size_t max_points = 100'000;

const Names& run_keys();
// The keys of `action`, which a scan or an override may name without their section.
const Names& action_keys();

// The dotted path that a scan key or an override stands for.
std::string full_path(const std::string& key);

// The value at a dotted path, made if it is not there.
Json& at_path(Json& run, const std::string& path);

// The scanned values of one point, under the shortest form of their keys.
using Assignments = std::vector<std::pair<std::string, Json>>;

std::vector<Assignments> expand_scan(const Value& scan);

// A folder name that says what was assigned, and is the same in any scan that holds the point.
std::string point_id(const Assignments& assignments);

}  // namespace phisweep
