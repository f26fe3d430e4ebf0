#include "cli/devices.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <set>

#include "base/host.hpp"
#include "base/json_text.hpp"

namespace phisweep::cli {
namespace {

class Devices {
 public:
  // All ranks must make one. A process that is alone starts CUDA only once it needs to.
  Devices(const Arguments& arguments, Communicator& communicator)
      : wanted_(arguments.device),
        communicator_(communicator),
        split_(arguments.split.empty() ? Split{} : parse_split(arguments.split)) {
    const int threads = threads_of_rank(arguments, communicator);
    cpu_ = with_resources(cpu_backend(threads), false);
    omp_set_num_threads(threads);  // for the tables, which reading a run file builds
    if (communicator.ranks == 1) return;
    if (wanted_ != "cpu") gpu();
  }

  // `run` may be empty.
  Device choose(const Run& run) {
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
    device.leaves_gpu_idle = wanted_ != "cpu" && has_nvidia_card();
    return device;
  }

  void require_room_for(const Point& point) {
    if (ensemble_bytes(point.shape, 1) > cpu_.resources.bytes) choose({{point}, {}, {}});
  }

 private:
  // A lone process assumes as many ranks as --split names, so that `check` needs no mpirun.
  [[nodiscard]] Device with_resources(std::shared_ptr<const Backend> backend, bool is_gpu) const {
    Resources resources = resources_of(*backend, communicator_, split_);
    if (communicator_.ranks == 1)
      resources.ranks = static_cast<int>(std::min<int64_t>(split_.count(), 1 << 20));
    return {std::move(backend), resources, is_gpu, ""};
  }

  // Without a back end if any rank has no GPU; the reason then says why.
  const Device& gpu() {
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

  std::string wanted_;
  Communicator& communicator_;
  Split split_;
  Device cpu_;
  std::optional<Device> gpu_;
};

// Even --quiet shows it: the CPU may take a hundred times as long.
void warn_of_idle_gpu(const Device& device) {
  if (!device.leaves_gpu_idle) return;
  fmt::print(stderr,
             "warning: this machine has an NVIDIA GPU, but phisweep uses the CPU, {}. To use the "
             "CPU without this warning, give --device cpu\n",
             device.reason);
}

// `relax` and `evolve` add an empty section of their name to a run file that lacks it.
std::vector<std::string> overrides_for(const Arguments& arguments) {
  std::vector<std::string> overrides = arguments.overrides;
  const std::string& section = arguments.command;
  if (section != "relax" && section != "evolve") return overrides;
  try {
    if (!parse_json(read_run_text(arguments.target)).contains(section))
      overrides.insert(overrides.begin(), section + "={}");
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", arguments.target, error.what()));
  }
  return overrides;
}

void print_notes(const Run& run) {
  std::set<std::string> told;
  for (const Point& point : run.points) {
    for (const std::string& note : point.notes) {
      if (told.insert(note).second) fmt::print(stderr, "note: {}\n", note);
    }
  }
}

}  // namespace

std::string Device::described() const {
  const int ranks = resources.ranks;
  return fmt::format("{}{}, {}", ranks > 1 ? fmt::format("{} ranks of ", ranks) : "",
                     backend->name(), reason);
}

// Ranks that the launcher has not bound to cores of their own divide the node's.
int threads_of_rank(const Arguments& arguments, const Communicator& communicator) {
  if (arguments.threads > 0) return arguments.threads;
  if (communicator.ranks == 1 || std::getenv("OMP_NUM_THREADS") != nullptr)
    return omp_get_max_threads();
  const int share =
      static_cast<int>(std::thread::hardware_concurrency()) / communicator.local_ranks;
  return std::clamp(share, 1, omp_get_max_threads());
}

// A lattice that fits nowhere is refused early, before a long scan fills the memory with points.
std::pair<Run, Device> load_run_and_device(const Arguments& arguments, Communicator& communicator) {
  Devices devices(arguments, communicator);
  std::pair<Run, Device> loaded;
  collectively(communicator, [&] {
    loaded.first = load_run(arguments.target, overrides_for(arguments),
                            [&](const Point& largest) { devices.require_room_for(largest); });
    loaded.second = devices.choose(loaded.first);
  });
  if (communicator.rank == 0) print_notes(loaded.first);
  if (communicator.rank == 0) warn_of_idle_gpu(loaded.second);
  return loaded;
}

Device lone_device(const Arguments& arguments) {
  Device device = Devices(arguments, *self_communicator()).choose({});
  warn_of_idle_gpu(device);
  return device;
}

}  // namespace phisweep::cli
