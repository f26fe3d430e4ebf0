#include "storage/summary_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <unordered_map>

#include "base/checksum.hpp"
#include "base/file_checksum.hpp"
#include "observables/doubts.hpp"
#include "storage/stored_tables.hpp"
#include "storage/update_json.hpp"

namespace phisweep {
namespace {

// The JSON library writes NaN as null.
Json json_of(const Result& result) {
  const auto part = [&](double Estimate::*member) {
    if (!result.is_array) return Json(result.values[0].*member);
    Json values = Json::array();
    for (const Estimate& estimate : result.values) values.push_back(estimate.*member);
    return values;
  };
  return {{"mean", part(&Estimate::mean)},
          {"error", part(&Estimate::error)},
          {"tau", part(&Estimate::tau)}};
}

void set_unfinished(Json& entry) {
  entry["finished"] = false;
  entry["warnings"].insert(entry["warnings"].begin(),
                           warning_text(doubt::unfinished, "the point is not finished"));
}

Json entry_of(const Point& point, const Summary& summary, bool finished) {
  Json entry = {{"id", point.id},
                {"parameters", Json::parse(point.parameters)},
                {"finished", finished},
                {"replicas", point.replicas},
                {"thermalisation", 0},
                {"measurements", summary.measurements},
                {"observables", Json::object()},
                {"warnings", summary.warnings},
                {"remarks", summary.remarks}};
  for (const Result& result : summary.results) entry["observables"][result.name] = json_of(result);
  if (!summary.slowest.column.empty())
    entry["slowest"] = {{"column", summary.slowest.column}, {"tau", summary.slowest.tau}};
  if (!finished) set_unfinished(entry);
  return entry;
}

[[noreturn]] void fail_as_damaged(const fs::path& folder) {
  throw std::runtime_error(fmt::format("{} is damaged; remove it to run that point again",
                                       (folder / summary_name).string()));
}

// It covers all else in the entry, the other files' checksums included.
std::string own_checksum(Json entry) {
  entry["checksums"].erase(summary_name);
  return checksum_text(checksum(entry.dump()));
}

// The summary in a point's folder, or null if there is none yet.
Json stored_entry(const fs::path& folder) {
  if (!fs::exists(folder / summary_name)) return nullptr;
  Json entry = Json::parse(read_text(folder / summary_name), nullptr, false);
  for (const char* key : {"id", "parameters", "finished", "replicas", "thermalisation",
                          "measurements", "observables", "warnings", "update"}) {
    if (!entry.contains(key)) fail_as_damaged(folder);
  }
  if (!entry.contains("remarks")) {
    Summary released{0, {}, entry.at("warnings")};
    sort_released_warnings(released);
    entry["warnings"] = released.warnings;
    entry["remarks"] = released.remarks;
  }
  return entry;
}

// JSON text with one observable on each line.
std::string entry_text(const Json& entry, const std::string& indent = "") {
  std::vector<std::string> lines;
  for (const auto& [key, value] : entry.items()) {
    const bool nested = indent.empty() && key == "observables" && !value.empty();
    lines.push_back(fmt::format("{}  \"{}\": {}", indent, key,
                                nested ? entry_text(value, "  ") : value.dump()));
  }
  return fmt::format("{{\n{}\n{}}}", fmt::join(lines, ",\n"), indent);
}

void write_entry(const fs::path& folder, Json entry) {
  if (entry.contains("checksums")) {
    const std::string sum = own_checksum(entry);
    entry["checksums"][summary_name] = sum;
  }
  AtomicFile file(folder / summary_name);
  file.append(entry_text(entry) + '\n');
  file.commit();
}

Result result_of(const std::string& name, const Json& json) {
  const bool is_array = json.at("mean").is_array();
  Result result{name, std::vector<Estimate>(is_array ? json.at("mean").size() : 1), is_array};
  for (size_t index = 0; index < result.values.size(); ++index) {
    const auto part = [&](const char* key) {
      const Json& value = is_array ? json.at(key).at(index) : json.at(key);
      return value.is_null() ? Estimate::none : value.get<double>();
    };
    result.values[index] = {part("mean"), part("error"), part("tau")};
  }
  return result;
}

std::string csv_cell(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_number() || value.is_boolean()) return value.dump();
  const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  // A spreadsheet would take these first characters for the start of a formula.
  std::string quoted = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

// The CSV file's columns are grouped, in this order.
enum ColumnGroup { of_parameters, of_progress, of_scalars, of_warnings, of_arrays, column_groups };

// Calls cell(group, column, value) for each CSV cell of an entry.
template <class Cell>
void for_each_cell(const Json& entry, const Cell& cell) {
  cell(of_parameters, "id", entry["id"]);
  for (const auto& [key, value] : entry["parameters"].items()) cell(of_parameters, key, value);
  for (const char* key : {"finished", "replicas", "thermalisation", "measurements"})
    cell(of_progress, key, entry[key]);
  // That of dynamics may differ from point to point. An evolution has its time among its results.
  if (entry.contains("dt") && !entry["observables"].contains("total_energy"))
    cell(of_progress, "dt", entry["dt"]);
  for (const char* key : {"warnings", "remarks"}) {
    const std::vector<std::string> texts = entry[key];
    cell(of_warnings, key, fmt::format("{}", fmt::join(texts, " | ")));
  }
  for (const auto& [name, result] : entry["observables"].items()) {
    const bool is_array = result["mean"].is_array();
    for (size_t index = 0; index < (is_array ? result["mean"].size() : 1); ++index) {
      const std::string column = is_array ? fmt::format("{}_{}", name, index) : name;
      for (const auto& [part, values] : result.items()) {
        cell(is_array ? of_arrays : of_scalars,
             part == "mean" ? column : fmt::format("{}_{}", column, part),
             is_array ? values[index] : values);
      }
    }
  }
}

}  // namespace

void write_point_summary(const fs::path& folder, const Point& point, const PointState& state,
                         uint64_t thermalisation, const Summary& summary, bool finished,
                         const Checksums& checksums) {
  Json entry = entry_of(point, summary, finished);
  entry["thermalisation"] = thermalisation;
  const StoppingDecisions& decisions = state.decisions;
  if (decisions.thermalisation != StoppingDecisions::open)
    entry["thermalised"] = decisions.gave_up == 0;
  if (!point.rules.targets.empty())
    entry["stopped_on_target"] = decisions.measurements != StoppingDecisions::open;
  entry["update"] = to_json(state.update);
  if (point.couplings) entry["tables"] = tables_folder(*point.couplings);
  if (point.particles > 0) entry["tuned_mass2"] = point.action.mass2;
  if (point.motion.dt > 0) entry["dt"] = point.motion.dt;
  entry["sampled_mass2"] = sampled_mass2(point.action, point.lattice(), point.shape.precision);
  if (!checksums.empty()) entry["checksums"] = checksums;
  write_entry(folder, std::move(entry));
}

void mark_unfinished(const fs::path& folder, const Checksums& checksums, bool repeating) {
  Json entry = stored_entry(folder);
  if (entry["finished"] == true) set_unfinished(entry);
  entry["checksums"] = checksums;
  entry.erase("repeating");
  if (repeating) entry["repeating"] = true;
  write_entry(folder, std::move(entry));
  sync_folder(folder);
}

void mark_finished(const fs::path& folder) {
  Json entry = stored_entry(folder);
  entry["finished"] = true;
  entry["warnings"].erase(0);
  entry.erase("repeating");
  write_entry(folder, std::move(entry));
  sync_folder(folder);
}

bool has_released_summary(const fs::path& folder) {
  return !Json::parse(read_text(folder / summary_name)).contains("remarks");
}

std::optional<StoredSummary> read_stored_summary(const fs::path& folder) {
  Json entry = stored_entry(folder);
  if (entry.is_null()) return std::nullopt;
  const Json sums = entry.value("checksums", Json());
  if (!sums.is_null() &&
      (!sums.contains(summary_name) || sums[summary_name] != own_checksum(entry)))
    fail_as_damaged(folder);
  StoredSummary stored{entry.at("finished"),
                       entry.at("replicas"),
                       entry.at("measurements"),
                       take_update(entry.at("update")),
                       {}};
  if (entry.contains("thermalised")) {
    stored.decisions.thermalisation = entry.at("thermalisation");
    stored.decisions.gave_up = static_cast<uint64_t>(!entry.at("thermalised").get<bool>());
  }
  if (entry.value("stopped_on_target", false)) stored.decisions.measurements = stored.measurements;
  if (entry.contains("tuned_mass2")) stored.tuned_mass2 = entry["tuned_mass2"].get<double>();
  if (!sums.is_null()) sums.get_to(stored.checksums);
  stored.checksums.erase(summary_name);
  stored.repeating = entry.contains("repeating");
  return stored;
}

PointStatus read_point_summary(const fs::path& folder, Arrays arrays) {
  const Json entry = stored_entry(folder);
  if (entry.is_null()) return {};
  Summary summary{entry.at("measurements"), {}, entry.at("warnings"), entry.at("remarks")};
  for (const auto& [name, result] : entry.at("observables").items()) {
    if (arrays == Arrays::left_out && result.at("mean").is_array()) continue;
    summary.results.push_back(result_of(name, result));
  }
  return {"", entry.at("finished"), summary};
}

void refresh_point_folders(const fs::path& run_folder, const std::vector<Point>& points) {
  std::error_code absent;
  const auto open = [&](const fs::path& folder) { return fs::directory_iterator(folder, absent); };
  open(run_folder);
  open(run_folder / "points");
  for (const Point& point : points) open(point_folder(run_folder, point.id));
}

void write_run_summary(const fs::path& run_folder, const std::vector<Point>& points) {
  // Entries are read twice rather than held, since a scan's can be large.
  const auto entry_for = [&](const Point& point) {
    Json entry = stored_entry(point_folder(run_folder, point.id));
    if (entry.is_null()) return entry_of(point, {}, false);
    for (const char* key : {"checksums", "repeating"}) entry.erase(key);
    return entry;
  };
  std::array<std::vector<std::string>, column_groups> groups;
  std::unordered_map<std::string, size_t> place;
  AtomicFile json(run_folder / summary_name);
  json.append(fmt::format(R"({{"format": {}, "points": [)", results_format));
  for (const Point& point : points) {
    const Json entry = entry_for(point);
    json.append((&point == points.data() ? "\n" : ",\n") + entry_text(entry));
    for_each_cell(entry, [&](int group, const std::string& column, const Json&) {
      if (place.emplace(column, 0).second) groups[group].push_back(column);
    });
  }
  json.append("\n]}\n");

  std::vector<std::string> cells;
  for (const auto& group : groups) {
    for (const std::string& column : group) {
      place[column] = cells.size();
      cells.push_back(column);
    }
  }
  AtomicFile csv(run_folder / "summary.csv");
  csv.append(fmt::format("{}\n", fmt::join(cells, ",")));
  for (const Point& point : points) {
    cells.assign(cells.size(), "");
    for_each_cell(entry_for(point), [&](int, const std::string& column, const Json& value) {
      cells[place.at(column)] = csv_cell(value);
    });
    csv.append(fmt::format("{}\n", fmt::join(cells, ",")));
  }
  json.commit();
  csv.commit();
}

}  // namespace phisweep
