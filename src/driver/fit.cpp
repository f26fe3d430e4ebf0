#include "driver/fit.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/grouping.hpp"
#include "phisweep/run.hpp"

namespace phisweep {

int64_t peak_bytes(const Run& run, const Backend& backend) {
  std::vector<const Point*> points;
  points.reserve(run.points.size());
  for (const Point& point : run.points) points.push_back(&point);
  int64_t peak = 0;
  for (const auto& [shape, group] : group_by(points, [](auto* point) { return point->shape; })) {
    int64_t chains = 0;
    for (const Point* point : group) chains += point->replicas;
    chains =
        std::min<int64_t>(chains, std::max(backend.chains_at_once(shape), group[0]->rung.count));
    peak = std::max(peak, ensemble_bytes(shape, static_cast<int>(chains)));
  }
  return peak + sample_buffer_bytes;
}

int64_t least_bytes(const Point& point, int chains) {
  const int64_t before = point.start.before ? ensemble_bytes(point.start.before->shape, 1) : 0;
  return std::max(ensemble_bytes(point.shape, chains), before) + sample_buffer_bytes;
}

void refuse_as_too_large(const Point& point, int64_t needed, const std::string& device,
                         int64_t free) {
  throw InputError(fmt::format(
      "lattice.size: one {} of [{}] needs {:.3g} GB, and {} has {:.3g} GB free; use a smaller "
      "lattice{}{}{}",
      point.rung.count > 1 ? "ladder" : "chain", fmt::join(point.lattice().sides(), ", "),
      static_cast<double>(needed) / 1e9, device, static_cast<double>(free) / 1e9,
      point.lattice().components > 1 ? ", or fewer components" : "",
      point.shape.precision == Precision::float64 ? R"(, or "precision": "float32")" : "",
      point.unsplittable.empty() ? ", or more devices under mpirun" : ""));
}

void require_fit(const Run& run, const Backend& backend) {
  const int64_t free = backend.free_bytes();
  for (const Point& point : run.points) {
    const int64_t needed = least_bytes(point, point.rung.count);
    if (needed > free) refuse_as_too_large(point, needed, backend.name(), free);
  }
}

}  // namespace phisweep
