// What mpirun or srun has told this process, read without starting MPI.
#pragma once

#include <array>
#include <cstdlib>
#include <utility>

namespace phisweep {

struct Launch {
  int rank = 0, ranks = 1;
};

inline Launch launched() {
  constexpr std::array variables{std::pair{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                 std::pair{"PMI_RANK", "PMI_SIZE"},
                                 std::pair{"PMIX_RANK", "SLURM_STEP_NUM_TASKS"}};
  for (const auto& [rank_name, ranks_name] : variables) {
    const char* rank = std::getenv(rank_name);
    const char* ranks = std::getenv(ranks_name);
    if (rank != nullptr && ranks != nullptr) return {std::atoi(rank), std::atoi(ranks)};
  }
  return {};
}

}  // namespace phisweep
