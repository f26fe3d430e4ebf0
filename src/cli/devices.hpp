// Chooses between the GPU and the CPU. All ranks come to the same choice.
#pragma once

#include "cli/commands.hpp"
#include "parallel/placement.hpp"

namespace phisweep::cli {

struct Device {
  std::shared_ptr<const Backend> backend;
  Resources resources;
  bool is_gpu = false;
  std::string reason;            // why it was chosen
  bool leaves_gpu_idle = false;  // though the user did not ask for that

  [[nodiscard]] std::string described() const;
};

int threads_of_rank(const Arguments& arguments, const Communicator& communicator);

// All ranks call it. Throws InputError if the run fits on no device that is allowed.
std::pair<Run, Device> load_run_and_device(const Arguments& arguments, Communicator& communicator);

// For a command that has no run file and no other ranks.
Device lone_device(const Arguments& arguments);

}  // namespace phisweep::cli
