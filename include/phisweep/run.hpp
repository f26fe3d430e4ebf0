// Where a user of the library starts: execute a run into a results folder, and read that folder.
#pragma once

#include <optional>

#include "phisweep/run_file.hpp"
#include "phisweep/summary.hpp"

namespace phisweep {

// Throws InputError unless one chain of each point, or of each rung of a ladder, fits in the back
// end's memory.
void require_fit(const Run& run, const Backend& backend);
// The most memory that the run takes on the back end.
int64_t peak_bytes(const Run& run, const Backend& backend);
// The size of a point's finished results, if its stopping rules end it as soon as they can.
double disk_bytes(const Point& point);

struct Progress {
  bool tuning = false;
  // Updates of one component of one site, over the whole run.
  double updates_done = 0;
  double updates_total = 0;
  double updates_per_second = 0;
  int points_done = 0;
  int points_total = 0;

  [[nodiscard]] double fraction() const {
    return updates_total > 0 ? updates_done / updates_total : 0;
  }
  [[nodiscard]] double seconds_left() const {
    return (updates_total - updates_done) / updates_per_second;
  }
};

struct RunOptions {
  std::filesystem::path folder;
  double checkpoint_seconds = 300;
  int threads = 0;  // for tables and statistics; 0 takes all
  std::function<bool()> should_stop = [] { return false; };
  std::function<void(const Progress&)> on_progress = [](const Progress&) {};
  std::function<void(const std::string&)> on_notice = [](const std::string&) {};
};

enum class Outcome { finished, stopped };

// Resumes or extends the run that the folder holds, and throws InputError if it holds anything
// else.
Outcome execute(const Run& run, const Backend& backend, const RunOptions& options);

// Runs one point, which is on no ladder, in a temporary folder.
Summary simulate(const Point& point, const Backend& backend);

// What a results folder holds, also while a run writes to it.
struct Status {
  using Entry = PointStatus;

  std::string device;
  bool running = false;
  Progress progress;
  std::vector<Entry> points;
};

Status read_status(const std::filesystem::path& folder);

}  // namespace phisweep
