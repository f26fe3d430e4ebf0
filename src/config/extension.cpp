#include "config/extension.hpp"

#include <fmt/format.h>

#include <map>
#include <set>
#include <utility>

#include "config/point_reader.hpp"
#include "config/readers.hpp"
#include "config/scan.hpp"
#include "storage/summary_files.hpp"

namespace phisweep {
namespace {

// Compares without regard to the order of keys.
using Unordered = nlohmann::json;
using PointsById = std::map<std::string, Unordered>;

// The settings without those that an extension may raise.
Unordered fixed_part(Unordered settings) {
  settings.erase("replicas");
  // An equation's own section fixes its rows, and a longer ramp would be a slower one.
  if (deterministic_equation_in(settings) != nullptr || settings.contains("ramp")) return settings;
  for (const char* key : {"measurements", "steps"}) settings["schedule"].erase(key);
  return settings;
}

// Describes the first setting that differs; empty if none does.
std::string first_difference(const Unordered& stored, const Unordered& given) {
  const Unordered before = fixed_part(stored);
  for (const Unordered& change : Unordered::diff(before, fixed_part(given))) {
    const std::string path = change["path"];
    const Unordered::json_pointer place(path);
    std::string key = path.substr(1, path.ends_with("/-") ? path.size() - 3 : path.size());
    std::replace(key.begin(), key.end(), '/', '.');
    return fmt::format("{} is {} there, and {} here", key,
                       before.contains(place) ? before[place].dump() : "absent",
                       change.contains("value") ? change["value"].dump() : "absent");
  }
  return "";
}

// The stored run file with today's defaults. What differs from that, the user has changed.
PointsById stored_file_read_again(const Json& record, const Run& run) {
  PointsById points;
  try {
    for (const Point& point : parse_run(record.at("run_file").dump(), run.directory).points) {
      points[point.id] = Unordered::parse(point.settings);
    }
  } catch (const InputError&) {
    return points;  // Then only the stored settings can be compared.
  }
  return points;
}

Extent extent_of(const Point& point) { return {point.replicas, point.schedule().measurements}; }

Extent greater_of(const Extent& one, const Extent& other) {
  return {std::max(one.replicas, other.replicas), std::max(one.measurements, other.measurements)};
}

// Nothing, if the point has never finished.
Extent finished_extent(const fs::path& folder) {
  const std::optional<StoredSummary> stored = read_stored_summary(folder);
  if (!stored || !stored->has_finished_files()) return {};
  return {stored->replicas, stored->measurements};
}

std::optional<Extent> first_extent(const Json& stored) {
  if (!stored.contains("began_with")) return std::nullopt;
  return Extent{stored["began_with"].at("replicas"), stored["began_with"].at("measurements")};
}

std::string lowering(const Extent& least, const Extent& given) {
  const auto text = [](const char* key, uint64_t there, uint64_t here) {
    return fmt::format("{} is {} there, and {} here", key, there, here);
  };
  return given.replicas < least.replicas
             ? text("replicas", least.replicas, given.replicas)
             : text("schedule.measurements", least.measurements, given.measurements);
}

[[noreturn]] void refuse_lowering(const std::string& difference) {
  throw InputError(difference + "; it can only be raised");
}

// Gives the point its stored settings, with the extent that it asks for. If it has finished with
// more, it keeps that, and `kept` gains a text that says so.
void continue_point(PointReader& reader, const Json& entry, const fs::path& folder, Point& point,
                    Extension& extension, std::vector<std::string>& kept) {
  Json settings = entry.at("settings");
  const Point stored = reader.read(settings);
  const Extent before = extent_of(stored);
  // An equation of motion keeps the rows that it began with.
  const Extent asked{point.replicas, extent_of(point.samples() ? point : stored).measurements};
  const Extent first = first_extent(entry).value_or(before);
  const Extent finished = greater_of(asked, before) == asked ? Extent{} : finished_extent(folder);
  if (greater_of(asked, first) != asked)
    refuse_lowering(lowering(greater_of(first, finished), asked));
  const Extent extent = greater_of(asked, finished);
  if (extent != asked) kept.push_back(lowering(finished, asked));
  if (extent != first) extension.began_with[point.id] = first;
  extension.grows |= greater_of(extent, before) != before;
  extension.shrinks |= greater_of(extent, before) != extent;

  settings["replicas"] = extent.replicas;
  if (extent.measurements != before.measurements) {
    const Json given = Json::parse(point.settings)["schedule"];
    const bool by_steps = given.contains("steps") && extent.measurements == asked.measurements;
    settings["schedule"].erase(by_steps ? "measurements" : "steps");
    settings["schedule"][by_steps ? "steps" : "measurements"] =
        by_steps ? given["steps"] : Json(extent.measurements);
  }
  Point continued = extent == before ? stored : reader.read(settings);
  continued.id = std::move(point.id);
  continued.notes = std::move(point.notes);
  continued.parameters = std::move(point.parameters);
  point = std::move(continued);
}

// Equal for the rungs of one ladder, and empty for a point that is on none.
std::string ladder_of(const Json& stored) {
  Unordered settings = fixed_part(Unordered::parse(stored.at("settings").dump()));
  const std::string exchange = settings.value("exchange", "");
  return settings["action"].erase(exchange) > 0 ? settings.dump() : "";
}

// Only a point that an extension has added can be left out again, and only until it has finished.
void require_droppable(const Json& stored, const fs::path& folder,
                       const std::set<std::string>& kept_ladders) {
  const std::string id = stored.at("id");
  if (id == "point") throw InputError("it has no scan, and this run has one");
  const std::string lacking = fmt::format("it has the point {}, and this run does not", id);
  if (first_extent(stored) != Extent{} || kept_ladders.contains(ladder_of(stored)))
    throw InputError(lacking);
  if (finished_extent(folder) == Extent{}) return;
  throw InputError(
      fmt::format("{}; it has finished, so scan it too, or remove {}", lacking, folder.string()));
}

// A ladder is one chain, so it can neither gain a rung nor change their order.
void require_same_ladders(const Json& stored, const std::vector<Point>& points) {
  std::map<std::string, size_t> place;
  for (const Json& point : stored) place.emplace(point.at("id"), place.size());
  std::map<size_t, const Point*> rung_below;
  for (const Point& point : points) {
    if (point.rung.count == 1) continue;
    const Point* below = std::exchange(rung_below[point.rung.bottom], &point);
    if (below == nullptr || (!place.contains(point.id) && !place.contains(below->id))) continue;
    if (place.contains(point.id) && place.contains(below->id) && place[below->id] < place[point.id])
      continue;
    throw InputError(
        fmt::format("the ladder of {} has other rungs there, and an exchange cannot "
                    "change its rungs",
                    point.id));
  }
}

}  // namespace

Extension extend(Json record, const Run& run, const fs::path& folder) {
  Extension extension{run.points};
  PointReader reader(run.directory);
  const bool same_file = record.at("run_file") == Json::parse(run.written);
  // The folder's version holds for all its points, and for a run file that names none.
  const int version = record.at("chain_version");
  record["run_file"]["chain_version"] = version;
  for (Json& stored : record.at("points")) stored.at("settings")["chain_version"] = version;
  if (version != run.points.at(0).shape.chain_version &&
      !Json::parse(run.written).contains("chain_version"))
    extension.points =
        parse_run(run.written, run.directory, {fmt::format("chain_version={}", version)}).points;
  std::map<std::string, Point*> given;
  for (Point& point : extension.points) given[point.id] = &point;
  const PointsById read_again = same_file ? PointsById() : stored_file_read_again(record, run);
  std::set<std::string> ladders;
  for (const Json& stored : record.at("points")) {
    if (given.contains(stored.at("id"))) ladders.insert(ladder_of(stored));
  }
  ladders.erase("");
  std::vector<std::string> kept;
  for (const Json& stored : record.at("points")) {
    const std::string id = stored.at("id");
    if (!given.contains(id)) {
      require_droppable(stored, point_folder(folder, id), ladders);
      extension.dropped.push_back(id);
      extension.shrinks = true;
      continue;
    }
    Point& point = *given.extract(id).mapped();
    const Unordered settings = Unordered::parse(point.settings);
    const bool unchanged = same_file || (read_again.contains(id) &&
                                         first_difference(read_again.at(id), settings).empty());
    const std::string difference =
        unchanged ? "" : first_difference(stored.at("settings"), settings);
    if (!difference.empty()) throw InputError(difference);
    continue_point(reader, stored, point_folder(folder, id), point, extension, kept);
  }
  if (kept.size() == record.at("points").size()) refuse_lowering(kept.at(0));
  if (!kept.empty()) {
    extension.notices.push_back(fmt::format(
        "{} of the points had finished with more than this run asks for, and keep it: {}",
        kept.size(), kept[0]));
  }
  for (const auto& [id, added] : given) extension.began_with[id] = {};
  extension.grows |= !given.empty();
  form_ladders(extension.points);
  require_same_ladders(record.at("points"), extension.points);
  return extension;
}

}  // namespace phisweep
