// Chooses between the GPU and the CPU, alike on all ranks.
#pragma once

#include "cli/commands.hpp"
#include "parallel/placement.hpp"

namespace phisweep::cli {

struct Device {
  std::shared_ptr<const Backend> backend;
  Resources resources;
  bool is_gpu = false;
  std::string reason;

  [[nodiscard]] std::string described() const;
};

class Devices {
 public:
  // All ranks must make one. A process that is alone starts CUDA only once it needs to.
  Devices(const Arguments& arguments, Communicator& communicator);

  // `run` may be empty. Throws InputError if it fits nowhere that is allowed.
  Device choose(const Run& run);
  // The same test, for one point of a run.
  void require_room_for(const Point& point);

  // The CPU threads of this rank.
  [[nodiscard]] int threads() const { return threads_; }

 private:
  [[nodiscard]] Device with_resources(std::shared_ptr<const Backend> backend, bool is_gpu) const;
  // Without a back end if any rank has no GPU; the reason then says why.
  const Device& gpu();

  std::string wanted_;
  Communicator& communicator_;
  Split split_;
  int threads_;
  Device cpu_;
  std::optional<Device> gpu_;
};

}  // namespace phisweep::cli
