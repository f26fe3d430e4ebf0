#include "cli/commands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <atomic>
#include <csignal>

#include "base/host.hpp"
#include "base/json_text.hpp"
#include "cli/devices.hpp"
#include "cli/progress_bar.hpp"
#include "cli/text.hpp"
#include "diagnostics/bench.hpp"
#include "diagnostics/selftest.hpp"
#include "driver/stopping.hpp"
#include "parallel/ranks.hpp"

namespace phisweep::cli {
namespace {

// `check` only plans, so it accepts a split without the ranks for it.
std::unique_ptr<Communicator> join_ranks(const Arguments& arguments, bool only_planning) {
  auto communicator = launched().ranks == 1 ? self_communicator() : join_launched_ranks();
  const int ranks = communicator->ranks;
  if (launched_by_srun_without_mpi() && !arguments.quiet) {
    fmt::print(stderr,
               "srun started this task without MPI, so it runs alone; to join the tasks as ranks, "
               "set SLURM_MPI_TYPE=pmix\n");
  }
  const int64_t needed = arguments.split.empty() ? ranks : parse_split(arguments.split).count();
  if (needed != ranks && !(only_planning && ranks == 1)) {
    throw InputError(
        fmt::format("--split {}: needs {} rank{}, and this run has {}; start it with mpirun -n {}",
                    arguments.split, needed, needed == 1 ? "" : "s", ranks, needed));
  }
  return communicator;
}

std::atomic<bool> stop_requested = false;

// A second Ctrl-C ends the program at once, which loses only the work since the last checkpoint.
void stop_on(int signal) {
  struct sigaction action {};
  action.sa_handler = [](int) { stop_requested = true; };
  action.sa_flags = signal == SIGINT ? SA_RESTART | SA_RESETHAND : SA_RESTART;
  sigaction(signal, &action, nullptr);
}

std::string steps_text(const Point& point) {
  const uint64_t least = shortest_schedule(point).steps();
  const uint64_t most = point.schedule().steps();
  return least == most ? std::to_string(most) : fmt::format("{}-{}", least, most);
}

void print_results(const Status& status, bool quiet) {
  fmt::print("{}", results_table(status));
  std::fflush(stdout);
  fmt::print(stderr, "{}{}", quiet ? "" : remark_lines(status), warning_lines(status));
}

}  // namespace

std::filesystem::path results_folder(const Arguments& arguments) {
  return arguments.out.empty() ? "results" / std::filesystem::path(arguments.target).stem()
                               : std::filesystem::path(arguments.out);
}

ExitStatus run(const Arguments& arguments) {
  const Stopwatch clock;
  // A scheduler's warning must lead to exit 75 even during a long load. Other signals end that.
  stop_on(SIGUSR1);
  const std::unique_ptr<Communicator> communicator = join_ranks(arguments, false);
  const auto [run, device] = load_run_and_device(arguments, *communicator);
  ProgressBar bar(arguments.quiet);
  RunOptions options;
  options.folder = results_folder(arguments);
  options.checkpoint_seconds = arguments.checkpoint_seconds;
  options.threads = threads_of_rank(arguments, *communicator);
  options.should_stop = [&] { return stop_requested || clock.seconds() >= arguments.time_limit; };
  options.on_progress = [&](const Progress& progress) { bar.show(progress); };
  options.on_notice = [&](const std::string& notice) { bar.say(notice); };
  if (!arguments.quiet && communicator->rank == 0) bar.say("device: " + device.described());

  stop_on(SIGUSR1);  // MPICH has put in a handler of its own.
  stop_on(SIGTERM);
  stop_on(SIGINT);
  // A file-size limit should be a write error like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  const std::optional<Outcome> outcome =
      communicator->ranks == 1
          ? execute(run, *device.backend, options)
          : execute_on_ranks(run, *device.backend, options, device.resources, *communicator);
  if (!outcome) return success;
  bar.close();
  print_results(read_status(options.folder), arguments.quiet);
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
  const std::unique_ptr<Communicator> communicator = join_ranks(arguments, true);
  const auto [run, device] = load_run_and_device(arguments, *communicator);
  if (communicator->rank != 0) return success;
  const Backend& backend = *device.backend;
  Table table{{"point", "lattice", "N", "chains", "steps", "memory/chain", "disk", "kernel"}};
  Json listed = Json::array();
  double disk = 0;
  int64_t chains = 0;
  for (const Point& point : run.points) {
    const std::optional<Split> split = place(point, device.resources).split;
    const int64_t bytes =
        split ? subdomain_bytes(point.shape, *split, 1) : ensemble_bytes(point.shape, 1);
    const std::string kernel = backend.kernel_for(point.shape);
    const std::string grid = split ? split_text(split->ranks, point.lattice().dimensions) : "";
    if (arguments.json) {
      listed.push_back({{"id", point.id},
                        {"parameters", Json::parse(point.parameters)},
                        {"settings", Json::parse(point.settings)},
                        {"chains", point.replicas},
                        {"steps", {shortest_schedule(point).steps(), point.schedule().steps()}},
                        {"bytes_per_chain", bytes},
                        {"disk_bytes", disk_bytes(point)},
                        {"kernel", kernel},
                        {"split", split ? Json(grid) : Json()}});
      continue;
    }
    table.push_back({point.id, fmt::format("{}", fmt::join(point.lattice().sides(), "x")),
                     std::to_string(point.lattice().components), std::to_string(point.replicas),
                     steps_text(point),
                     bytes_text(static_cast<double>(bytes)) + (split ? "/rank" : ""),
                     bytes_text(disk_bytes(point)),
                     split ? fmt::format("{}, split {}", kernel, grid) : kernel});
    disk += disk_bytes(point);
    chains += point.replicas;
  }
  if (arguments.json) {
    const Json all = {
        {"version", version()}, {"device", backend.name()}, {"points", std::move(listed)}};
    fmt::print("{}\n", all.dump(2));
    return success;
  }
  fmt::print("{}\n{} points, {} chains\ndevice: {}\n", aligned(table), run.points.size(), chains,
             device.described());
  const std::string free = bytes_text(static_cast<double>(device.resources.bytes));
  if (device.resources.ranks > 1) {
    fmt::print("memory: {} free for each rank\n", free);
  } else {
    fmt::print("memory: up to {} of {} free\n",
               bytes_text(static_cast<double>(peak_bytes(run, backend))), free);
  }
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
  print_results(status, false);
  return success;
}

ExitStatus bench(const Arguments& arguments) {
  const Device device = lone_device(arguments);
  Json json = {{"version", version()}, {"device", device.backend->name()}};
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
  const Device device = lone_device(arguments);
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
