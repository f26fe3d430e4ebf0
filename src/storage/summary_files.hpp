// Summaries as JSON and CSV. Each point's folder holds its own entry, and the run's files gather
// them.
#pragma once

#include "phisweep/run.hpp"
#include "storage/file.hpp"

namespace phisweep {

inline constexpr int results_format = 1;
inline constexpr const char* summary_name = "summary.json";

inline fs::path point_folder(const fs::path& run_folder, const std::string& id) {
  return run_folder / "points" / id;
}

void write_point_summary(const fs::path& folder, const Point& point, const Update& update,
                         const Summary& summary, bool finished);
// The update that a finished point ran with.
std::optional<Update> update_if_finished(const fs::path& folder);
Status::Entry read_point_summary(const fs::path& run_folder, const std::string& id);

void write_run_summary(const fs::path& run_folder, const std::vector<Point>& points);

}  // namespace phisweep
