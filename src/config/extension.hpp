// How a run relates to the one that a folder holds.
#pragma once

#include <map>

#include "base/file.hpp"
#include "base/json_text.hpp"
#include "phisweep/run_file.hpp"

namespace phisweep {

// What an extension can change in a point.
struct Extent {
  int replicas = 0;
  uint64_t measurements = 0;

  bool operator==(const Extent&) const = default;
};

struct Extension {
  std::vector<Point> points;  // the run's; those that were stored keep the defaults they began with
  bool grows = false;
  bool shrinks = false;  // whether an earlier extension is lowered again
  // For the points that extensions have changed. Those that one has added began with nothing.
  std::map<std::string, Extent> began_with{};
  std::vector<std::string> dropped{};  // ids of unfinished points that an extension had added
  std::vector<std::string> notices{};
};

// A run may add scanned values, replicas and measurements to that of `record`, the parsed run.json
// of `folder`, and may take back what was added and has not finished. Throws InputError, saying
// what differs, for any other change.
Extension extend(Json record, const Run& run, const fs::path& folder);

}  // namespace phisweep
