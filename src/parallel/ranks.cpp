#include "parallel/ranks.hpp"

#include <future>
#include <set>

#include "driver/execution.hpp"
#include "driver/run_reporter.hpp"
#include "storage/stored_tables.hpp"

namespace phisweep {
namespace {

void require_same_run(const Run& run, const RunOptions& options, const Resources& resources,
                      Communicator& communicator) {
  const Message own = Message::of(run.written, options.folder.string(), resources.asked.ranks);
  const bool same = broadcast(communicator, own).bytes == own.bytes;
  collectively(communicator, [&] {
    if (!same)
      throw InputError(
          "has another run file, --out or --split than rank 0; give all ranks one command");
  });
}

// Different jobs may share tables, so each set is written beforehand, and by one rank only.
void store_all_tables(const std::vector<Point>& points, const Communicator& communicator) {
  std::set<std::string> seen;
  for (const Point& own : points) {
    for (const Point* point : {&own, own.start.before.get()}) {
      if (point == nullptr || !point->couplings || !seen.insert(point->couplings->identity).second)
        continue;
      if (std::ssize(seen) % communicator.ranks == communicator.rank) store_now(*point->couplings);
    }
  }
}

// A split lattice has no cluster updates or permutations of axes, and each rank reads only its own
// part of the tables.
void prepare_for_split(Point& own, const fs::path& folder) {
  for_point_and_start(own, [&](Point& point) {
    point.shape.clusters = false;
    point.may_permute_axes = false;
    if (point.couplings) point.couplings = left_on_disk(folder, *point.couplings);
  });
}

// Tells rank 0 how far each job has come. That reads whole checkpoints, so the ranks share it.
void read_progress(std::vector<Job>& jobs, const std::vector<Point>& points, const Backend& backend,
                   const RunOptions& options, Communicator& communicator) {
  Message found;
  collectively(communicator, [&] {
    for (size_t job = communicator.rank; job < jobs.size(); job += communicator.ranks) {
      const Execution opened(points_numbered(points, jobs[job].points), backend, options);
      found.put(opened.progress(), opened.chains_left());
    }
  });
  std::vector<Message> all = gather(communicator, found);
  for (size_t job = 0; job < jobs.size() && communicator.rank == 0; ++job) {
    jobs[job].progress = all[job % communicator.ranks].take<Progress>();
    jobs[job].chains_left = all[job % communicator.ranks].take<int64_t>();
  }
}

void announce_splits(const std::vector<Job>& jobs, const std::vector<Point>& points,
                     const Resources& resources, const RunOptions& options) {
  std::set<std::vector<int>> told;
  for (const Job& job : jobs) {
    const Shape& shape = points[job.points[0]].shape;
    const Lattice& lattice = shape.lattice();
    const std::optional<Split>& split = job.placement.split;
    if (split.value_or(Split{}) == resources.asked || !told.insert(lattice.sides()).second)
      continue;
    const std::string size = split_text(lattice.side, lattice.dimensions);
    const bool regridded = resources.asked.count() > 1 && can_split(shape, resources.asked);
    options.on_notice(
        split ? fmt::format("{} {}, so it is split {}", size,
                            regridded ? "is swept by whole rows" : "does not fit on one rank",
                            split_text(split->ranks, lattice.dimensions))
              : fmt::format("{} has too few tiles for --split, so its chains stay whole", size));
  }
}

}  // namespace

std::optional<Outcome> execute_on_ranks(const Run& run, const Backend& backend,
                                        const RunOptions& options, const Resources& resources,
                                        Communicator& communicator) {
  const bool is_root = communicator.rank == 0;
  const std::string device = fmt::format("{} ranks of {}", communicator.ranks, backend.name());
  require_same_run(run, options, resources, communicator);
  std::optional<RunFolder> folder;
  collectively(communicator, [&] {
    require_fit(run, resources);
    if (is_root) folder.emplace(options.folder, run, device);
  });
  std::vector<Point> points;
  std::vector<Job> jobs;
  collectively(communicator, [&] {
    if (!is_root) folder.emplace(options.folder, run);
    points = folder->points();
    store_all_tables(points, communicator);
    jobs = smallest_jobs(points, resources);
    for (const Job& job : jobs) {
      if (!job.placement.split) continue;
      for (const int number : job.points) prepare_for_split(points[number], options.folder);
    }
  });
  read_progress(jobs, points, backend, options, communicator);

  RunReporter reporter(*folder, options, device);
  Progress progress;
  collectively(communicator, [&] {
    if (!is_root) return;
    for (const Job& job : jobs) add_progress(progress, job.progress);
    jobs = join_jobs(std::move(jobs), points, backend, communicator.ranks);
    reporter.open(progress);
    announce_splits(jobs, points, resources, options);
  });
  const auto dispatch = [&] {
    // Its MPI calls also move the worker's transfers along, which may be of device memory.
    backend.attach_thread();
    run_dispatcher(communicator, jobs, progress, reporter);
  };
  std::future<void> dispatcher;
  if (is_root) dispatcher = std::async(std::launch::async, dispatch);
  run_worker(communicator, points, backend, resources.bytes, options);
  if (!is_root) return std::nullopt;
  dispatcher.get();
  refresh_point_folders(options.folder, points);
  return reporter.close(progress);
}

}  // namespace phisweep
