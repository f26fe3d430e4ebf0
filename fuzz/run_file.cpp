// Any run file and overrides give an InputError, or points that read back to themselves.
// The input is a run file, and each override after a "\n--set ".
#include <boost/algorithm/string/finder.hpp>
#include <boost/algorithm/string/iter_find.hpp>

#include "config/scan.hpp"
#include "phisweep/run.hpp"
#include "support.hpp"

namespace phisweep::fuzz {
namespace {

// Leaves out long scans, which only take time, and start files outside the scratch folder.
bool is_worth_reading(const std::string& text, const Names& overrides) {
  Json run = parse_json(text);
  if (!run.is_object()) return true;
  for (const std::string& assignment : overrides) apply_override(run, assignment);
  const std::string all = run.dump();
  if (all.find("file") != std::string::npos && all.find('/') != std::string::npos) return false;
  return !run.contains("scan") || Scan({run["scan"], "scan"}).size() <= 32;
}

// Reading couplings evaluates them at every site, so they get a small lattice.
void keep_tables_small(const std::string& text, Names& overrides) {
  std::string all = parse_json(text).dump();
  for (const std::string& assignment : overrides) all += assignment;
  if (lower_case(all).find("couplings") == std::string::npos) return;
  constexpr std::array sizes{"size=[7]", "size=[6,2]", "size=[5,4,3]", "size=[3,3,4,3]"};
  overrides.emplace_back(sizes[text.size() % sizes.size()]);
}

void check(const Run& run) {
  const Run again = parse_run(run.written, scratch());
  require(again.points.size() == run.points.size(), "the stored run file has the same points");
  for (size_t number = 0; number < run.points.size(); ++number) {
    const Point& point = run.points[number];
    require(point.id == again.points[number].id && point.settings == again.points[number].settings,
            "the stored run file gives the same settings");
    require(point.id.size() < 200 && !point.id.starts_with('.') &&
                point.id.find_first_of("/\\\"'<>&, \n") == std::string::npos,
            "an id is a plain name");
    require(ensemble_bytes(point.shape, point.rung.count) > 0, "memory is counted in range");
    if (!point.exchange.empty()) continue;
    require(parse_run(point.settings, scratch()).points.at(0).settings == point.settings,
            "resolved settings read back to themselves");
  }
}

}  // namespace
}  // namespace phisweep::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace phisweep;
  const std::string input(data, data + size);
  Names overrides;
  boost::iter_split(overrides, input, boost::first_finder("\n--set "));
  const std::string text = overrides.at(0);
  overrides.erase(overrides.begin());
  Run run;
  try {
    fuzz::keep_tables_small(text, overrides);
    if (!fuzz::is_worth_reading(text, overrides)) return 0;
    run = parse_run(text, fuzz::scratch(), overrides);
  } catch (const InputError&) {
    return 0;
  }
  fuzz::check(run);
  return 0;
}
