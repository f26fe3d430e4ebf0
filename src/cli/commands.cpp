#include "cli/commands.hpp"

#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <nlohmann/json.hpp>

#include "cli/progress_bar.hpp"
#include "cli/text.hpp"
#include "config/json_text.hpp"
#include "diagnostics/bench.hpp"
#include "diagnostics/selftest.hpp"
#include "sampling/stopping.hpp"

namespace phisweep::cli {
namespace {

struct Device {
  std::unique_ptr<Backend> backend;
  bool is_gpu;
  std::string reason;

  [[nodiscard]] std::string described() const { return backend->name() + ", " + reason; }
};

// `run` may be empty. Throws InputError if it fits nowhere that is allowed.
Device choose_device(const Arguments& arguments, const Run& run) {
  std::string reason = "as asked";
  if (arguments.device != "cpu") {
    GpuSearch gpu = find_gpu();
    const bool asked = arguments.device == "gpu";
    if (!gpu.backend && asked) {
      throw InputError(fmt::format("--device gpu: {}; use --device cpu", gpu.why_not));
    }
    reason = "since " + gpu.why_not;
    try {
      if (gpu.backend) {
        require_fit(run, *gpu.backend);
        return {std::move(gpu.backend), true, asked ? "as asked" : "since a usable GPU was found"};
      }
    } catch (const InputError&) {
      if (asked) throw;
      reason = "since the lattice does not fit on the " + gpu.backend->name();
    }
  }
  Device cpu{cpu_backend(arguments.threads), false, reason};
  require_fit(run, *cpu.backend);
  return cpu;
}

// A lattice that fits nowhere is refused before a long scan has filled the memory with points.
Run load(const Arguments& arguments) {
  return load_run(arguments.target, arguments.overrides, [&](const Point& largest) {
    if (ensemble_bytes(largest.shape, 1) <= cpu_backend(arguments.threads)->free_bytes()) return;
    choose_device(arguments, {{largest}, {}, {}});
  });
}

std::atomic<bool> stop_requested = false;

// A second interrupt ends the program at once, which loses only what the last checkpoint lacks.
void stop_on_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) { stop_requested = true; };
  for (const int signal : {SIGTERM, SIGUSR1, SIGINT}) {
    action.sa_flags = signal == SIGINT ? SA_RESTART | SA_RESETHAND : SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
  // A file-size limit should be a write error like any other.
  std::signal(SIGXFSZ, SIG_IGN);
}

std::string steps_text(const Point& point) {
  const uint64_t least = shortest_timetable(point).steps();
  const uint64_t most = point.timetable.steps();
  return least == most ? std::to_string(most) : fmt::format("{}-{}", least, most);
}

void print_results(const Status& status) {
  fmt::print("{}", results_table(status));
  std::fflush(stdout);
  fmt::print(stderr, "{}", warning_lines(status));
}

// A run file that lacks the command's section gets an empty one.
ExitStatus run_with_section(Arguments arguments, const std::string& section) {
  try {
    if (!parse_json(read_run_text(arguments.target)).contains(section))
      arguments.overrides.insert(arguments.overrides.begin(), section + "={}");
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", arguments.target, error.what()));
  }
  return run(arguments);
}

}  // namespace

std::filesystem::path results_folder(const Arguments& arguments) {
  return arguments.out.empty() ? "results" / std::filesystem::path(arguments.target).stem()
                               : std::filesystem::path(arguments.out);
}

std::unique_ptr<Backend> backend_for(const Arguments& arguments) {
  return choose_device(arguments, {}).backend;
}

ExitStatus relax(const Arguments& arguments) { return run_with_section(arguments, "relax"); }
ExitStatus evolve(const Arguments& arguments) { return run_with_section(arguments, "evolve"); }

ExitStatus run(const Arguments& arguments) {
  const Stopwatch clock;
  const Run run = load(arguments);
  const Device device = choose_device(arguments, run);
  ProgressBar bar(arguments.quiet);
  RunOptions options;
  options.folder = results_folder(arguments);
  options.checkpoint_seconds = arguments.checkpoint_seconds;
  options.threads = arguments.threads;
  options.should_stop = [&] { return stop_requested || clock.seconds() >= arguments.time_limit; };
  options.on_progress = [&](const Progress& progress) { bar.show(progress); };
  options.on_notice = [&](const std::string& notice) { bar.say(notice); };
  if (!arguments.quiet) bar.say("device: " + device.described());

  stop_on_signals();
  const Outcome outcome = execute(run, *device.backend, options);
  bar.close();
  print_results(read_status(options.folder));
  if (outcome == Outcome::stopped) {
    bar.say(fmt::format("stopped early; the same command resumes the run in {}",
                        options.folder.string()));
    return resumable;
  }
  if (!arguments.quiet) {
    bar.say(fmt::format("finished in {}; the results are in {}", duration_text(clock.seconds()),
                        options.folder.string()));
  }
  return success;
}

ExitStatus check(const Arguments& arguments) {
  const Run run = load(arguments);
  const Device device = choose_device(arguments, run);
  const Backend& backend = *device.backend;
  Table table{{"point", "lattice", "N", "chains", "steps", "memory/chain", "disk", "kernel"}};
  double disk = 0;
  int64_t chains = 0;
  for (const Point& point : run.points) {
    table.push_back({point.id, fmt::format("{}", fmt::join(point.lattice().sides(), "x")),
                     std::to_string(point.lattice().components), std::to_string(point.replicas),
                     steps_text(point),
                     bytes_text(static_cast<double>(ensemble_bytes(point.shape, 1))),
                     bytes_text(disk_bytes(point)), backend.kernel_for(point.shape)});
    disk += disk_bytes(point);
    chains += point.replicas;
  }
  fmt::print("{}\n{} points, {} chains\ndevice: {}\nmemory: up to {} of {} free\n", aligned(table),
             run.points.size(), chains, device.described(),
             bytes_text(static_cast<double>(peak_bytes(run, backend))),
             bytes_text(static_cast<double>(backend.free_bytes())));
  fmt::print("disk:   {} for the fewest steps, and up to three times that on the way\n",
             bytes_text(disk));
  return success;
}

ExitStatus status(const Arguments& arguments) {
  const Status status = read_status(arguments.target);
  const Progress& progress = status.progress;
  if (progress.points_done == progress.points_total) {
    fmt::print("finished: {} points, on {}\n", progress.points_total, status.device);
  } else if (status.running) {
    fmt::print("running on {}: {}\n", status.device, progress_text(progress));
  } else {
    fmt::print("stopped at {:.1f}%, with {} of {} points finished; run it again to resume\n",
               100 * progress.fraction(), progress.points_done, progress.points_total);
  }
  print_results(status);
  return success;
}

ExitStatus bench(const Arguments& arguments) {
  const Device device = choose_device(arguments, {});
  nlohmann::ordered_json json = {{"version", version()}, {"device", device.backend->name()}};
  if (!arguments.json) {
    fmt::print(
        "{}\nUnless stated: N = 1, float32, hybrid_taus, lambda = 0.5, 4 hits, 1 local sweep\n\n",
        device.backend->name());
  }
  phisweep::bench(*device.backend, !device.is_gpu, arguments.only, [&](const BenchRow& row) {
    json["rows"].push_back(
        {{"work", row.work}, {"value", row.value}, {"unit", row.unit}, {"note", row.note}});
    if (arguments.json) return;
    fmt::print("{:<61} {:>7} {:<15}{}\n", row.work,
               std::isnan(row.value) ? "-" : fmt::format("{:#.4g}", row.value), row.unit, row.note);
    std::fflush(stdout);
  });
  if (arguments.json) fmt::print("{}\n", json.dump(2));
  return success;
}

ExitStatus selftest(const Arguments& arguments) {
  const Device device = choose_device(arguments, {});
  std::unique_ptr<Backend> general;
  std::vector<const Backend*> gpus;
  if (device.is_gpu) {
    general = find_gpu(GpuKernels::general).backend;
    gpus = {device.backend.get(), general.get()};
  } else {
    fmt::print("skipped  the GPU, {}\n", device.reason);
  }
  int passed = 0;
  int failed = 0;
  phisweep::selftest(gpus, arguments.threads, [&](const Check& check) {
    ++(check.passed ? passed : failed);
    fmt::print("{:<8} {}: {}\n", check.passed ? "ok" : "FAILED", check.name, check.detail);
    std::fflush(stdout);
  });
  fmt::print("{} passed, {} failed\n", passed, failed);
  return failed == 0 ? success : failure;
}

}  // namespace phisweep::cli
