#include "diagnostics/bench.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "observables/standard.hpp"
#include "phisweep/run.hpp"
#include "sampling/pilot.hpp"
#include "sampling/stopwatch.hpp"

namespace phisweep {
namespace {

constexpr double timed_seconds = 0.06;
constexpr int repeats = 5;

// Departures from the standard work, as --set would give them.
using Settings = std::vector<std::string>;

Run standard_run(const Settings& settings) {
  return parse_run(R"({"action": {"mass2": 0.25, "gamma": 6, "lambda": 0.5}, "replicas": 1,
    "update": {"hits": 4}, "schedule": {"interval": 100}})",
                   ".", settings);
}

std::string cube(int side, int dimensions = 3) {
  return fmt::format("size=[{}]", fmt::join(std::vector(dimensions, side), ","));
}

// Times rows of `interval` steps and one measurement, near equilibrium.
class Timer {
 public:
  Timer(const Point& point, const Backend& backend)
      : point_(point), update_(tune({&point}, backend)[0]) {
    std::vector<Chain> chains;
    chains.reserve(point.replicas);
    for (int replica = 0; replica < point.replicas; ++replica) {
      chains.push_back({point.action, update_, chain_key(point, replica)});
    }
    ensemble_ = backend.create(point.shape, chains);
    for (int replica = 0; replica < point.replicas; ++replica) {
      ensemble_->fill(replica, {.deviation = 0.3});
    }
    time(1, ceil_div(200, update_.hits_per_step()));
  }

  double seconds_per_row(uint64_t interval) {
    const int rows = static_cast<int>(std::min(timed_seconds / time(1, interval), 1e4)) + 1;
    std::array<double, repeats> times{};
    for (double& seconds : times) seconds = time(rows, interval) / rows;
    std::sort(times.begin(), times.end());
    return times[repeats / 2];
  }

  double updates_per_second() {
    const uint64_t interval = point_.timetable.interval;
    return static_cast<double>(point_.lattice().values() * interval) * point_.replicas *
           update_.updates_per_step() / seconds_per_row(interval);
  }

  // Of the last rows timed. A kernel that is fast but wrong shows here.
  [[nodiscard]] double mean_virial() const {
    double sum = 0;
    for (size_t frame = 0; frame < last_.accepted.size(); ++frame) {
      sum +=
          virial(point_.action, point_.shape.sums, &last_.sums[frame * point_.shape.sums.size()]);
    }
    return sum / static_cast<double>(last_.accepted.size());
  }

 private:
  double time(int rows, uint64_t interval) {
    const Stopwatch watch;
    last_ = ensemble_->sample(steps_, rows, interval);
    steps_ += rows * interval;
    return watch.seconds();
  }

  const Point& point_;
  Update update_;
  std::unique_ptr<Ensemble> ensemble_;
  uint64_t steps_ = 0;
  Samples last_;
};

class Bench {
 public:
  Bench(const Backend& backend, std::string only, std::function<void(const BenchRow&)> report)
      : backend_(backend), only_(std::move(only)), report_(std::move(report)) {}

  void ceilings() {
    copy_rate_ = backend_.copy_bytes_per_second();
    register_rate_ = backend_.register_hits_per_second();
    report_({"ceiling: a copy of a float32 field", copy_rate_ / 8e9, "G sites/s", ""});
    report_({"ceiling: hits in registers, with no lattice", register_rate_ / 1e9, "G hits/s", ""});
  }

  void sweeps(const std::string& work, const Settings& settings) {
    with_point(work, settings, [&](const Point& point) {
      Timer timer(point, backend_);
      const double rate = timer.updates_per_second();
      // A tiled pass reads and writes the field at least once.
      const Update& update = point.update;
      const double copies = copy_rate_ / (2 * bytes_of(point.shape.precision)) *
                            update.updates_per_step() / (1 + update.overrelaxation);
      const bool whole = Schedule::is_whole(point.lattice(), point.shape.precision);
      const double ceiling = whole ? register_rate_ : std::min(register_rate_, copies);
      report_({work, rate / 1e9, "G hits/s",
               fmt::format("ceiling {:.4g}, virial {:.4f}", ceiling / 1e9, timer.mean_virial())});
    });
  }

  void measurement(const std::string& work, Settings settings) {
    settings.emplace_back("update.hits=1");
    with_point(work, settings, [&](const Point& point) {
      Timer timer(point, backend_);
      const double alone = timer.seconds_per_row(0);
      constexpr int sweeps = 100;
      const double sweep = (timer.seconds_per_row(sweeps) - alone) / sweeps;
      report_({work, alone / sweep, "one-hit sweeps", fmt::format("{:.3f} ms", alone * 1e3)});
    });
  }

  void whole_run(const std::string& work, const Settings& settings) {
    with_point(work, settings, [&](const Point&) {
      RunOptions options;
      options.folder =
          std::filesystem::temp_directory_path() / fmt::format("phisweep-bench-{}", ::getpid());
      double updates = 0;
      options.on_progress = [&](const Progress& progress) { updates = progress.updates_done; };
      const Stopwatch watch;
      execute(standard_run(settings), backend_, options);
      const double seconds = watch.seconds();
      std::filesystem::remove_all(options.folder);
      report_({work, updates / seconds / 1e9, "G hits/s",
               fmt::format("{:.1f} s, from the run file to the summary", seconds)});
    });
  }

 private:
  template <class Work>
  void with_point(const std::string& name, const Settings& settings, const Work& work) {
    if (name.find(only_) == std::string::npos) return;
    const Point point = standard_run(settings).points[0];
    if (ensemble_bytes(point.shape, point.replicas) + sample_buffer_bytes > backend_.free_bytes()) {
      return report_({name, Estimate::none, "", "does not fit in memory"});
    }
    work(point);
  }

  const Backend& backend_;
  std::string only_;
  std::function<void(const BenchRow&)> report_;
  double copy_rate_ = 0;
  double register_rate_ = 0;
};

void gpu_table(Bench& table) {
  const std::string large = cube(512);
  const std::string every_10 = "schedule.interval=10";
  table.sweeps("512^3, 50 local sweeps", {large, "update.local_sweeps=50", "schedule.interval=2"});
  table.sweeps("512^3", {large});
  table.sweeps("512^3, 1 hit", {large, "update.hits=1"});
  table.sweeps("512^3, 1 hit, lambda = 0", {large, "update.hits=1", "lambda=0"});
  table.sweeps("512^3, 1 hit and 9 reflections",
               {large, "update.hits=1", "update.overrelaxation=9", every_10});
  table.sweeps("512^3, philox", {large, "rng=philox"});
  table.sweeps("512^3, float64", {large, "precision=float64"});
  for (const int components : {1, 2, 3, 4}) {
    table.sweeps(fmt::format("256^3, N = {}", components),
                 {cube(256), fmt::format("components={}", components)});
  }
  table.sweeps("4096^2", {cube(4096, 2)});
  table.sweeps("64^4, N = 2, float64, lambda = 0",
               {cube(64, 4), "components=2", "precision=float64", "lambda=0"});
  table.sweeps("one chain of 32^3, lambda = 0", {cube(32), "lambda=0"});
  for (const auto& [side, dimensions] : {std::pair{32, 3}, {24, 3}, {8, 3}, {64, 2}}) {
    table.sweeps(fmt::format("1056 chains of {}^{}, measured every 10", side, dimensions),
                 {cube(side, dimensions), "replicas=1056", every_10});
  }
  table.whole_run("a run of 33 points x 32 chains of 32^3, measured every 10",
                  {cube(32), R"(scan.gamma={"from": 2, "to": 10, "count": 33})", "replicas=32",
                   every_10, "schedule.measurements=1000"});
  table.measurement("a measurement of 256^3", {cube(256)});
  table.measurement("a measurement of 256^3 with correlation",
                    {cube(256), R"(observables=["correlation"])"});
}

void cpu_table(Bench& table) {
  const std::string large = cube(64);
  table.sweeps("64^3, 8 hits, lambda = 2", {large, "update.hits=8", "lambda=2"});
  table.sweeps("64^3", {large});
  table.sweeps("64^3, 1 hit", {large, "update.hits=1"});
  table.sweeps("64^3, 1 hit, lambda = 0", {large, "update.hits=1", "lambda=0"});
  table.sweeps("64^3, 1 hit and 9 reflections",
               {large, "update.hits=1", "update.overrelaxation=9", "schedule.interval=10"});
  table.sweeps("64^3, float64", {large, "precision=float64"});
  table.sweeps("64^3, N = 2", {large, "components=2"});
  table.sweeps("64 chains of 16^3, measured every 10",
               {cube(16), "replicas=64", "schedule.interval=10"});
  table.measurement("a measurement of 64^3", {large});
  table.measurement("a measurement of 64^3 with correlation",
                    {large, R"(observables=["correlation"])"});
}

}  // namespace

void bench(const Backend& backend, bool small, const std::string& only,
           const std::function<void(const BenchRow&)>& report) {
  Bench table(backend, only, report);
  table.ceilings();
  (small ? cpu_table : gpu_table)(table);
}

}  // namespace phisweep
