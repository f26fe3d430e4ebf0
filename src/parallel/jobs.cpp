#include "parallel/jobs.hpp"

#include <map>

#include "base/grouping.hpp"

namespace phisweep {

void add_progress(Progress& progress, const Progress& more, int sign) {
  progress.updates_done += sign * more.updates_done;
  progress.updates_total += sign * more.updates_total;
  progress.points_done += sign * more.points_done;
  progress.points_total += sign * more.points_total;
}

std::vector<Job> smallest_jobs(const std::vector<Point>& points, const Resources& resources) {
  std::vector<Job> jobs;
  std::map<size_t, size_t> by_bottom;
  for (size_t number = 0; number < points.size(); ++number) {
    const Rung& rung = points[number].rung;
    const size_t job =
        by_bottom.try_emplace(rung.count > 1 ? rung.bottom : number, jobs.size()).first->second;
    if (job == jobs.size()) jobs.push_back({{}, place(points[number], resources), {}});
    jobs[job].points.push_back(static_cast<int>(number));
  }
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
