#include "base/host.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>
#include <utility>

namespace phisweep {
namespace {

// From a file whose lines are each a name and a number.
std::optional<int64_t> number_after(std::string_view name, const std::filesystem::path& file) {
  std::ifstream lines(file);
  for (std::string word; lines >> word;) {
    if (int64_t number = 0; word == name && lines >> number) return number;
  }
  return {};
}

struct CgroupFiles {
  const char* marker;  // in /proc/self/cgroup, before the group's path
  const char* mount;
  const char* limit;
  const char* used;  // in memory.stat. Cached files do not count, as they make way.
};

constexpr std::array cgroup_versions{
    CgroupFiles{"0::/", "sys/fs/cgroup", "memory.max", "anon"},
    CgroupFiles{":memory:/", "sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"}};

// Slurm sets its limit on the job, some levels above the task's own group.
int64_t room_in_cgroup(const std::filesystem::path& mount, std::filesystem::path group,
                       const CgroupFiles& files) {
  int64_t room = INT64_MAX;
  for (;; group = group.parent_path()) {
    if (int64_t limit = 0; std::ifstream(mount / group / files.limit) >> limit) {
      const int64_t used = number_after(files.used, mount / group / "memory.stat").value_or(0);
      room = std::clamp<int64_t>(limit - used, 0, room);
    }
    if (!group.has_relative_path()) return room;
  }
}

}  // namespace

std::optional<int> number_in_environment(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr) return {};
  return static_cast<int>(std::strtol(text, nullptr, 10));
}

Launch launched() {
  constexpr std::array variables{
      std::pair{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, std::pair{"PMI_RANK", "PMI_SIZE"},
      std::pair{"PMIX_RANK", "SLURM_STEP_NUM_TASKS"}, std::pair{"PMI_ID", "PMI_SIZE"}};
  Launch found;
  for (const auto& [rank_name, ranks_name] : variables) {
    const std::optional<int> rank = number_in_environment(rank_name);
    if (!rank) continue;
    found = {*rank, number_in_environment(ranks_name)};
    if (found.ranks) break;
  }
  return found;
}

bool launched_by_srun_without_mpi() {
  return number_in_environment("SLURM_STEP_NUM_TASKS").value_or(1) > 1 && launched().ranks == 1;
}

int64_t host_free_bytes(const std::filesystem::path& root) {
  const std::optional<int64_t> kibibytes = number_after("MemAvailable:", root / "proc/meminfo");
  int64_t bytes =
      kibibytes ? *kibibytes << 10 : int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    for (const CgroupFiles& files : cgroup_versions) {
      const std::string_view marker = files.marker;
      if (const size_t at = line.find(marker); at != std::string::npos) {
        bytes = std::min(
            bytes, room_in_cgroup(root / files.mount, line.substr(at + marker.size()), files));
      }
    }
  }
  return bytes;
}

bool has_nvidia_card(const std::filesystem::path& root) {
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible != nullptr && (*visible == 0 || *visible == '-')) return false;
  std::error_code unreadable;
  // The second is how the Windows Subsystem for Linux shows one.
  return exists(root / "dev/nvidiactl", unreadable) ||
         exists(root / "usr/lib/wsl/lib/libcuda.so.1", unreadable);
}

}  // namespace phisweep
