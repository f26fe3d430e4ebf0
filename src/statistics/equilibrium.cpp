#include "statistics/equilibrium.hpp"

#include "observables/series_row.hpp"
#include "observables/slow_columns.hpp"
#include "statistics/gamma_method.hpp"
#include "statistics/series_parts.hpp"

namespace phisweep {
namespace {

// The differences that count as noise, in standard errors. The first is stricter, since
// thermalising for longer costs little, while a false warning misleads.
constexpr double allowed_in_thermalisation = 3;
constexpr double allowed_in_measurements = 5;
constexpr double least_taus = 20;  // the length over which a history must be flat

// Replicas that began alike.
struct StartGroup {
  std::string name;
  std::vector<int> replicas;
};

std::vector<StartGroup> start_groups(const Point& point, int replicas) {
  if (!point.has_different_starts()) return {};
  std::vector<StartGroup> groups{{"hot", {}}, {"cold", {}}, {"modulated", {}}};
  for (int replica = 0; replica < replicas; ++replica) {
    const Start::Kind kind = point.start.kind_of_replica(replica);
    groups[kind == Start::Kind::hot ? 0 : (kind == Start::Kind::cold ? 1 : 2)].replicas.push_back(
        replica);
  }
  // Some waves may melt while others last, which widens their common error. So the softest one also
  // counts alone.
  if (groups[2].replicas.size() > 1) groups.push_back({"modulated", {1}});
  std::erase_if(groups, [](const StartGroup& group) { return group.replicas.empty(); });
  return groups;
}

struct Mean {
  double value;
  MeanError error;
};

// One column of all replicas, summed in equal blocks of rows.
struct History {
  std::string name;
  int64_t place;  // in a row
  int replicas;
  uint64_t blocks;
  std::vector<double> values;  // [replica][block]
  ErrorMethod method;

  // Over the blocks from `first` to before `end`, of the replicas that are chosen, or of all.
  [[nodiscard]] Mean mean(uint64_t first, uint64_t end, std::span<const int> chosen = {}) const {
    std::vector<double> part;
    for (int number = 0; number < (chosen.empty() ? replicas : std::ssize(chosen)); ++number) {
      const int replica = chosen.empty() ? number : chosen[number];
      part.insert(part.end(), &values[replica * blocks + first], &values[replica * blocks] + end);
    }
    const double origin = part[0];
    double shift = 0;
    for (double& value : part) shift += (value -= origin) / static_cast<double>(part.size());
    for (double& value : part) value -= shift;
    return {origin + shift,
            gamma_method(part, static_cast<int>(part.size() / (end - first)), method)};
  }

  // Two kinds of start whose replicas differ by so many errors, as "hot and cold". Empty if none
  // do.
  [[nodiscard]] std::string differing_starts(const Point& point, double errors) const {
    std::vector<std::pair<std::string, Mean>> earlier;
    for (const StartGroup& group : start_groups(point, replicas)) {
      const Mean own = mean(0, blocks, group.replicas);
      for (const auto& [other_name, other] : earlier) {
        const double error = std::sqrt(own.error.variance + other.error.variance);
        if (other_name != group.name && std::abs(own.value - other.value) > errors * error)
          return other_name + " and " + group.name;
      }
      earlier.emplace_back(group.name, own);
    }
    return "";
  }
};

std::vector<History> histories_of(const Point& point, const Series& series, uint64_t first_row,
                                  ErrorMethod method) {
  std::vector<std::string> names = relaxing_columns(point);
  if (method.plain ? point.action.field != 0 : point.has_field_along(0) && !point.conserves_m())
    names.emplace_back("m");
  const uint64_t most_blocks = std::clamp((1 << 20) / series.replicas, 32, 1024);
  const uint64_t block_rows = ceil_div(series.rows - first_row, most_blocks);
  const uint64_t blocks = (series.rows - first_row) / block_rows;
  const std::vector<Column> columns = series_columns(point);
  std::vector<History> histories;
  histories.reserve(names.size());
  for (const std::string& name : names) {
    histories.push_back({name, place_of(columns, name), series.replicas, blocks,
                         std::vector<double>(blocks * series.replicas), method});
  }
  const int64_t width = row_width(columns);
  const SeriesParts parts(series, width, first_row, blocks, block_rows);
  parts.for_each_piece([&](const SeriesParts::Piece& piece) {
    for (int replica = 0; replica < series.replicas; ++replica) {
      for (History& history : histories) {
        add_to_blocks(piece.values + replica * width + history.place, series.replicas * width,
                      piece.time, piece.rows, block_rows, &history.values[replica * blocks]);
      }
    }
  });
  return histories;
}

}  // namespace

bool is_thermalised(const Point& point, const Series& thermalisation) {
  if (static_cast<double>(thermalisation.rows) < least_taus) return false;
  const auto is_settled = [&](const History& history) {
    const uint64_t blocks = history.blocks;
    const MeanError whole = history.mean(0, blocks).error;
    const double drift = history.mean(0, blocks / 2).value - history.mean(blocks / 2, blocks).value;
    return static_cast<double>(blocks) >= least_taus * whole.tau &&
           std::abs(drift) <= allowed_in_thermalisation * 2 * std::sqrt(whole.variance) &&
           !whole.replicas_disagree &&
           history.differing_starts(point, allowed_in_thermalisation).empty();
  };
  const auto histories = histories_of(point, thermalisation, thermalisation.rows / 2,
                                      {.plain = point.shape.chain_version == 1});
  return std::all_of(histories.begin(), histories.end(), is_settled);
}

std::string why_not_thermalised(const Point& point, const Series& series) {
  if (series.rows < 20) return "";
  for (const History& history : histories_of(point, series, 0, {})) {
    // Geweke's test, with the variance of the early part taken from later ones, which a drift does
    // not inflate. The last half alone may well have missed a rare excursion.
    const uint64_t blocks = history.blocks;
    const uint64_t early_blocks = std::max<uint64_t>(blocks / 10, 2);
    const uint64_t late_blocks = blocks / 2;
    const Mean late = history.mean(blocks - late_blocks, blocks);
    const uint64_t most_blocks = blocks - 2 * early_blocks;
    const double of_a_block = std::max(
        late.error.variance * static_cast<double>(late_blocks),
        history.mean(2 * early_blocks, blocks).error.variance * static_cast<double>(most_blocks));
    const double variance = of_a_block / static_cast<double>(early_blocks) +
                            of_a_block / static_cast<double>(late_blocks);
    if (std::abs(history.mean(0, early_blocks).value - late.value) >
        allowed_in_measurements * std::sqrt(variance)) {
      return history.name + " still drifts";
    }
    const std::string starts = history.differing_starts(point, allowed_in_measurements);
    if (!starts.empty()) return starts + " starts differ in " + history.name;
  }
  return "";
}

}  // namespace phisweep
