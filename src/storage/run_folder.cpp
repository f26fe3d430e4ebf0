#include "storage/run_folder.hpp"

#include <fmt/format.h>

#include "config/ladders.hpp"
#include "config/point_reader.hpp"
#include "phisweep/observable.hpp"
#include "storage/summary_files.hpp"

namespace phisweep {
namespace {

constexpr const char* record_name = "run.json";
constexpr const char* lock_name = ".lock";
constexpr const char* progress_name = "progress.json";

// Compares without regard to the order of keys.
using Unordered = nlohmann::json;

Json read_record(const fs::path& folder) {
  if (!fs::exists(folder / record_name)) {
    throw InputError(
        fmt::format("{} is not a results folder: it has no {}", folder.string(), record_name));
  }
  Json record = Json::parse(read_text(folder / record_name), nullptr, false);
  if (!record.is_object() || !record["format"].is_number_integer() ||
      !record["points"].is_array()) {
    throw InputError(fmt::format("{} is not a results folder: its {} was not written by phisweep",
                                 folder.string(), record_name));
  }
  if (record["format"] > results_format) {
    throw InputError(
        fmt::format("{} was written by phisweep {}, in a newer format; use that version",
                    folder.string(), record["version"].dump()));
  }
  return record;
}

// Empty if the points are the stored ones.
std::string first_difference(const Json& stored, const std::vector<Point>& points) {
  if (stored.size() != points.size()) {
    return fmt::format("it has {} points, and this run {}", stored.size(), points.size());
  }
  for (size_t number = 0; number < points.size(); ++number) {
    const Unordered before = stored[number].at("settings");
    const Unordered now = Unordered::parse(points[number].settings);
    for (const Unordered& change : Unordered::diff(before, now)) {
      const Unordered::json_pointer place(change["path"].get<std::string>());
      std::string key = place.to_string().substr(1);
      std::replace(key.begin(), key.end(), '/', '.');
      return fmt::format("{} is {} there, and {} here", key,
                         before.contains(place) ? before[place].dump() : "absent",
                         change.contains("value") ? change["value"].dump() : "absent");
    }
    if (stored[number].at("id") != points[number].id) return "it scans other keys";
  }
  return "";
}

bool holds_files(const fs::path& folder) {
  return std::any_of(fs::directory_iterator(folder), {}, [](const fs::directory_entry& entry) {
    const fs::path name = entry.path().filename();
    return name != lock_name && name != std::string(record_name) + ".tmp";
  });
}

void require_disk(const fs::path& folder, const std::vector<Point>& points) {
  double needed = 0;
  for (const Point& point : points) needed += disk_bytes(point);
  fs::path existing = fs::absolute(folder);
  while (!fs::exists(existing)) existing = existing.parent_path();
  const auto available = static_cast<double>(fs::space(existing).available);
  if (needed <= available) return;
  throw InputError(fmt::format(
      "the results need {:.3g} GB, and {} has {:.3g} GB free; lower schedule.measurements or "
      "replicas, set \"save_field\": false, or give --out on another disk",
      needed / 1e9, existing.string(), available / 1e9));
}

void write_record(const fs::path& folder, const Run& run, const std::string& device) {
  Replacement file(folder / record_name);
  const Json head = {{"format", results_format},
                     {"version", version()},
                     {"chain_version", chain_version},
                     {"device", device},
                     {"run_file", Json::parse(run.written)}};
  std::string text = "{\n";
  for (const auto& [key, value] : head.items())
    text += fmt::format("\"{}\": {},\n", key, value.dump());
  text += "\"points\": [";
  for (const Point& point : run.points) {
    text += fmt::format("{}\n{{\"id\": \"{}\", \"settings\": {}}}",
                        &point == run.points.data() ? "" : ",", point.id, point.settings);
  }
  file.append(text + "\n]}\n");
  file.commit();
  sync_folder(folder);
}

}  // namespace

double disk_bytes(const Point& point) {
  const double series = static_cast<double>(point.timetable.rows()) * sizeof(double) *
                        static_cast<double>(row_width(series_columns(point)));
  const auto field = static_cast<double>(point.save_field ? point.shape.field_bytes() : 0);
  return point.replicas * (series + field);
}

RunFolder::RunFolder(fs::path path, const Run& run, const std::string& device)
    : path_(std::move(path)), points_(run.points) {
  inspect(run);
  if (!resumed_) require_disk(path_, points_);
  std::error_code error;
  fs::create_directories(path_, error);
  if (error) throw std::system_error(error, "cannot create " + path_.string());
  if (!lock_.emplace(path_ / lock_name, File::Mode::update).try_lock()) {
    throw InputError(
        fmt::format("{} is being written by another phisweep; wait for it, or give "
                    "another --out",
                    path_.string()));
  }
  if (!resumed_) inspect(run);  // Another run may have come and gone before the lock was taken.
  if (!resumed_) write_record(path_, run, device);
}

void RunFolder::inspect(const Run& run) {
  const auto refuse = [&](const std::string& what) {
    throw InputError(
        fmt::format("--out: {} {}. Give another --out, or move it away", path_.string(), what));
  };
  if (!fs::exists(path_)) return;
  if (!fs::is_directory(path_)) refuse("is a file");
  if (!fs::exists(path_ / record_name)) {
    if (holds_files(path_)) refuse("holds files that are no run's");
    return;
  }
  Json record = read_record(path_);
  if (record["chain_version"] != chain_version) refuse("holds a run of another chain version");
  Json& stored = record["points"];
  if (record["run_file"] == Json::parse(run.written) && stored.size() == points_.size()) {
    PointReader reader(run.directory);
    for (size_t number = 0; number < points_.size(); ++number) {
      Point point = reader.read(stored[number].at("settings"));
      point.id = points_[number].id;
      point.parameters = points_[number].parameters;
      points_[number] = std::move(point);
    }
    form_ladders(points_);
  }
  const std::string difference = first_difference(stored, points_);
  if (!difference.empty()) refuse("holds another run: " + difference);
  resumed_ = true;
}

void RunFolder::write_progress(const Progress& progress, const std::string& device) const {
  const Json json = {{"device", device},
                     {"updates_done", progress.updates_done},
                     {"updates_total", progress.updates_total},
                     {"updates_per_second", progress.updates_per_second}};
  Replacement file(path_ / progress_name);
  file.append(json.dump() + '\n');
  file.commit(Replacement::Durability::survives_kill);
}

Status read_status(const fs::path& folder) {
  const Json record = read_record(folder);
  Status status;
  status.device = record.at("device");
  status.running =
      fs::exists(folder / lock_name) && File(folder / lock_name, File::Mode::read).is_locked();
  Progress& progress = status.progress;
  if (fs::exists(folder / progress_name)) {
    if (const Json json = Json::parse(read_text(folder / progress_name), nullptr, false);
        json.is_object()) {
      status.device = json.at("device");
      progress.updates_done = json.at("updates_done");
      progress.updates_total = json.at("updates_total");
      progress.updates_per_second = json.at("updates_per_second");
    }
  }
  for (const Json& point : record.at("points")) {
    status.points.push_back(read_point_summary(folder, point.at("id")));
    progress.points_done += static_cast<int>(status.points.back().finished);
  }
  progress.points_total = static_cast<int>(status.points.size());
  return status;
}

}  // namespace phisweep
