#include "cli/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/grouping.hpp"
#include "observables/doubts.hpp"
#include "observables/standard.hpp"

namespace phisweep::cli {
namespace {

std::string with_prefix(double value, const char* unit) {
  constexpr std::array prefixes{"", "k", "M", "G", "T", "P"};
  size_t prefix = 0;
  for (; value >= 999.5 && prefix + 1 < prefixes.size(); ++prefix) value /= 1000;
  return fmt::format("{:.3g} {}{}", value, prefixes[prefix], unit);
}

// Each text once, with the points that it concerns.
std::string lines_of(const Status& status, const char* label,
                     std::vector<std::string> Summary::*texts) {
  using Mention = std::pair<std::string_view, std::string_view>;
  std::vector<Mention> mentions;
  for (const Status::Entry& point : status.points) {
    for (const std::string& said : point.summary.*texts) mentions.emplace_back(said, point.id);
  }
  std::string text;
  for (const auto& [said, group] :
       group_by(mentions, [](const Mention& mention) { return mention.first; })) {
    constexpr size_t named = 3;
    std::string points(group[0].second);
    for (size_t number = 1; number < std::min(named, group.size()); ++number)
      points += fmt::format(", {}", group[number].second);
    if (group.size() > named) points += fmt::format(" and {} more", group.size() - named);
    if (group.size() == status.points.size()) points = "every point";
    text += fmt::format("{:<8} {}\n", label, said);
    if (status.points.size() > 1) text += fmt::format("         at {}\n", points);
  }
  return text;
}

}  // namespace

std::string aligned(const Table& table) {
  std::vector<size_t> widths(table[0].size());
  for (const auto& row : table) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const auto& row : table) {
    for (size_t column = 0; column + 1 < row.size(); ++column) {
      text += fmt::format("{:<{}}  ", row[column], widths[column]);
    }
    text += row.back() + '\n';
  }
  return text;
}

std::string bytes_text(double bytes) { return with_prefix(bytes, "B"); }

std::string duration_text(double seconds) {
  if (!(seconds < 1e10)) return "unknown";
  if (seconds < 59.95) return fmt::format("{:.1f} s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string estimate_text(const Estimate& estimate) {
  const double mean = estimate.mean;
  const double error = estimate.error;
  if (std::isnan(mean)) return "-";
  if (std::isnan(error)) return fmt::format("{:.9g}", mean);
  if (!(error > 1e-14 * std::abs(mean))) return fmt::format("{:.6g}", mean);
  const auto leading = [](double value) { return static_cast<int>(std::floor(std::log10(value))); };
  const int last_digit = leading(error * 100 / 99.5) - 1;
  const int first_digit =
      std::max(last_digit + 1, mean == 0 ? last_digit : leading(std::abs(mean)));
  const int exponent = last_digit > 0 || first_digit < -4 ? first_digit : 0;
  const int decimals = exponent - last_digit;
  // An error that straddles the decimal point shows it.
  const int error_decimals = decimals == 1 ? 1 : 0;
  return fmt::format("{:.{}f}({:.{}f}){}", mean / std::pow(10, exponent), decimals,
                     error / std::pow(10, last_digit + error_decimals), error_decimals,
                     exponent == 0 ? "" : fmt::format("e{}", exponent));
}

std::string progress_text(const Progress& progress) {
  if (progress.tuning) {
    return fmt::format("tuning {} point{}", progress.points_total,
                       progress.points_total == 1 ? "" : "s");
  }
  return fmt::format("{:5.1f}%  {}/{} points  {}  {} left", 100 * progress.fraction(),
                     progress.points_done, progress.points_total,
                     with_prefix(progress.updates_per_second, " hits/s"),
                     duration_text(progress.seconds_left()));
}

std::string results_table(const Status& status) {
  const auto any_has = [&](const char* name) {
    return std::any_of(status.points.begin(), status.points.end(), [&](const Status::Entry& point) {
      return point.summary.find(name) != nullptr;
    });
  };
  const bool sampled = !any_has("total_energy");
  std::vector<const char*> shown{"energy", "phi2", "abs_m", "susceptibility", "binder", "xi"};
  if (!sampled) shown = {"total_energy", "norm"};
  for (const char* name : {"kinetic_energy", "potential_energy", "interaction_energy",
                           "chemical_potential", "particles", "condensate_fraction", "helicity",
                           "vortex_charge", "angular_momentum", "round_trips"}) {
    if (any_has(name)) shown.push_back(name);
  }
  Table table{{"point"}};
  table[0].insert(table[0].end(), shown.begin(), shown.end());
  const bool accepts = sampled && std::ranges::any_of(status.points, [](const auto& point) {
                         return first_of(point.summary, "acceptance").mean != 0;
                       });
  if (sampled) table[0].emplace_back("tau(m2)");
  if (accepts) table[0].emplace_back("accept");
  table[0].emplace_back("warnings");
  for (const Status::Entry& point : status.points) {
    const auto estimate = [&](const char* name) { return first_of(point.summary, name); };
    const auto plain = [](double value, int decimals) {
      return std::isnan(value) ? "-" : fmt::format("{:.{}f}", value, decimals);
    };
    auto& row = table.emplace_back(1, point.id);
    for (const char* name : shown) row.push_back(estimate_text(estimate(name)));
    if (sampled) row.push_back(plain(estimate("m2").tau, 1));
    if (accepts) row.push_back(plain(estimate("acceptance").mean, 2));
    const auto doubts = doubts_of(point.summary);
    row.push_back(doubts.empty() ? "-" : fmt::format("{}", fmt::join(doubts, ", ")));
  }
  return aligned(table);
}

std::string warning_lines(const Status& status) {
  return lines_of(status, "warning:", &Summary::warnings);
}

std::string remark_lines(const Status& status) {
  return lines_of(status, "remark:", &Summary::remarks);
}

}  // namespace phisweep::cli
