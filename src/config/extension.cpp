#include "config/extension.hpp"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "config/point_reader.hpp"
#include "config/readers.hpp"
#include "config/scan.hpp"

namespace phisweep {
namespace {

// Compares without regard to the order of keys.
using Unordered = nlohmann::json;
using PointsById = std::map<std::string, Unordered>;

// The settings without those that an extension may raise.
Unordered fixed_part(Unordered settings) {
  settings.erase("replicas");
  if (equation_in(settings) != nullptr) return settings;  // Its own section fixes its rows.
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

void require_not_lowered(const char* key, uint64_t stored, uint64_t given) {
  if (given >= stored) return;
  throw InputError(
      fmt::format("{} is {} there, and {} here; it can only be raised", key, stored, given));
}

// Returns whether the point grows.
bool continue_point(PointReader& reader, Json settings, Point& point) {
  const Point stored = reader.read(settings);
  require_not_lowered("replicas", stored.replicas, point.replicas);
  require_not_lowered("schedule.measurements", stored.schedule().measurements,
                      point.schedule().measurements);
  const bool grows = point.replicas > stored.replicas ||
                     point.schedule().measurements > stored.schedule().measurements;
  if (grows) {
    const Json given = Json::parse(point.settings);
    settings["replicas"] = point.replicas;
    const bool by_steps = given["schedule"].contains("steps");
    settings["schedule"].erase(by_steps ? "measurements" : "steps");
    const char* length = by_steps ? "steps" : "measurements";
    settings["schedule"][length] = given["schedule"][length];
  }
  Point continued = grows ? reader.read(settings) : stored;
  continued.id = std::move(point.id);
  continued.notes = std::move(point.notes);
  continued.parameters = std::move(point.parameters);
  point = std::move(continued);
  return grows;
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

Extension extend(Json record, const Run& run) {
  Extension extension{run.points, record.at("points").size() < run.points.size()};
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
  for (const Json& stored : record.at("points")) {
    const std::string id = stored.at("id");
    if (!given.contains(id)) {
      throw InputError(id == "point"
                           ? "it has no scan, and this run has one"
                           : fmt::format("it has the point {}, and this run does not", id));
    }
    Point& point = *given[id];
    const Unordered settings = Unordered::parse(point.settings);
    const bool unchanged = same_file || (read_again.contains(id) &&
                                         first_difference(read_again.at(id), settings).empty());
    const std::string difference =
        unchanged ? "" : first_difference(stored.at("settings"), settings);
    if (!difference.empty()) throw InputError(difference);
    extension.grows |= continue_point(reader, stored.at("settings"), point);
  }
  form_ladders(extension.points);
  require_same_ladders(record.at("points"), extension.points);
  return extension;
}

}  // namespace phisweep
