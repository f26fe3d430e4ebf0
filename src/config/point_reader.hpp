#pragma once

#include <map>

#include "base/section.hpp"
#include "chain/updater.hpp"
#include "couplings/coupling_reader.hpp"
#include "phisweep/point.hpp"

namespace phisweep {

// Whether a new point has the observable `modulation` and the start `mixed` by default.
bool takes_wave_defaults(const Point& point);

// Reads run files that have no scan.
class PointReader {
 public:
  explicit PointReader(std::filesystem::path directory) : directory_(std::move(directory)) {}

  // Settings are a run file's, a results folder's, or those of the equilibrium before an evolution.
  enum class Source { run_file, folder, before_evolving };
  // Where those defaults apply. Stored settings hold what they began with, and a ladder's rungs
  // must all have the same.
  enum class WaveDefaults { where_favoured, always, never };

  // Leaves `settings` resolved. The point has no id, parameters or text of its settings yet.
  Point resolve(Json& settings, Source source = Source::run_file,
                WaveDefaults wave_defaults = WaveDefaults::where_favoured);
  // For a results folder's settings. The point gets their text too.
  Point read(Json& settings);

 private:
  void read_model(const Section& run, bool has_time, Point& point);
  Start read_start(const Value& value, const Point& point, const Updater* equation);
  Start read_quench(const Value& value, const Json& settings, WaveDefaults wave_defaults);

  std::filesystem::path directory_;
  CouplingReader couplings_;
  std::map<std::string, uint64_t> checksums_;  // of start files, which many points may share
  std::map<std::string, double> intensities_;  // likewise, by their path and the lattice
};

}  // namespace phisweep
