// From the text of a run file to its points.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <unordered_map>
#include <unordered_set>

#include "config/point_reader.hpp"
#include "config/scan.hpp"
#include "phisweep/run_file.hpp"

namespace phisweep {
namespace {

// The canonical spelling of a scanned value, without the defaults that reading added to it.
Json respelt(const Json& written, const Json& resolved) {
  if (!resolved.is_object()) return resolved;
  if (written.is_string()) return lower_case(written.get<std::string>());
  Json value = written;
  for (const auto& [key, member] : value.items()) {
    if (resolved.contains(key)) member = respelt(member, resolved[key]);
  }
  return value;
}

// Disorder has a seed of its own, which a scan of the run's seed leaves as it is.
void note_shared_disorder(const Json& written, const Json& resolved, Point& point) {
  for (size_t number = 0; number < resolved.size(); ++number) {
    if (resolved[number]["type"] != "disorder" || written[number].contains("seed")) continue;
    point.notes.push_back(fmt::format(
        "every seed has the same sample of disorder; to average over it, scan couplings.{}.seed",
        number));
  }
}

class ScanReader {
 public:
  ScanReader(Json common, Scan scan, const std::filesystem::path& directory)
      : common_(std::move(common)), scan_(std::move(scan)), reader_(directory) {}

  // Keeps no point, so that a mistake at the end of a long scan costs little memory.
  void check(const LargestPointTest& test) {
    // A range most often goes wrong at an end.
    for (const size_t end : {size_t{0}, scan_.size() - 1}) read_or_locate(end);
    Point largest;
    int64_t most_bytes = 0;
    std::unordered_set<std::string> ids;
    std::unordered_map<std::string, size_t> rungs;
    for (size_t number = 0; number < scan_.size(); ++number) {
      Resolved found = read_or_locate(number);
      const std::string id = point_id(found.scanned);
      if (!ids.insert(id).second) {
        throw InputError(
            fmt::format("scan: holds the point {} twice; remove one, or raise replicas", id));
      }
      if (const int64_t bytes = ensemble_bytes(found.point.shape, 1); bytes > most_bytes) {
        most_bytes = bytes;
        largest = found.point;
      }
      const std::string& exchange = found.point.exchange;
      if (exchange.empty()) continue;
      if (takes_wave_defaults(found.point)) modulated_ladders_.insert(found.ladder());
      if (++rungs[found.ladder()] > max_rungs) {
        throw InputError(fmt::format("exchange: a ladder has more than {} rungs; scan fewer of {}",
                                     max_rungs, exchange));
      }
    }
    if (test) test(largest);
  }

  std::vector<Point> points() {
    std::vector<Point> points;
    points.reserve(scan_.size());
    for (size_t number = 0; number < scan_.size(); ++number) {
      auto [point, settings, scanned] = read_or_locate(number);
      Json parameters = {{"size", settings["lattice"]["size"]},
                         {"components", settings["lattice"]["components"]}};
      parameters.update(settings["action"]);
      for (const auto& [key, value] : scanned) parameters[key] = value;
      point.id = point_id(scanned);
      point.parameters = parameters.dump();
      point.settings = settings.dump();
      points.push_back(std::move(point));
    }
    return points;
  }

 private:
  struct Resolved {
    Point point;
    Json settings;
    Assignments scanned;

    // Equal for the rungs of one ladder.
    [[nodiscard]] std::string ladder() const {
      Assignments others = scanned;
      std::erase_if(others, [&](const auto& each) { return each.first == point.exchange; });
      return point_id(others);
    }
  };

  using WaveDefaults = PointReader::WaveDefaults;

  Resolved read(size_t number, WaveDefaults wave_defaults = WaveDefaults::where_favoured) {
    Resolved found{{}, common_, scan_[number]};
    assign(found.settings, found.scanned);
    const Json written = found.settings.value("couplings", Json::array());
    found.point = reader_.resolve(found.settings, PointReader::Source::run_file, wave_defaults);
    if (std::ranges::count(found.scanned, "seed", &Assignments::value_type::first) > 0)
      note_shared_disorder(written, found.settings["couplings"], found.point);
    for (auto& [key, value] : found.scanned) {
      if (found.settings.contains("ramp") && found.settings["ramp"].contains(key))
        throw InputError(fmt::format("scan: {0} is set by the ramp; scan ramp.{0} instead", key));
      const size_t entries = value.size();
      value = respelt(value, at_path(found.settings, full_path(key)));
      // One that was added by default is no part of the point's name.
      if (key == "observables" && value.size() > entries) value.erase(entries);
    }
    if (wave_defaults != WaveDefaults::always && !found.point.exchange.empty() &&
        modulated_ladders_.contains(found.ladder()))
      return read(number, WaveDefaults::always);
    return found;
  }

  // Whether a message should name the point: if the mistake is in a scanned value, or if another
  // point does not share it.
  bool is_due_to_scan(const std::string& mistake, size_t number) {
    const Assignments scanned = scan_[number];
    if (scanned.empty()) return false;
    if (number > 0) return true;
    for (const auto& [key, value] : scanned) {
      const std::string path = full_path(key);
      if (mistake.starts_with(path + ':') || mistake.starts_with(path + '.')) return true;
    }
    try {
      read(scan_.size() - 1);
      return true;
    } catch (const InputError& error) {
      return error.what() != mistake;
    }
  }

  Resolved read_or_locate(size_t number) {
    try {
      return read(number);
    } catch (const InputError& error) {
      if (!is_due_to_scan(error.what(), number)) throw;
      Names parts;
      for (const auto& [key, value] : scan_[number]) {
        parts.push_back(fmt::format("{:.60} = {:.60}", key, value.dump()));
      }
      throw InputError(
          fmt::format("{}\n  (at the scan's point {})", error.what(), fmt::join(parts, ", ")));
    }
  }

  Json common_;
  Scan scan_;
  PointReader reader_;
  std::unordered_set<std::string> modulated_ladders_;  // check() finds them
};

// It is for editors alone, so it must not reach what is stored or compared.
void drop_schema(Json& run) {
  if (!run.contains("$schema")) return;
  (void)Value(run["$schema"], "$schema").text();
  run.erase("$schema");
}

void require_in_place(const Value& value) {
  const std::string path = full_path(value.path());
  if (path == value.path()) return;
  value.fail(fmt::format(R"(belongs in "{}", or in "scan")", path.substr(0, path.find('.'))));
}

}  // namespace

std::string version() { return PHISWEEP_VERSION; }

Run parse_run(std::string_view text, const std::filesystem::path& directory,
              const std::vector<std::string>& overrides, const LargestPointTest& test) {
  Json json = parse_json(text);
  if (!json.is_object()) Value(json, "").expected(R"(an object with "lattice" and "action")");
  for (const std::string& assignment : overrides) apply_override(json, assignment);
  drop_schema(json);
  Run run{{}, json.dump(), directory};

  Json products = json.contains("scan") ? std::move(json["scan"]) : Json::object();
  json.erase("scan");
  for (const auto& [key, value] : json.items()) {
    require_in_place({value, key});
    require_brief({value, key});
  }
  ScanReader reader(std::move(json), Scan({products, "scan"}), directory);
  reader.check(test);
  run.points = reader.points();
  form_ladders(run.points);
  return run;
}

Run load_run(const std::filesystem::path& file, const std::vector<std::string>& overrides,
             const LargestPointTest& test) {
  try {
    return parse_run(read_run_text(file), file.parent_path(), overrides, test);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace phisweep
