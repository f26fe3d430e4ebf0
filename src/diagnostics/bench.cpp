#include "diagnostics/bench.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "base/file.hpp"
#include "diagnostics/timers.hpp"
#include "phisweep/run.hpp"

namespace phisweep {
namespace {

constexpr int copy_repeats = 21;

// Changes to the standard run file, as --set would give them.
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

Settings operator+(Settings settings, const Settings& more) {
  settings.insert(settings.end(), more.begin(), more.end());
  return settings;
}

// Each method times one kind of row.
struct Bench {
  const Backend& backend;
  const std::string& only;
  const std::function<void(const BenchRow&)>& report;
  double copy_rate = backend.copy_bytes_per_second();
  double register_rate = backend.register_hits_per_second();

  void sweeps(const std::string& work, const Settings& settings) const {
    with_point(work, settings, [&](const Point& point) {
      const int64_t free = backend.free_bytes();
      const auto field = static_cast<double>(point.shape.field_bytes());
      Timer timer(point, backend);
      const double rate = timer.updates_per_second();
      // A tiled pass reads and writes the field at least once.
      const Update& update = point.update;
      const double copies = copy_rate / (2 * bytes_of(point.shape.precision)) *
                            update.updates_per_step() / (1 + update.overrelaxation);
      const bool whole = SweepOrder::is_whole(point.lattice(), point.shape.precision);
      const double ceiling = whole ? register_rate : std::min(register_rate, copies);
      std::string note =
          fmt::format("ceiling {:.4g}, virial {:.4f}", ceiling / 1e9, timer.mean_virial());
      const auto used = static_cast<double>(free - backend.free_bytes());
      if (field >= 1e10) note += fmt::format(", memory {:.3f} fields", used / field);
      report({work, rate / 1e9, "G hits/s", note});
    });
  }

  void measurement(const std::string& work, const Settings& settings) const {
    with_point(work, settings + Settings{"update.hits=1"}, [&](const Point& point) {
      Timer timer(point, backend);
      const double alone = timer.seconds_per_row(0);
      constexpr int sweeps = 100;
      const double sweep = (timer.seconds_per_row(sweeps) - alone) / sweeps;
      report({work, alone / sweep, "one-hit sweeps", fmt::format("{:.3f} ms", alone * 1e3)});
    });
  }

  // Independent samples of m2 in a second: the automatic mix against plain Metropolis. If the
  // latter runs on a smaller lattice, its tau is scaled as L^2 and its speed is timed at full size.
  void gain(const std::string& work, const Settings& model, const Settings& mix,
            const Settings& plain) const {
    with_point(work, model + mix + Settings{"update=auto"}, [&](const Point& point) {
      constexpr uint64_t warm_steps = 300;
      const Update chosen = tune({&point}, backend)[0];
      const SampleRate fast = sample_rate(point, chosen, warm_steps, backend);
      const Point small = standard_run(model + plain).points[0];
      SampleRate slow = sample_rate(small, chosen, warm_steps, backend);
      std::string scaled;
      if (const double scale = 1.0 * point.lattice().side[0] / small.lattice().side[0]; scale > 1) {
        const Settings full_size{mix[0], mix[1], "schedule.interval=20"};
        const Point large = standard_run(model + plain + full_size).points[0];
        slow.tau_steps *= scale * scale;
        slow.steps_per_second =
            Timer(large, backend).updates_per_second() /
            static_cast<double>(large.lattice().values() * slow.update.updates_per_step());
        scaled = fmt::format(" (scaled from L = {})", small.lattice().side[0]);
      }
      report({work, fast.per_second() / slow.per_second(), "times",
              fmt::format("{:.3g}/s with tau {:.3g} steps, against {:.3g}/s with tau {:.0f}{}",
                          fast.per_second(), fast.tau_steps, slow.per_second(), slow.tau_steps,
                          scaled)});
    });
  }

  struct Work {
    double updates, seconds;
  };
  [[nodiscard]] Work executed(const Settings& settings) const {
    const TemporaryFolder folder;
    RunOptions options;
    options.folder = folder.path();
    double updates = 0;
    options.on_progress = [&](const Progress& progress) { updates = progress.updates_done; };
    const Stopwatch watch;
    execute(standard_run(settings), backend, options);
    return {updates, watch.seconds()};
  }

  void whole_run(const std::string& work, const Settings& settings) const {
    with_point(work, settings, [&](const Point&) {
      const auto [updates, seconds] = executed(settings);
      report({work, updates / seconds / 1e9, "G hits/s",
              fmt::format("{:.1f} s, from the run file to the summary", seconds)});
    });
  }

  // A critical run with a row after every step, analysis and disk included. The difference of two
  // lengths leaves out what a run pays once. Returns the rate, or 0 if the row is left out.
  [[nodiscard]] double ordinary_run(const std::string& work, const Settings& settings) const {
    const Settings critical{"mass2=-0.79",
                            "gamma=24",
                            "lambda=1",
                            R"(update={"hits": 4, "step": 0.41, "overrelaxation": 9})",
                            "schedule.interval=1",
                            "schedule.thermalisation=50"};
    double rate = 0;
    with_point("run: " + work, critical + settings, [&](const Point& point) {
      const auto with_rows = [&](int64_t rows) {
        return executed(critical + settings +
                        Settings{fmt::format("schedule.measurements={}", rows)});
      };
      // A visit to a site counts once, however many hits it makes.
      const Update& mix = point.update;
      const auto row_updates =
          static_cast<double>(point.lattice().values() * point.replicas *
                              (mix.local_sweeps + mix.overrelaxation + mix.cluster));
      const auto rows =
          static_cast<int64_t>(std::clamp(register_rate / 50 / row_updates, 10., 1e3));
      with_rows(10);  // It loads the kernels.
      const Work brief = with_rows(rows);
      const Work longer = with_rows(6 * rows);
      rate = static_cast<double>(5 * rows) * row_updates / (longer.seconds - brief.seconds);
      report({"run: " + work, rate / 1e9, "G updates/s",
              fmt::format("{} rows less {}", 6 * rows, rows)});
    });
    return rate;
  }

  struct OrdinaryRun {
    int chains, side, dimensions = 3;
    const char* note = "";
    Settings settings{};
  };
  void ordinary_runs(const std::vector<OrdinaryRun>& runs) const {
    double log_sum = 0;
    for (const auto& [chains, side, dimensions, note, settings] : runs) {
      log_sum += std::log(ordinary_run(
          fmt::format("{} of {}^{}{}", chains, side, dimensions, note),
          Settings{cube(side, dimensions), fmt::format("replicas={}", chains)} + settings));
    }
    if (!std::isfinite(log_sum)) return;
    report({"run: the geometric mean of these",
            std::exp(log_sum / static_cast<double>(runs.size())) / 1e9, "G updates/s", ""});
  }

  // One step of the split-step method of `evolve`, against the FFTs that it needs.
  void split_step(const std::string& work, const Settings& settings) const {
    const Settings evolving{"components=2", R"(evolve={"duration": 1})", trap};
    with_point(work, settings + evolving, [&](const Point& point) {
      constexpr int steps = 50;
      const double step = Timer(point, backend).seconds_per_row(steps) / steps;
      const double bare = backend.transform_pair_seconds(point.shape);
      report({work, step / bare, "times its FFTs",
              fmt::format("{:.3g} ms against {:.3g} ms", 1e3 * step, 1e3 * bare)});
    });
  }

  void halos(const std::string& work, const Settings& settings) const {
    with_point(work, settings, [&](const Point& point) {
      const double plain = Timer(point, backend).seconds_per_step();
      const auto communicator = self_communicator();
      Timer timer(point, backend, communicator.get());
      const double as_subdomain = timer.seconds_per_step();
      int64_t bytes = 0;
      const double moves =
          median_seconds(copy_repeats, [&] { bytes = timer.subdomain().exchange_halos(); });
      report({work, 100 * moves / plain, "% of a sweep",
              fmt::format("{:.3g} ms for {:.3g} MB; a sweep {:.4g} ms, and {:.4g} ms as a block; "
                          "{:.3g} ms to the host and back",
                          1e3 * moves, static_cast<double>(bytes) / 1e6, 1e3 * plain,
                          1e3 * as_subdomain, 1e3 * staging_seconds(bytes))});
    });
  }

  // Whole runs of other models, and steps of dynamics, each against the plain model.
  void extended_models(int chains, int side) const {
    const std::string work = fmt::format("models: {} of {}^3", chains, side);
    const Settings lattice{cube(side), fmt::format("replicas={}", chains)};
    if (work.find(only) == std::string::npos) return;
    const std::string everything;
    const std::function<void(const BenchRow&)> discard = [](const BenchRow&) {};
    const Bench quiet{backend, everything, discard, copy_rate, register_rate};
    const auto compare = [&](const char* name, double rate, double usual, const char* of) {
      report({work + ", " + name, rate / 1e9, "G updates/s",
              fmt::format("{:.0f}% of {}, {:.4g}", 100 * rate / usual, of, usual / 1e9)});
    };
    const double plain = quiet.ordinary_run(work, lattice);
    for (const auto& [name, setting] :
         {std::pair{"sextic", "sextic=30"},
          {"walls across z", R"(boundary=["periodic", "periodic", {"dirichlet": [1, -1]}])"},
          {"walls across x", R"(boundary=["neumann", "periodic", "periodic"])"},
          {"walls all round", "boundary=dirichlet"},
          {"a stiffness for each axis", "stiffness=[1,1,0.5]"},
          {"multicanonical",
           R"(multicanonical={"variable": "m", "from": -0.2, "to": 0.2, "pilot_steps": 256})"}}) {
      compare(name, quiet.ordinary_run(work, lattice + Settings{setting}), plain, "the plain run");
    }
    const auto seconds_per_step = [&](const Settings& settings) {
      const Settings critical{"mass2=-0.79", "gamma=24", "lambda=1", "schedule.interval=20"};
      const Point point = standard_run(critical + lattice + settings).points[0];
      return Timer(point, backend).seconds_per_step();
    };
    const double sites = std::pow(side, 3) * chains;
    const double reflection = (seconds_per_step({"update.overrelaxation=21"}) -
                               seconds_per_step({"update.overrelaxation=1"})) /
                              20;
    for (const auto& [name, model] : {std::pair{"model A", "dynamics.model=A"},
                                      {"model B", "dynamics.model=B"},
                                      {"damped", "dynamics.model=damped"}}) {
      compare(name, sites / seconds_per_step({"update=auto", model}), sites / reflection,
              "a reflection sweep");
    }
  }

  void lens_map(const std::string& work, int side, int count) const {
    if (work.find(only) == std::string::npos) return;
    std::vector<Halo> halos;
    for (int number = 0; number < count; ++number) {
      const auto [x, y] = portable::phase(0.618 * number);
      halos.push_back({Halo::Profile::dpie, {x * number, y * number, 0}, 1.5, 0.3, x, y, 2, 50});
    }
    const LensGrid grid{{side, side}, {-side / 2.0, -side / 2.0}, {1, 1}};
    const Stopwatch watch;
    std::vector<double> maps(Lensing::count * grid.points());
    backend.lens_maps(halos, grid, maps);
    report({work, watch.seconds(), "s", "all six maps in double, in the host's memory"});
  }

  [[nodiscard]] double staging_seconds(int64_t bytes) const {
    const Shape shape = standard_run({cube(64)}).points[0].shape;
    const auto subdomain =
        backend.create_block({shape, ProcessGrid(shape, {}).layout_of(0), {}, 1});
    const Subdomain::Memory own = subdomain->allocate(bytes);
    const Subdomain::Memory staged = subdomain->allocate_staging(bytes);
    return median_seconds(copy_repeats, [&] {
      subdomain->copy(staged.get(), own.get(), bytes);
      subdomain->copy(own.get(), staged.get(), bytes);
    });
  }

  // Calls work(point), unless the row is left out or does not fit.
  void with_point(const std::string& name, const Settings& settings, const auto& work) const {
    if (name.find(only) == std::string::npos) return;
    const Point point = standard_run(settings).points[0];
    if (ensemble_bytes(point.shape, point.replicas) + sample_buffer_bytes > backend.free_bytes()) {
      return report({name, Estimate::none, "", "does not fit in memory"});
    }
    work(point);
  }
};

void gpu_table(const Bench& table) {
  const Settings ising{
      R"(action={"kappa": 0.19225, "quartic": 0.9})",
      R"(update={"local_sweeps": 3, "step": 1.5, "overrelaxation": 1, "cluster": 1})"};
  const auto with = [](const char* observable) {
    return Settings{fmt::format(R"(observables=["{}"])", observable)};
  };
  table.ordinary_runs(
      {{8, 32},
       {8, 48},
       {8, 96},
       {200, 12},
       {200, 20},
       {200, 32},
       {200, 48},
       {200, 24, 3, ", N = 3", {"components=3"}},
       {64, 40, 3, ", float64", {"precision=float64"}},
       {8, 128, 2},
       {200, 200, 2},
       {64, 16, 4},
       {200, 32, 3, ", quartic = 0.9, with clusters", ising},
       {200, 32, 3, ", with correlation", with("correlation")},
       {64, 64, 3, ", with structure_factor", with("structure_factor")},
       {64, 128, 2, ", N = 2, with vortices", with("vortices") + Settings{"components=2"}},
       {64, 128, 2, ", N = 2, with helicity", with("helicity") + Settings{"components=2"}}});
  table.extended_models(200, 32);
  table.extended_models(8, 96);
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

void cpu_table(const Bench& table) {
  table.ordinary_runs({{8, 12}, {8, 16}, {8, 24}, {8, 48}});
  table.extended_models(8, 24);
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
  const Bench table{backend, only, report};
  report({"ceiling: a copy of a float32 field", table.copy_rate / 8e9, "G sites/s", ""});
  report(
      {"ceiling: hits in registers, with no lattice", table.register_rate / 1e9, "G hits/s", ""});
  (small ? cpu_table : gpu_table)(table);
}

}  // namespace phisweep
