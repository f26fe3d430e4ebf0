// From a run file to its points.
#pragma once

#include "phisweep/errors.hpp"
#include "phisweep/point.hpp"

namespace phisweep {

std::string version();

struct Run {
  std::vector<Point> points;
  std::string written;              // the run file as JSON text, with its overrides
  std::filesystem::path directory;  // what its paths are relative to
};

// Sees the point that needs the most memory, and may refuse the run before its points are kept.
using LargestPointTest = std::function<void(const Point&)>;

// An override is "dotted.path=value". Both throw InputError.
Run load_run(const std::filesystem::path& file, const std::vector<std::string>& overrides = {},
             const LargestPointTest& test = {});
Run parse_run(std::string_view text, const std::filesystem::path& directory = ".",
              const std::vector<std::string>& overrides = {}, const LargestPointTest& test = {});

}  // namespace phisweep
