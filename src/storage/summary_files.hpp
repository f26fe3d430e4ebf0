// Summaries as JSON and CSV. Each point's folder holds its own entry, and the run's files gather
// them.
#pragma once

#include <optional>

#include "base/file.hpp"
#include "phisweep/summary.hpp"
#include "storage/point_folder.hpp"
#include "storage/point_state.hpp"

namespace phisweep {

inline constexpr int results_format = 1;

// By the name of a file in the point's folder.
using Checksums = std::map<std::string, std::string>;

// `thermalisation` is the number of thermalisation steps made so far.
void write_point_summary(const fs::path& folder, const Point& point, const PointState& state,
                         uint64_t thermalisation, const Summary& summary, bool finished,
                         const Checksums& checksums);
// For a finished point that goes on. Its results stay in the summary, with their files' checksums.
void mark_unfinished(const fs::path& folder, const Checksums& checksums, bool repeating);
// Undoes that.
void mark_finished(const fs::path& folder);
// Whether release 0.1.0 wrote the point's summary.
bool has_released_summary(const fs::path& folder);

// What a point's summary says of its chains.
struct StoredSummary {
  bool finished;
  int replicas;
  uint64_t measurements;
  Update update;
  StoppingDecisions decisions;  // of a finished point
  std::optional<double> tuned_mass2{};
  Checksums checksums{};   // none from release 0.1.0
  bool repeating = false;  // whether it runs again only because another rung of its ladder does

  // Whether the numbers above, and the files, are those of a point that has finished. It may have
  // been extended since.
  [[nodiscard]] bool has_finished_files() const { return finished || !checksums.empty(); }
};
// Throws std::runtime_error, which names the file, if it is damaged.
std::optional<StoredSummary> read_stored_summary(const fs::path& folder);

enum class Arrays { left_out, kept };
// The result's id is left empty.
PointStatus read_point_summary(const fs::path& folder, Arrays arrays = Arrays::left_out);

// Opens each folder, since a network file system may hide other nodes' new files until then.
void refresh_point_folders(const fs::path& run_folder, const std::vector<Point>& points);
void write_run_summary(const fs::path& run_folder, const std::vector<Point>& points);

}  // namespace phisweep
