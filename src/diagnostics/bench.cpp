#include "diagnostics/bench.hpp"

#include <fmt/format.h>

#include "base/file.hpp"
#include "base/stopwatch.hpp"
#include "diagnostics/sample_rate.hpp"
#include "driver/pilot.hpp"
#include "observables/standard.hpp"
#include "parallel/split_ensemble.hpp"
#include "phisweep/run.hpp"

namespace phisweep {
namespace {

constexpr double timed_seconds = 0.06;
constexpr int repeats = 5;

// Departures from the standard work, as --set would give them.
using Settings = std::vector<std::string>;

constexpr const char* trap =
    R"(couplings=[{"type": "expression", "target": "mass2", "value": "1e-5 * r^2"}])";
constexpr const char* random_field =
    R"(couplings=[{"type": "disorder", "target": "field", "width": 0.1}])";
constexpr const char* flux = R"(couplings=[{"type": "flux", "quanta": 1}])";

Run standard_run(const Settings& settings) {
  return parse_run(R"({"action": {"mass2": 0.25, "gamma": 6, "lambda": 0.5}, "replicas": 1,
    "update": {"hits": 4}, "schedule": {"interval": 100}})",
                   ".", settings);
}

std::string cube(int side, int dimensions = 3) {
  return fmt::format("size=[{}]", fmt::join(std::vector(dimensions, side), ","));
}

double median_seconds(const std::function<void()>& work) {
  std::array<double, 21> times{};
  for (double& seconds : times) {
    const Stopwatch watch;
    work();
    seconds = watch.seconds();
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

// Times rows of `interval` steps and one measurement, near equilibrium.
class Timer {
 public:
  // With a communicator, the lattice is a subdomain that is its own neighbour on every side.
  Timer(const Point& point, const Backend& backend, Communicator* communicator = nullptr)
      : point_(point), update_(tune({&point}, backend)[0]) {
    const std::vector<Chain> chains = chains_of(point, update_);
    ensemble_ = communicator == nullptr
                    ? backend.create(point.shape, chains)
                    : std::make_unique<SplitEnsemble>(point.shape, Split{.ghosts_everywhere = true},
                                                      chains, backend, *communicator);
    for (int replica = 0; replica < point.replicas; ++replica) {
      ensemble_->fill(replica, {.deviation = 0.3});
    }
    time(1, point.samples() ? ceil_div(200, update_.hits_per_step()) : 2);
  }

  double seconds_per_row(uint64_t interval) {
    const int rows = static_cast<int>(std::min(timed_seconds / time(1, interval), 1e4)) + 1;
    std::array<double, repeats> times{};
    for (double& seconds : times) seconds = time(rows, interval) / rows;
    std::sort(times.begin(), times.end());
    return times[repeats / 2];
  }

  double seconds_per_step() {
    const uint64_t interval = point_.schedule().interval;
    return (seconds_per_row(interval) - seconds_per_row(0)) / static_cast<double>(interval);
  }

  [[nodiscard]] SplitEnsemble& subdomain() const {
    return dynamic_cast<SplitEnsemble&>(*ensemble_);
  }

  double updates_per_second() {
    const uint64_t interval = point_.schedule().interval;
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
      const int64_t free = backend_.free_bytes();
      const auto field = static_cast<double>(point.shape.field_bytes());
      Timer timer(point, backend_);
      const double rate = timer.updates_per_second();
      // A tiled pass reads and writes the field at least once.
      const Update& update = point.update;
      const double copies = copy_rate_ / (2 * bytes_of(point.shape.precision)) *
                            update.updates_per_step() / (1 + update.overrelaxation);
      const bool whole = SweepOrder::is_whole(point.lattice(), point.shape.precision);
      const double ceiling = whole ? register_rate_ : std::min(register_rate_, copies);
      report_({work, rate / 1e9, "G hits/s",
               fmt::format(
                   "ceiling {:.4g}, virial {:.4f}{}", ceiling / 1e9, timer.mean_virial(),
                   field < 1e10
                       ? ""
                       : fmt::format(", memory {:.3f} fields",
                                     static_cast<double>(free - backend_.free_bytes()) / field))});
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

  // Independent samples of m2 in a second: the automatic mix against plain Metropolis. If that is
  // run on a smaller lattice, its tau is scaled up as L^2, and its speed taken at the full size.
  void gain(const std::string& work, const Settings& model, const Settings& mix,
            const Settings& plain) {
    const auto with = [&](const Settings& more, const Settings& yet_more = {}) {
      Settings all = model;
      for (const Settings* part : {&more, &yet_more})
        all.insert(all.end(), part->begin(), part->end());
      return all;
    };
    with_point(work, with(mix, {"update=auto"}), [&](const Point& point) {
      constexpr uint64_t warm_steps = 300;
      const Update chosen = tune({&point}, backend_)[0];
      const SampleRate fast = sample_rate(point, chosen, warm_steps, backend_);
      const Point small = standard_run(with(plain)).points[0];
      SampleRate slow = sample_rate(small, chosen, warm_steps, backend_);
      const double scale = 1.0 * point.lattice().side[0] / small.lattice().side[0];
      if (scale > 1) {
        const Point large =
            standard_run(with(plain, {mix[0], mix[1], "schedule.interval=20"})).points[0];
        slow.tau_steps *= scale * scale;
        slow.steps_per_second =
            Timer(large, backend_).updates_per_second() /
            static_cast<double>(large.lattice().values() * slow.update.updates_per_step());
      }
      report_(
          {work, fast.samples_per_second() / slow.samples_per_second(), "times",
           fmt::format(
               "{:.3g}/s with tau {:.3g} steps, against {:.3g}/s with tau {:.0f}{}",
               fast.samples_per_second(), fast.tau_steps, slow.samples_per_second(), slow.tau_steps,
               scale > 1 ? fmt::format(" (scaled from L = {})", small.lattice().side[0]) : "")});
    });
  }

  void whole_run(const std::string& work, const Settings& settings) {
    with_point(work, settings, [&](const Point&) {
      const TemporaryFolder folder;
      RunOptions options;
      options.folder = folder.path();
      double updates = 0;
      options.on_progress = [&](const Progress& progress) { updates = progress.updates_done; };
      const Stopwatch watch;
      execute(standard_run(settings), backend_, options);
      const double seconds = watch.seconds();
      report_({work, updates / seconds / 1e9, "G hits/s",
               fmt::format("{:.1f} s, from the run file to the summary", seconds)});
    });
  }

  void split_step(const std::string& work, Settings settings) {
    settings.insert(settings.end(), {"components=2", R"(evolve={"duration": 1})", trap});
    with_point(work, settings, [&](const Point& point) {
      constexpr int steps = 50;
      const double step = Timer(point, backend_).seconds_per_row(steps) / steps;
      const double bare = backend_.transform_pair_seconds(point.shape);
      report_({work, step / bare, "times its FFTs",
               fmt::format("{:.3g} ms against {:.3g} ms", 1e3 * step, 1e3 * bare)});
    });
  }

  void halos(const std::string& work, const Settings& settings) {
    with_point(work, settings, [&](const Point& point) {
      const double plain = Timer(point, backend_).seconds_per_step();
      const auto communicator = self_communicator();
      Timer timer(point, backend_, communicator.get());
      const double as_subdomain = timer.seconds_per_step();
      int64_t bytes = 0;
      const double moves = median_seconds([&] { bytes = timer.subdomain().exchange_halos(); });
      report_({work, 100 * moves / plain, "% of a sweep",
               fmt::format("{:.3g} ms for {:.3g} MB; a sweep {:.4g} ms, and {:.4g} ms as a block; "
                           "{:.3g} ms to the host and back",
                           1e3 * moves, static_cast<double>(bytes) / 1e6, 1e3 * plain,
                           1e3 * as_subdomain, 1e3 * staging_seconds(bytes))});
    });
  }

  void lens_map(const std::string& work, int side, int count) {
    if (work.find(only_) == std::string::npos) return;
    std::vector<Halo> halos;
    for (int number = 0; number < count; ++number) {
      const auto [x, y] = portable::phase(0.618 * number);
      halos.push_back({Halo::Profile::dpie, {x * number, y * number, 0}, 1.5, 0.3, x, y, 2, 50});
    }
    const LensGrid grid{{side, side}, {-side / 2.0, -side / 2.0}, {1, 1}};
    const Stopwatch watch;
    std::vector<double> maps(Lensing::count * grid.points());
    backend_.lens_maps(halos, grid, maps);
    report_({work, watch.seconds(), "s", "all six maps in double, in the host's memory"});
  }

 private:
  [[nodiscard]] double staging_seconds(int64_t bytes) const {
    const Shape shape = standard_run({cube(64)}).points[0].shape;
    const auto subdomain =
        backend_.create_block({shape, ProcessGrid(shape, {}).layout_of(0), {}, 1});
    const Subdomain::Memory own = subdomain->allocate(bytes);
    const Subdomain::Memory staged = subdomain->allocate_staging(bytes);
    return median_seconds([&] {
      subdomain->copy(staged.get(), own.get(), bytes);
      subdomain->copy(own.get(), staged.get(), bytes);
    });
  }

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
  table.sweeps("256^3, with a table of mass2", {cube(256), trap});
  table.sweeps("256^3, with a table of the field", {cube(256), random_field});
  table.sweeps("256^3, N = 2, with links", {cube(256), "components=2", flux});
  table.sweeps("256^3, N = 2, with links, lambda = 0",
               {cube(256), "components=2", flux, "lambda=0"});
  table.split_step("256^3, with a trap: a split step", {cube(256)});
  table.lens_map("4096^2, with 1000 dpie halos: lens maps", 4096, 1000);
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
                   every_10, "schedule.thermalisation=1000", "schedule.measurements=1000"});
  table.measurement("a measurement of 256^3", {cube(256)});
  table.measurement("a measurement of 256^3 with correlation",
                    {cube(256), R"(observables=["correlation"])"});
  for (const int side : {1024, 2048}) {
    table.halos(fmt::format("a block of {}^3: packing and unpacking its halos", side),
                {cube(side), "schedule.interval=5"});
  }
  table.sweeps("2048^3", {cube(2048), "schedule.interval=10"});
  table.gain("samples of 64^3, gamma = 24, lambda = 1: mix over Metropolis",
             {"mass2=-0.79", "gamma=24", "lambda=1"},
             {cube(64), "replicas=99", "schedule.interval=1", "schedule.measurements=400"},
             {cube(64), "replicas=99", "update.local_sweeps=2", "schedule.interval=250",
              "schedule.measurements=150"});
  table.gain("samples of 128^3, quartic = 0.9: mix over Metropolis",
             {R"(action={"kappa": 0.19225, "quartic": 0.9})"},
             {cube(128), "replicas=16", "schedule.interval=2", "schedule.measurements=500"},
             {cube(64), "replicas=99", "update.local_sweeps=2", "schedule.interval=80",
              "schedule.measurements=150"});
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
  table.sweeps("64^3, with a table of mass2", {large, trap});
  table.sweeps("64^3, N = 2, with links", {large, "components=2", flux});
  table.split_step("64^3, with a trap: a split step", {large});
  table.lens_map("256^2, with 100 dpie halos: lens maps", 256, 100);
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
