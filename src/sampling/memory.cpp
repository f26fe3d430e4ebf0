// How much memory chains need, and how many fit.
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

#include "phisweep/hmc.hpp"
#include "phisweep/run.hpp"
#include "sampling/grouping.hpp"
#include "sampling/memory.hpp"

namespace phisweep {

int64_t host_free_bytes() {
  int64_t bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  std::ifstream info("/proc/meminfo");
  for (std::string word; info >> word;) {
    if (int64_t kibibytes = 0; word == "MemAvailable:" && info >> kibibytes)
      bytes = kibibytes << 10;
  }
  if (int64_t limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit) {
    bytes = std::min(bytes, limit);
  }
  return bytes;
}

int64_t sample_bytes(const Shape& shape) {
  const bool copied = Schedule::is_whole(shape.lattice(), shape.precision);
  return (copied ? shape.field_bytes() : 0) +
         shape.sums.accumulators() * int64_t{sizeof(ExactSum) + sizeof(double)} +
         shape.sums.size() * int64_t{sizeof(double)};
}

int64_t ensemble_bytes(const Shape& shape, int chains) {
  const Lattice& lattice = shape.lattice();
  int64_t tables =
      Schedule::tile_count(lattice, shape.stencil(), shape.precision) * int64_t{sizeof(Tile)};
  for (const int side : lattice.sides()) tables += side * int64_t{sizeof(portable::Phase)};
  int64_t each = shape.field_bytes() + sample_bytes(shape);
  // Chains of different points may each have tables of their own, and a GPU may hold links twice.
  each += (shape.sums.tables.links ? 2 : 1) * lattice.volume * bytes_of(shape.precision) *
          shape.sums.tables.values_per_site(lattice);
  if (shape.equation != Equation::sampling) {
    each += 2 * shape.field_bytes();
    tables += 2 * shape.field_bytes() * transforms_at_once(lattice);
  }
  if (shape.clusters) each += 8 * lattice.volume;
  if (shape.hmc) {
    // Three arrays of doubles and up to two of modes; the transforms' padding and work space.
    const int64_t component = 24 * lattice.volume + 32 * half_spectrum(lattice).volume;
    each += component * lattice.components;
    tables += 2 * component * transforms_at_once(lattice);
  }
  return tables + chains * each;
}

int chains_that_fit(const Shape& shape, int64_t free_bytes, int most) {
  const int64_t tables = ensemble_bytes(shape, 0);
  const int64_t room = free_bytes - sample_buffer_bytes - tables;
  return static_cast<int>(std::clamp<int64_t>(room / (ensemble_bytes(shape, 1) - tables), 1, most));
}

int Backend::chains_at_once(const Shape& shape) const {
  return chains_that_fit(shape, free_bytes(), chains_to_fill(shape));
}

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
