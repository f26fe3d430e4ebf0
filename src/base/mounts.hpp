#pragma once

#include "base/file.hpp"

namespace phisweep {

// Whether the folder is on a network file system that is mounted so that each node has locks of its
// own. `mounts` lists the file systems in the form of fstab(5).
bool has_local_locks(const fs::path& folder, const fs::path& mounts = "/proc/self/mounts");

}  // namespace phisweep
