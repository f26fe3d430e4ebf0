// From the text of a run file to its points.
#include <fmt/format.h>

#include <set>

#include "config/ladders.hpp"
#include "config/point_reader.hpp"
#include "config/scan.hpp"
#include "phisweep/run.hpp"

namespace phisweep {
namespace {

// An override's value is JSON, or else a word that the shell has stripped of its quotes.
Json override_value(const std::string& text) {
  try {
    return parse_json(text);
  } catch (const InputError&) {
    if (text.starts_with('[') || text.starts_with('{')) throw;
    return parse_json('"' + text + '"');
  }
}

// A value that is set is no longer scanned, or the scan would silently undo it.
void stop_scanning(Json& run, const std::string& path) {
  if (!run.contains("scan")) return;
  const auto erase_from = [&](Json& block) {
    if (!block.is_object()) return;
    for (auto axis = block.begin(); axis != block.end();) {
      axis = full_path(axis.key()) == path ? block.erase(axis) : std::next(axis);
    }
  };
  Json& scan = run["scan"];
  erase_from(scan);
  if (scan.is_array()) std::for_each(scan.begin(), scan.end(), erase_from);
}

void apply_override(Json& run, const std::string& assignment) {
  try {
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos) throw InputError("write it as path=value");
    const std::string key = assignment.substr(0, equals);
    const std::string path =
        full_path(canonical_key(parse_json('"' + key + '"').get<std::string>()));
    Json value = override_value(assignment.substr(equals + 1));
    if (path.starts_with("scan.") && run.value("scan", Json::object()).is_object()) {
      run["scan"][path.substr(5)] = std::move(value);  // A scan's keys hold dots themselves.
      return;
    }
    stop_scanning(run, path);
    at_path(run, path) = std::move(value);
  } catch (const InputError& error) {
    throw InputError(fmt::format("--set {}: {}", assignment, error.what()));
  }
}

std::string describe(const Assignments& assignments) {
  Names parts;
  for (const auto& [key, value] : assignments) {
    parts.push_back(fmt::format("{} = {:.60}", key, value.dump()));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

Point read_point(PointReader& reader, Json settings, const Assignments& scanned) {
  for (const auto& [key, value] : scanned) at_path(settings, full_path(key)) = value;
  Point point = reader.read(settings);

  Json parameters = {{"size", settings["lattice"]["size"]},
                     {"components", settings["lattice"]["components"]}};
  parameters.update(settings["action"]);
  Assignments assignments;
  for (const auto& [key, written] : scanned) {
    Json value = written;
    // The canonical spelling, unless resolving turned a word into an object.
    const Json& resolved = at_path(settings, full_path(key));
    if (!resolved.is_object()) value = resolved;
    if (value.is_string() && resolved.is_object()) value = lower_case(value.get<std::string>());
    parameters[key] = value;
    assignments.emplace_back(key, value);
  }
  point.id = point_id(assignments);
  point.parameters = parameters.dump();
  return point;
}

}  // namespace

std::string version() { return PHISWEEP_VERSION; }

Run parse_run(std::string_view text, const std::filesystem::path& directory,
              const std::vector<std::string>& overrides) {
  Json json = parse_json(text);
  if (!json.is_object()) Value(json, "").expected(R"(an object with "lattice" and "action")");
  for (const std::string& assignment : overrides) apply_override(json, assignment);
  Run run{{}, json.dump(), directory};

  Json scan = json.value("scan", Json::object());
  json.erase("scan");
  PointReader reader(directory);
  std::set<std::string> ids;
  for (const Assignments& assignments : expand_scan({scan, "scan"})) {
    try {
      run.points.push_back(read_point(reader, json, assignments));
    } catch (const InputError& error) {
      if (assignments.empty()) throw;
      throw InputError(
          fmt::format("{}\n  (at the scan's point {})", error.what(), describe(assignments)));
    }
    if (!ids.insert(run.points.back().id).second) {
      throw InputError(fmt::format("scan: holds the point {} twice; remove one, or raise replicas",
                                   run.points.back().id));
    }
  }
  form_ladders(run.points);
  return run;
}

Run load_run(const std::filesystem::path& file, const std::vector<std::string>& overrides) {
  try {
    return parse_run(read_run_text(file), file.parent_path(), overrides);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace phisweep
