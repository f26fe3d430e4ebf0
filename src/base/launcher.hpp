// What mpirun or srun has told this process, read without starting MPI.
#pragma once

#include <array>
#include <cstdlib>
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

}  // namespace phisweep
