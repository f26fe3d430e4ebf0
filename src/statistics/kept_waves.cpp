#include "statistics/kept_waves.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/soft_waves.hpp"
#include "observables/catalogue.hpp"
#include "observables/series_row.hpp"

namespace phisweep {
namespace {

// The same for all waves that reflections and equal axes relate.
Coordinates in_standard_order(const double* waves, int dimensions, const Coordinates& first_equal) {
  Coordinates n{};
  for (int axis = 0; axis < dimensions; ++axis) {
    n[axis] = static_cast<int>(std::abs(waves[axis]));
    for (int before = 0; before < axis; ++before) {
      if (first_equal[before] == first_equal[axis] && n[before] < n[axis])
        std::swap(n[before], n[axis]);
    }
  }
  return n;
}

struct ReplicaWave {
  Coordinates waves{};
  bool is_kept = true;
  double energy = 0;
};

std::vector<ReplicaWave> waves_of_replicas(const Point& point, const Series& series) {
  const std::vector<Column> columns = series_columns(point);
  const int64_t waves = place_of(columns, "modulation_waves");
  const int64_t energy = place_of(columns, "energy");
  const Coordinates first_equal = first_equal_axes(point.action, point.lattice());
  const uint64_t first = series.rows / 2;
  std::vector<ReplicaWave> found(series.replicas);
  series.for_each_row(first, series.rows, row_width(columns),
                      [&](uint64_t time, int replica, const double* row) {
                        ReplicaWave& own = found[replica];
                        const Coordinates n =
                            in_standard_order(row + waves, point.lattice().dimensions, first_equal);
                        own.is_kept &= time == first || n == own.waves;
                        own.waves = n;
                        own.energy += row[energy] / static_cast<double>(series.rows - first);
                      });
  return found;
}

}  // namespace

std::string describe_kept_waves(const Point& point, const Series& series) {
  if (!has_modulation(point) || point.schedule().bin > 1 || series.rows < 20) return "";
  std::map<Coordinates, std::pair<double, int>> totals;  // of the energy, and of replicas
  for (const ReplicaWave& own : waves_of_replicas(point, series)) {
    if (!own.is_kept) continue;
    totals[own.waves].first += own.energy;
    ++totals[own.waves].second;
  }
  std::multimap<double, std::string> by_energy;
  for (const auto& [waves, total] : totals) {
    const double energy = total.first / total.second;
    by_energy.emplace(
        energy,
        fmt::format("({}) at {:.4g}",
                    fmt::join(waves.begin(), waves.begin() + point.lattice().dimensions, ", "),
                    energy));
  }
  constexpr size_t most_listed = 6;
  std::vector<std::string> listed;
  for (const auto& entry : by_energy) {
    if (listed.size() < most_listed) listed.push_back(entry.second);
  }
  if (listed.empty()) return "";
  return fmt::format("the waves that replicas keep, by rising energy: {}", fmt::join(listed, "; "));
}

}  // namespace phisweep
