// A run in one process.
#include "driver/execution.hpp"
#include "driver/run_reporter.hpp"

namespace phisweep {

Outcome execute(const Run& run, const Backend& backend, const RunOptions& options) {
  require_fit(run, backend);
  const RunFolder folder(options.folder, run, backend.name());
  RunReporter reporter(folder, options, backend.name());
  std::vector<const Point*> points;
  for (const Point& point : folder.points()) points.push_back(&point);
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
