// Where a point's files are.
#pragma once

#include "base/file.hpp"

namespace phisweep {

inline constexpr const char* summary_name = "summary.json";
inline constexpr const char* newest_checkpoint = "checkpoint";
inline constexpr const char* previous_checkpoint = "checkpoint.previous";

inline fs::path point_folder(const fs::path& run_folder, const std::string& id) {
  return run_folder / "points" / id;
}

// The equilibrium that a quench starts from is stored as a point of its own.
inline fs::path start_folder_in(const fs::path& point_folder) { return point_folder / "start"; }

}  // namespace phisweep
