// This process's surroundings: what mpirun or srun has told it, its memory and its cards.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <optional>

namespace phisweep {

struct Launch {
  int rank = 0;
  std::optional<int> ranks = 1;  // Some launchers do not say, and then only MPI knows.
};

std::optional<int> number_in_environment(const char* name);

Launch launched();
bool launched_by_srun_without_mpi();

// The least of the machine's free memory and the room under each limit of this process's cgroups.
// Tests give a `root` of their own, with its proc/ and sys/.
int64_t host_free_bytes(const std::filesystem::path& root = "/");

// Whether the machine has an NVIDIA card that the user has not hidden, usable or not.
bool has_nvidia_card(const std::filesystem::path& root = "/");

}  // namespace phisweep
