#pragma once

#include <map>

#include "base/section.hpp"
#include "couplings/coupling_reader.hpp"
#include "phisweep/point.hpp"

namespace phisweep {

// Reads run files that have no scan.
class PointReader {
 public:
  explicit PointReader(std::filesystem::path directory) : directory_(std::move(directory)) {}

  // Leaves `settings` resolved. The point has no id or parameters yet.
  Point read(Json& settings);
  // Quicker, as the point gets no text of its settings either.
  Point resolve(Json& settings, bool before_evolving = false);

 private:
  void read_model(const Section& run, bool has_time, Point& point);
  Start read_start(const Value& value, const Point& point, bool samples);
  Start read_quench(const Value& value, const Json& settings);

  std::filesystem::path directory_;
  CouplingReader couplings_;
  std::map<std::string, uint64_t> checksums_;  // of start files, which many points may share
};

}  // namespace phisweep
