#include "driver/run_folder.hpp"

#include <fmt/format.h>

#include "base/checksum.hpp"
#include "base/file_checksum.hpp"
#include "base/mounts.hpp"
#include "driver/stopping.hpp"
#include "observables/series_row.hpp"
#include "storage/stored_tables.hpp"
#include "storage/summary_files.hpp"

namespace phisweep {
namespace {

constexpr const char* record_name = "run.json";
constexpr const char* lock_name = ".lock";
constexpr const char* progress_name = "progress.json";

Json read_record(const fs::path& folder) {
  if (!fs::exists(folder / record_name)) {
    throw InputError(
        fmt::format("{} is not a results folder: it has no {}", folder.string(), record_name));
  }
  Json record = Json::parse(read_text(folder / record_name), nullptr, false);
  if (!record.is_object() || !record["format"].is_number_integer() ||
      !record["points"].is_array()) {
    throw InputError(
        fmt::format("{} is not a results folder: its {} is damaged, or was not written by phisweep",
                    folder.string(), record_name));
  }
  if (record["format"] > results_format) {
    throw InputError(
        fmt::format("{} was written by phisweep {}, in a newer format; use that version",
                    folder.string(), record["version"].dump()));
  }
  return record;
}

constexpr std::string_view checksum_key = "{\n\"checksum\": ";

// The start of run.json, which covers the rest of its text.
std::string record_start(std::string_view rest) {
  return fmt::format("{}\"{}\",\n", checksum_key, checksum_text(checksum(rest)));
}

// It begins otherwise if release 0.1.0 wrote it, or if a user's tool has written it anew.
void require_whole_record(const fs::path& path) {
  const std::string text = read_text(path);
  if (!text.starts_with(checksum_key)) return;
  const size_t rest = std::min(record_start("").size(), text.size());
  if (text.starts_with(record_start(std::string_view(text).substr(rest)))) return;
  throw InputError(
      fmt::format(R"({} is damaged, or was edited; to use it as it is, remove its line "checksum")",
                  path.string()));
}

bool holds_files(const fs::path& folder) {
  return std::any_of(fs::directory_iterator(folder), {}, [](const fs::directory_entry& entry) {
    const fs::path name = entry.path().filename();
    return name != lock_name && name != std::string(record_name) + ".tmp";
  });
}

double bytes_in_folder(const fs::path& folder) {
  double bytes = 0;
  if (!fs::exists(folder)) return bytes;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) bytes += static_cast<double>(entry.file_size());
  }
  return bytes;
}

void require_disk(const fs::path& folder, const std::vector<Point>& points) {
  double needed = -bytes_in_folder(folder);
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

void write_record(const fs::path& folder, const Run& run, const Extension& extension,
                  const std::string& device) {
  const std::vector<Point>& points = extension.points;
  AtomicFile file(folder / record_name);
  const Json head = {{"format", results_format},
                     {"version", version()},
                     {"chain_version", points.at(0).shape.chain_version},
                     {"device", device},
                     {"run_file", Json::parse(run.written)}};
  std::string text;
  for (const auto& [key, value] : head.items())
    text += fmt::format("\"{}\": {},\n", key, value.dump());
  text += "\"points\": [";
  for (const Point& point : points) {
    text += fmt::format("{}\n{{\"id\": \"{}\", \"settings\": {}",
                        &point == points.data() ? "" : ",", point.id, point.settings);
    if (const auto first = extension.began_with.find(point.id);
        first != extension.began_with.end()) {
      text += fmt::format(R"(, "began_with": {{"replicas": {}, "measurements": {}}})",
                          first->second.replicas, first->second.measurements);
    }
    text += '}';
  }
  text += "\n]}\n";
  file.append(record_start(text) + text);
  file.commit();
  sync_folder(folder);
}

}  // namespace

double disk_bytes(const Point& point) {
  const MeasurementSchedule schedule = shortest_schedule(point);
  const double series = static_cast<double>(schedule.stored_rows(schedule.rows())) *
                        sizeof(double) * static_cast<double>(row_width(series_columns(point)));
  double fields = point.save_field ? 1 : 0;
  for (const auto& observable : point.observables) {
    fields += static_cast<double>(observable->fields_kept(schedule, schedule.rows()));
  }
  return point.replicas * (series + fields * static_cast<double>(point.shape.field_bytes())) +
         (point.start.before ? disk_bytes(*point.start.before) : 0);
}

RunFolder::RunFolder(fs::path path, const Run& run, const std::string& device)
    : path_(std::move(path)), extension_{run.points} {
  // A run's folder is inspected under its lock. Any other is also inspected first, so that a
  // refusal leaves no lock file in it.
  if (!fs::exists(path_ / record_name)) {
    inspect(run);
    require_disk(path_, points());
  } else {
    (void)read_record(path_);
  }
  std::error_code error;
  fs::create_directories(path_, error);
  if (error) throw std::system_error(error, "cannot create " + path_.string());
  const File::Lock lock = lock_.emplace(path_ / lock_name, File::Mode::update).try_lock();
  if (lock == File::Lock::held_by_another) {
    throw InputError(
        fmt::format("{} is being written by another phisweep; wait for it, or give another --out",
                    path_.string()));
  }
  inspect(run);
  if (extended()) require_disk(path_, points());
  notices_ = extension_.notices;
  if (resumed_)
    std::ranges::move(mend_stored_tables(path_, points()), std::back_inserter(notices_));
  if (extension_.shrinks) notices_.emplace_back("lowering an extension that had not finished");
  if (lock == File::Lock::unsupported || has_local_locks(path_)) {
    notices_.push_back(fmt::format(
        "warning: the file system of {} has no locks{}, so a second run into this folder would go "
        "unnoticed, and the two would collide",
        path_.string(), lock == File::Lock::unsupported ? "" : " between nodes"));
  }
  for (const std::string& id : extension_.dropped) fs::remove_all(point_folder(path_, id));
  if (extended() || extension_.shrinks || !resumed_) write_record(path_, run, extension_, device);
  lock_->share_lock();
  keep_tables_in(path_, extension_.points);
}

RunFolder::RunFolder(fs::path path, const Run& run)
    : path_(std::move(path)), extension_{run.points} {
  if (!fs::exists(path_ / record_name)) {
    throw InputError(
        fmt::format("--out: {} must be on a file system that all ranks share", path_.string()));
  }
  lock_.emplace(path_ / lock_name, File::Mode::update).share_lock();
  inspect(run);
  keep_tables_in(path_, extension_.points);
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
  if (record["chain_version"] > chain_version) refuse("holds a run of a later chain version");
  require_whole_record(path_ / record_name);
  try {
    extension_ = extend(record, run, path_);
  } catch (const InputError& difference) {
    refuse(fmt::format("holds another run: {}", difference.what()));
  }
  resumed_ = true;
}

void RunFolder::write_progress(const Progress& progress, const std::string& device) const {
  const Json json = {{"device", device},
                     {"updates_done", progress.updates_done},
                     {"updates_total", progress.updates_total},
                     {"updates_per_second", progress.updates_per_second}};
  AtomicFile file(path_ / progress_name);
  file.append(json.dump() + '\n');
  file.commit(AtomicFile::Durability::survives_kill);
}

Status read_status(const fs::path& folder) {
  const Json record = read_record(folder);
  Status status;
  status.device = record.at("device");
  status.running =
      fs::exists(folder / lock_name) && File(folder / lock_name, File::Mode::read).is_locked();
  Progress& progress = status.progress;
  const std::string text =
      fs::exists(folder / progress_name) ? read_text(folder / progress_name) : "";
  if (const Json json = Json::parse(text, nullptr, false); json.is_object()) {
    status.device = json.at("device");
    progress.updates_done = json.at("updates_done");
    progress.updates_total = json.at("updates_total");
    progress.updates_per_second = json.at("updates_per_second");
  }
  for (const Json& point : record.at("points")) {
    status.points.push_back(read_point_summary(point_folder(folder, point.at("id"))));
    status.points.back().id = point.at("id");
    progress.points_done += static_cast<int>(status.points.back().finished);
  }
  progress.points_total = static_cast<int>(status.points.size());
  return status;
}

}  // namespace phisweep
