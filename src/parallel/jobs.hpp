// A job is a set of points of one shape. One rank leads it, and alone writes their folders.
#pragma once

#include "parallel/placement.hpp"

namespace phisweep {

struct Job {
  std::vector<int> points;  // their numbers in the run; a ladder is never divided
  Placement placement;
  Progress progress;
  int64_t chains_left = 0;

  [[nodiscard]] double work_left() const { return progress.updates_total - progress.updates_done; }

  // A chain runs on one rank, so three ranks finish four chains no sooner than two do.
  [[nodiscard]] double work_of_busiest_rank(int64_t ranks) const {
    if (chains_left == 0) return 0;
    return work_left() * static_cast<double>(ceil_div(chains_left, ranks)) /
           static_cast<double>(chains_left);
  }
};

std::vector<const Point*> points_numbered(const std::vector<Point>& points,
                                          const std::vector<int>& numbers);

// Adds the counts of `more`, `sign` times.
void add_progress(Progress& progress, const Progress& more, int sign = 1);

// One job for each ladder, and for each other point. Their progress is still unknown.
std::vector<Job> smallest_jobs(const std::vector<Point>& points, const Resources& resources);

// Joins unfinished jobs until they fill a device, or are one rank's share of the work. Those that
// take all ranks come first, and then the longest.
std::vector<Job> join_jobs(std::vector<Job> jobs, const std::vector<Point>& points,
                           const Backend& backend, int ranks);

}  // namespace phisweep
