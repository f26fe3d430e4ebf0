#include "base/mounts.hpp"

#include <mntent.h>

#include <algorithm>
#include <array>
#include <vector>

namespace phisweep {

bool has_local_locks(const fs::path& folder, const fs::path& mounts) {
  // The first three are NFS's, and the last is Lustre's.
  constexpr std::array local_options{"nolock", "local_lock=all", "local_lock=posix", "localflock"};
  const std::string place = (fs::weakly_canonical(folder) / "").string();
  FILE* const table = ::setmntent(mounts.c_str(), "r");
  if (table == nullptr) return false;
  bool local = false;
  size_t longest = 0;
  std::vector<char> line(1 << 16);
  for (mntent mount{}; ::getmntent_r(table, &mount, line.data(), 1 << 16) != nullptr;) {
    const std::string root = (fs::path(mount.mnt_dir) / "").string();
    if (root.size() < longest || !place.starts_with(root)) continue;
    longest = root.size();
    local = std::ranges::any_of(
        local_options, [&](const char* option) { return ::hasmntopt(&mount, option) != nullptr; });
  }
  ::endmntent(table);
  return local;
}

}  // namespace phisweep
