#include "phisweep/run.hpp"
#include "storage/summary_files.hpp"

namespace phisweep {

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
