#include "parallel/jobs.hpp"

#include "base/grouping.hpp"

namespace phisweep {

std::vector<const Point*> points_numbered(const std::vector<Point>& points,
                                          const std::vector<int>& numbers) {
  std::vector<const Point*> chosen;
  chosen.reserve(numbers.size());
  for (const int number : numbers) chosen.push_back(&points[number]);
  return chosen;
}

void add_progress(Progress& progress, const Progress& more, int sign) {
  progress.updates_done += sign * more.updates_done;
  progress.updates_total += sign * more.updates_total;
  progress.points_done += sign * more.points_done;
  progress.points_total += sign * more.points_total;
}

std::vector<Job> smallest_jobs(const std::vector<Point>& points, const Resources& resources) {
  std::vector<Job> jobs(points.size());  // each at the number of its first point
  for (int number = 0; number < std::ssize(points); ++number) {
    const Rung& rung = points[number].rung;
    Job& job = jobs[rung.count > 1 ? rung.bottom : number];
    if (job.points.empty()) job.placement = place(points[number], resources);
    job.points.push_back(number);
  }
  std::erase_if(jobs, [](const Job& job) { return job.points.empty(); });
  return jobs;
}

std::vector<Job> join_jobs(std::vector<Job> jobs, const std::vector<Point>& points,
                           const Backend& backend, int ranks) {
  std::erase_if(jobs, [](const Job& job) { return job.chains_left == 0; });
  double share = 0;
  for (const Job& job : jobs) share += job.placement.takes_all_ranks ? 0 : job.work_left() / ranks;
  const auto common = [&](const Job& job) {
    const Point& point = points[job.points[0]];
    return std::tuple(point.shape, point.schedule(), job.placement);
  };
  std::vector<Job> joined;
  for (const auto& [key, group] : group_by(jobs, common)) {
    const int to_fill = backend.chains_to_fill(std::get<Shape>(key));
    const auto has_room = [&](const Job& open, const Job& next) {
      return open.placement.takes_all_ranks ||
             (open.chains_left < to_fill && open.work_left() + next.work_left() / 2 < share);
    };
    for (const Job& job : group) {
      if (&job == group.data() || !has_room(joined.back(), job))
        joined.push_back({{}, job.placement, {}});
      Job& open = joined.back();
      open.points.insert(open.points.end(), job.points.begin(), job.points.end());
      open.chains_left += job.chains_left;
      add_progress(open.progress, job.progress);
    }
  }
  std::stable_sort(joined.begin(), joined.end(), [](const Job& one, const Job& other) {
    return std::pair(one.placement.takes_all_ranks, one.work_left()) >
           std::pair(other.placement.takes_all_ranks, other.work_left());
  });
  return joined;
}

}  // namespace phisweep
