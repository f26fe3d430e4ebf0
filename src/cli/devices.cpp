#include "cli/devices.hpp"

#include <fmt/core.h>
#include <omp.h>

#include "parallel/messages.hpp"

namespace phisweep::cli {
namespace {

// Ranks that the launcher has not bound to cores of their own divide the node's.
int threads_of_rank(int asked, const Communicator& communicator) {
  if (asked > 0) return asked;
  if (communicator.ranks == 1 || std::getenv("OMP_NUM_THREADS") != nullptr)
    return omp_get_max_threads();
  const int share =
      static_cast<int>(std::thread::hardware_concurrency()) / communicator.local_ranks;
  return std::clamp(share, 1, omp_get_max_threads());
}

}  // namespace

std::string Device::described() const {
  const int ranks = resources.ranks;
  return fmt::format("{}{}, {}", ranks > 1 ? fmt::format("{} ranks of ", ranks) : "",
                     backend->name(), reason);
}

Devices::Devices(const Arguments& arguments, Communicator& communicator)
    : wanted_(arguments.device),
      communicator_(communicator),
      split_(arguments.split.empty() ? Split{} : parse_split(arguments.split)),
      threads_(threads_of_rank(arguments.threads, communicator)),
      cpu_(with_resources(cpu_backend(threads_), false)) {
  if (communicator.ranks == 1) return;
  omp_set_num_threads(threads_);
  if (wanted_ != "cpu") gpu();
}

// A process that is alone plans as if it were each rank of the split, which `check` shows.
Device Devices::with_resources(std::shared_ptr<const Backend> backend, bool is_gpu) const {
  Resources resources = resources_of(*backend, communicator_, split_);
  if (communicator_.ranks == 1)
    resources.ranks = static_cast<int>(std::min<int64_t>(split_.count(), 1 << 20));
  return {std::move(backend), resources, is_gpu, ""};
}

const Device& Devices::gpu() {
  if (gpu_) return *gpu_;
  GpuSearch search = find_gpu(GpuKernels::tuned, communicator_.local_rank);
  try {
    collectively(communicator_, [&] {
      if (!search.backend) throw InputError(search.why_not);
    });
    gpu_ = with_resources(std::move(search.backend), true);
  } catch (const InputError& why_not) {
    gpu_ = {nullptr, {}, false, why_not.what()};
  }
  return *gpu_;
}

Device Devices::choose(const Run& run) {
  Device device = cpu_;
  device.reason = "as asked";
  if (wanted_ != "cpu") {
    const bool asked = wanted_ == "gpu";
    Device card = gpu();
    if (!card.backend && asked)
      throw InputError(fmt::format("--device gpu: {}; use --device cpu", card.reason));
    device.reason = "since " + card.reason;
    try {
      if (card.backend) {
        require_fit(run, card.resources);
        card.reason = asked ? "as asked" : "since a usable GPU was found";
        return card;
      }
    } catch (const InputError&) {
      if (asked) throw;
      device.reason = "since the lattice does not fit on the " + card.backend->name();
    }
  }
  require_fit(run, device.resources);
  return device;
}

void Devices::require_room_for(const Point& point) {
  if (ensemble_bytes(point.shape, 1) > cpu_.resources.bytes) choose({{point}, {}, {}});
}

}  // namespace phisweep::cli
