// A run in one process.
#include "driver/execution.hpp"
#include "driver/run_reporter.hpp"

namespace phisweep {

Outcome execute(const Run& run, const Backend& backend, const RunOptions& options) {
  require_fit(run, backend);
  const RunFolder folder(options.folder, run, backend.name());
  Bulletin bulletin(folder, options, backend.name());
  std::vector<const Point*> points;
  for (const Point& point : folder.points()) points.push_back(&point);
  RunOptions own = options;
  own.on_progress = [&](const Progress& progress) { bulletin.report(progress); };
  Execution execution(points, backend, own, [&] { bulletin.gather_summaries(); });
  bulletin.open(execution.progress());
  execution.run();
  return bulletin.close(execution.progress());
}

}  // namespace phisweep
