// This process's surroundings: what mpirun or srun has told it, and the free memory.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <utility>

namespace phisweep {

struct Launch {
  int rank = 0, ranks = 1;
};

inline std::optional<int> number_in_environment(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr) return {};
  return static_cast<int>(std::strtol(text, nullptr, 10));
}

inline Launch launched() {
  constexpr std::array variables{std::pair{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                 std::pair{"PMI_RANK", "PMI_SIZE"},
                                 std::pair{"PMIX_RANK", "SLURM_STEP_NUM_TASKS"}};
  for (const auto& [rank_name, ranks_name] : variables) {
    const auto rank = number_in_environment(rank_name);
    const auto ranks = number_in_environment(ranks_name);
    if (rank && ranks) return {*rank, *ranks};
  }
  return {};
}

inline bool launched_by_srun_without_mpi() {
  return number_in_environment("SLURM_STEP_NUM_TASKS").value_or(1) > 1 && launched().ranks == 1;
}

inline int64_t host_free_bytes() {
  int64_t bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  std::ifstream info("/proc/meminfo");
  for (std::string word; info >> word;) {
    if (int64_t kibibytes = 0; word == "MemAvailable:" && info >> kibibytes)
      bytes = kibibytes << 10;
  }
  if (int64_t limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit) {
    bytes = std::min(bytes, limit);
  }
  return bytes;
}

}  // namespace phisweep
