// A run in one process.
#include <set>

#include "driver/execution.hpp"
#include "driver/run_reporter.hpp"
#include "driver/thread_limit.hpp"
#include "statistics/results.hpp"

namespace phisweep {
namespace {

void fit_shape(Point& point, bool wide) {
  Shape& shape = point.shape;
  const bool widens = !shape.wide && (wide || point.action.lambda != 0);
  shape.wide |= widens;
  // The automatic mix has no clusters with lambda.
  shape.clusters = point.update.cluster > 0 || (shape.clusters && !widens);
  shape.hmc |= point.update.hmc > 0;
}

// A program may have edited its points since they were read. Their shapes must follow, and a folder
// that is resumed knows only the run file's action.
std::vector<Point> with_edits(const Run& run, std::vector<Point> points) {
  std::set<size_t> wide_ladders;
  for (const Point& point : run.points) {
    if (point.rung.count > 1 && point.action.lambda != 0) wide_ladders.insert(point.rung.bottom);
  }
  for (size_t number = 0; number < points.size(); ++number) {
    Point& own = points[number];
    own.action = run.points[number].action;
    fit_shape(own, own.rung.count > 1 && wide_ladders.contains(own.rung.bottom));
    for_point_and_start(own, [](Point& point) { fit_shape(point, false); });
  }
  return points;
}

}  // namespace

Outcome execute(const Run& run, const Backend& backend, const RunOptions& options) {
  const ThreadLimit limit(options.threads);
  require_fit(run, backend);
  for (const Point& point : run.points) require_distinct_names(point);
  const RunFolder folder(options.folder, run, backend.name());
  RunReporter reporter(folder, options, backend.name());
  const std::vector<Point> edited = with_edits(run, folder.points());
  std::vector<const Point*> points;
  points.reserve(edited.size());
  for (const Point& point : edited) points.push_back(&point);
  RunOptions own = options;
  own.on_progress = [&](const Progress& progress) { reporter.report(progress); };
  Execution execution(points, backend, own, [&] { reporter.gather_summaries(); });
  reporter.open(execution.progress());
  execution.run();
  return reporter.close(execution.progress());
}

Summary simulate(const Point& point, const Backend& backend) {
  if (point.rung.count > 1) throw InputError("exchange: a ladder needs execute(), not simulate()");
  const TemporaryFolder folder;
  RunOptions options;
  options.folder = folder.path();
  options.checkpoint_seconds = std::numeric_limits<double>::infinity();
  Run run{{point}, "{}", {}};
  run.points[0].save_field = false;
  execute(run, backend, options);
  return read_point_summary(point_folder(folder.path(), point.id), Arrays::kept).summary;
}

}  // namespace phisweep
