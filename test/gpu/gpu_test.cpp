// The tests that need a GPU. Without one the program exits with the status that CTest calls
// skipped.
#define BOOST_TEST_MODULE phisweep_gpu
#include <boost/test/data/test_case.hpp>
#include <iostream>

#include "diagnostics/selftest.hpp"
#include "test_device.hpp"

using namespace phisweep;
using namespace support;

namespace {

struct NeedsGpu {
  NeedsGpu() {
    const GpuSearch gpu = find_gpu();
    if (gpu.backend) return;
    std::cout << "skipped: " << gpu.why_not << '\n' << std::flush;
    std::_Exit(77);
  }
};

void expect_same_as_cpu(const std::vector<std::string>& cases) {
  const auto cpu = cpu_backend();
  for (const auto kernels : {GpuKernels::tuned, GpuKernels::general}) {
    const auto gpu = find_gpu(kernels).backend;
    for (const std::string& text : cases) {
      BOOST_TEST(difference_between(point_of(text), *cpu, *gpu) == "", text);
    }
  }
}

void expect_same_in_both_versions(Settings settings) {
  for (const char* version : {"chain_version=1", "chain_version=2"}) {
    settings.emplace_back(version);
    const Point point = point_of(kernel_cases(true)[0], settings);
    BOOST_TEST(difference_between(point, *cpu_backend(), *find_gpu().backend) == "",
               point.settings);
  }
}

Settings run_of(int replicas, int measurements, int interval, const std::string& update) {
  return {fmt::format("replicas={}", replicas),
          fmt::format("schedule.measurements={}", measurements),
          fmt::format("schedule.interval={}", interval), "schedule.thermalisation=2000",
          "update=" + update};
}

const std::vector<Settings> shared_memory_cases{
    {"size=[64,32,32]"},
    {"size=[128,32,16]", "lambda=0", "components=2"},
    {"size=[37,35,33]", "rng=philox"},
    {"size=[130,2,70]", "precision=float64"},
    {"size=[3,90,50]", "components=3"},
    {"size=[300,130]", "lambda=0"},
    {"size=[17,9,10,7]", "components=2", "precision=float64"},
    {"size=[40001]"},
    {"size=[32,32,32]", "replicas=34", "lambda=0", "observables=[]", "update.overrelaxation=0"},
    {"size=[8,8,8]"},
    {"size=[64,32,32]", "observables=[]", "components=2",
     R"(couplings=[{"type": "flux", "quanta": 1}])"},
    {"size=[256,128]", "observables=[]", "components=2",
     R"(couplings=[{"type": "disorder", "target": "field", "width": 1}])"},
    {"size=[5,6,7]", "components=2", "replicas=2", "update.cluster=1"},
    {"size=[3,2,5,3]", "precision=float64", "replicas=2", "update.cluster=1"},
    {"size=[40,20,12]", "lambda=0", "replicas=2", "update.cluster=1"}};

// Stands in for a CUDA-aware MPI: it reads and writes device memory, and waits for no kernel.
class DeviceAwareCommunicator final : public Communicator {
 public:
  DeviceAwareCommunicator(Communicator& inner, const Backend& gpu)
      : Communicator(inner), inner_(inner) {
    const Shape shape = small_point({"size=[256,256]"}).shape;
    copier_ = gpu.create_block({shape, ProcessGrid(shape, {}).layout_of(0), {}, 1});
    reaches_device_memory = true;
  }

  std::unique_ptr<Request> start(Channel channel, const std::vector<PeerBytes>& sends,
                                 const std::vector<PeerBytes>& receives) override {
    std::vector<std::vector<std::byte>> held;
    const auto on_host = [&](std::vector<PeerBytes> messages) {
      for (PeerBytes& message : messages) message.bytes = held.emplace_back(message.bytes.size());
      return messages;
    };
    const auto copy = [&](const std::vector<PeerBytes>& to, const std::vector<PeerBytes>& from) {
      for (size_t at = 0; at < to.size(); ++at)
        copier_->copy(to[at].bytes.data(), from[at].bytes.data(), std::ssize(to[at].bytes));
    };
    const std::vector<PeerBytes> out = on_host(sends);
    const std::vector<PeerBytes> in = on_host(receives);
    copy(out, sends);
    std::unique_ptr<Request> request = inner_.start(channel, out, in);
    request->wait();
    copy(receives, in);
    return request;
  }
  std::optional<int> probe(Channel channel, int from) override {
    return inner_.probe(channel, from);
  }
  [[noreturn]] void abort(const std::string& message) override {
    throw std::runtime_error(message);
  }

 private:
  Communicator& inner_;
  std::unique_ptr<Subdomain> copier_;
};

const std::string mixed = R"({"hits": 4, "overrelaxation": 5})";

}  // namespace

BOOST_TEST_GLOBAL_FIXTURE(NeedsGpu);

BOOST_AUTO_TEST_SUITE(gpu_bits)

BOOST_AUTO_TEST_CASE(every_kernel_follows_the_cpu) { expect_same_as_cpu(kernel_cases(true)); }

BOOST_AUTO_TEST_CASE(so_does_every_kernel_with_couplings) {
  expect_same_as_cpu(coupled_kernel_cases(true));
}

BOOST_AUTO_TEST_CASE(so_does_every_kernel_for_extended_models_and_dynamics) {
  expect_same_as_cpu(extended_kernel_cases(true));
}

BOOST_AUTO_TEST_CASE(so_do_backward_sweeps_on_every_plan) {
  expect_same_as_cpu(weighted_kernel_cases(true));
  for (int plan = 0; plan < 8; ++plan) {
    setenv("PHISWEEP_ROW_PLAN", std::to_string(plan).c_str(), 1);
    for (const char* size : {"size=[37,35,33]", "size=[64,32,32]"}) {
      const Point point = point_of(weighted_kernel_cases(false)[0], {size, "components=1"});
      BOOST_TEST(difference_between(point, *cpu_backend(), *find_gpu().backend) == "",
                 size << " on plan " << plan);
    }
  }
  unsetenv("PHISWEEP_ROW_PLAN");
}

BOOST_AUTO_TEST_CASE(so_do_split_lattices) {
  const auto gpu = find_gpu().backend;
  for (const SplitCase& each : split_cases(true)) {
    BOOST_TEST(difference_when_split(each, *gpu, *gpu) == "", each.point.settings);
  }
}

BOOST_AUTO_TEST_CASE(a_selection_split_with_messages_from_device_memory_does) {
  const auto gpu = find_gpu().backend;
  const auto aware = [&](Communicator& inner) {
    return std::make_unique<DeviceAwareCommunicator>(inner, *gpu);
  };
  for (const SplitCase& each : split_cases(false)) {
    BOOST_TEST(difference_when_split(each, *cpu_backend(), *gpu, aware) == "", each.point.settings);
  }
}

// Small enough to run under memcheck.
BOOST_AUTO_TEST_CASE(a_selection_does) { expect_same_as_cpu(kernel_cases(false)); }
BOOST_AUTO_TEST_CASE(a_selection_with_couplings_does) {
  expect_same_as_cpu(coupled_kernel_cases(false));
}
BOOST_AUTO_TEST_CASE(a_selection_of_extended_models_does) {
  expect_same_as_cpu(extended_kernel_cases(false));
}

BOOST_AUTO_TEST_CASE(a_selection_of_backward_sweeps_does) {
  expect_same_as_cpu(weighted_kernel_cases(false));
}

// Small enough to run under racecheck, with each way in which a kernel uses shared memory.
BOOST_DATA_TEST_CASE(each_use_of_shared_memory_does,
                     boost::unit_test::data::xrange(shared_memory_cases.size()), number) {
  Settings settings{"replicas=1", R"(update={"hits": 1, "step": 0.6, "overrelaxation": 1})",
                    "observables.0.max_distance=20"};
  settings.insert(settings.end(), shared_memory_cases[number].begin(),
                  shared_memory_cases[number].end());
  setenv("PHISWEEP_ROW_PLAN", std::to_string(number).c_str(), 1);  // A timing would take too long.
  expect_same_in_both_versions(settings);
  unsetenv("PHISWEEP_ROW_PLAN");
}

BOOST_AUTO_TEST_CASE(so_do_launches_with_many_chains_or_tiles) {
  for (const Settings& shape :
       std::vector<Settings>{{"size=[16,16,16]", "replicas=700"},
                             {"size=[64,64]", "replicas=700", "lambda=0"},
                             {"size=[16,16,8]", "replicas=700", "precision=float64"},
                             {"size=[32,32,32]", "replicas=1", "lambda=0"},
                             {"size=[32,32,32]", "replicas=40"},
                             {"size=[32,32,32]", "replicas=40", "lambda=0"},
                             {"size=[28,28,28]", "replicas=40"},
                             {"size=[30,31,29]", "replicas=200"},
                             {"size=[48,48,48]", "replicas=70", "lambda=0"},
                             {"size=[127,100,90]", "replicas=9"},
                             {"size=[64,64,64]", "replicas=60", "update.cluster=1"},
                             {"size=[256,256,256]", "replicas=1"},
                             {"size=[256,256,128]", "replicas=2", "lambda=0"}}) {
    expect_same_in_both_versions(shape);
  }
}

BOOST_AUTO_TEST_CASE(so_does_dynamics_with_enough_sites_for_deep_jobs) {
  for (const char* model : {"dynamics.model=A", "dynamics.model=B", "dynamics.model=damped"}) {
    for (const Settings& shape :
         std::vector<Settings>{{"size=[32,32,30]", "replicas=80"},
                               {"size=[301,203]", "components=2", "replicas=40"},
                               {"size=[16,9,10,11]", "replicas=140"}}) {
      Settings settings{model, "lambda=0.5"};
      settings.insert(settings.end(), shape.begin(), shape.end());
      const Point point = small_point(settings);
      BOOST_TEST(difference_between(point, *cpu_backend(), *find_gpu().backend) == "",
                 point.settings);
    }
  }
}

BOOST_AUTO_TEST_CASE(so_does_each_way_to_sweep_rows_that_a_timing_might_choose) {
  const auto gpu = find_gpu().backend;
  for (const Settings& shape :
       std::vector<Settings>{{"size=[24,13,17]"},
                             {"size=[45,9,12]", "lambda=0", "rng=philox"},
                             {"size=[6,7,8]"},
                             {"size=[67,30,31]"},
                             {"size=[96,24,30]", "lambda=0"},
                             {"size=[24,13,17]", "sextic=20", "boundary=neumann"},
                             {"size=[70,30,31]", R"(boundary={"dirichlet": [1, 0]})"},
                             {"size=[40,33]", "boundary=antiperiodic", "components=2"},
                             {"size=[126,33]"},
                             {"size=[39,20]", "lambda=0"},
                             {"size=[14,5,6,9]"},
                             {"size=[8,5,6,9]", "lambda=0"}}) {
    Settings settings{"lambda=0.5", "replicas=3", R"(update={"step": 1, "overrelaxation": 2})"};
    settings.insert(settings.end(), shape.begin(), shape.end());
    const Point point = small_point(settings);
    for (int plan = 0; plan < 32; ++plan) {
      setenv("PHISWEEP_ROW_PLAN", std::to_string(plan).c_str(), 1);
      BOOST_TEST(difference_between(point, *cpu_backend(1), *gpu) == "", plan << point.settings);
    }
  }
  unsetenv("PHISWEEP_ROW_PLAN");
}

BOOST_AUTO_TEST_CASE(so_do_whole_runs_that_change_their_device_at_every_stop) {
  const TemporaryFolder root;
  const std::array backends{find_gpu().backend, cpu_backend()};
  for (const char* size : {"size=[6,5,4]", "size=[200,170]"}) {
    const Run run = parse_run(R"({"action": {"gamma": 6}, "scan": {"mass2": [-0.3, 3, 0.5]},
      "replicas": 3, "start": {"equilibrium": {"mass2": 2, "lambda": 0.5}, "steps": 20},
      "schedule": {"target_error": {"m2": 0.05}, "max_thermalisation": 300, "measurements": 900},
      "observables": [{"type": "snapshots", "every": 50}, "two_time", "correlation"]})",
                              ".", {size});
    RunOptions options;
    options.folder = root.path() / size / "cpu";
    execute(run, *backends[1], options);
    options.folder = root.path() / size / "gpu";
    execute(run, *backends[0], options);
    expect_same_files(options.folder, root.path() / size / "cpu", size);
    options.folder = root.path() / size / "both";
    int asked = 0;
    int stops = 0;
    // Each turn is longer than the last, so that one outlasts a pilot, which starts anew.
    options.should_stop = [&] { return ++asked > 3 * (stops + 1); };
    for (; execute(run, *backends[stops % 2], options) == Outcome::stopped; asked = 0) ++stops;
    BOOST_TEST(stops >= 2);
    expect_same_files(options.folder, root.path() / size / "cpu", size);
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(gpu_physics)

BOOST_AUTO_TEST_CASE(interacting_fields_match_an_independent_program_at_its_precision) {
  const auto gpu = find_gpu().backend;
  for (const reference::Case& known : reference::interacting) {
    const bool large = known.name == "tiled_3d";
    expect_reference(known.name, large ? run_of(64, 500, 10, mixed) : run_of(512, 3000, 20, mixed),
                     *gpu, 2);
  }
}

BOOST_AUTO_TEST_CASE(published_values_are_reproduced) {
  const auto gpu = find_gpu().backend;
  for (const char* name : {"tan_2d_16", "tan_3d_16", "free_3d", "free_2d"}) {
    expect_reference(name, run_of(128, 500, 10, mixed), *gpu, 2);
  }
}

BOOST_AUTO_TEST_CASE(each_update_keeps_the_distribution) {
  const auto gpu = find_gpu().backend;
  for (const reference::Case& known : reference::interacting) {
    const bool large = known.name == "tiled_3d";
    for (const auto& [update, interval] : {std::pair{R"({"local_sweeps": 10})", 10},
                                           {R"({"local_sweeps": 4, "cluster": 1})", 2},
                                           {R"({"local_sweeps": 0, "hmc": 1})", 1},
                                           {"auto", 2}}) {
      Settings settings = run_of(large ? 16 : 256, 600, interval, update);
      settings.insert(settings.end(),
                      {"start=hot", "start.amplitude=0.2", "schedule.thermalisation=250"});
      BOOST_TEST_MESSAGE(update);
      expect_reference(known.name, settings, *gpu, 20);
    }
  }
}

// Metropolis follows the CPU bit for bit, where it is tested against dense inverses.
BOOST_AUTO_TEST_CASE(with_tables_and_links_hmc_and_a_ladder_agree_with_metropolis) {
  const auto gpu = find_gpu().backend;
  const Settings model{
      "size=[10,8,6]",
      "components=2",
      "lambda=0.4",
      "mass2=0.2",
      "replicas=64",
      "schedule.thermalisation=300",
      "schedule.measurements=1500",
      R"(couplings=[{"type": "flux", "quanta": 3}, {"type": "disorder", "target": "field", "width": 0.5},
                                     {"type": "expression", "target": "mass2", "value": "0.05 * r^2"}])"};
  const auto run_with = [&](Settings more) {
    more.insert(more.begin(), model.begin(), model.end());
    const Run run = parse_run(R"({"action": {"gamma": 6}})", ".", more);
    const TemporaryFolder folder;
    RunOptions options;
    options.folder = folder.path();
    execute(run, *gpu, options);
    return read_status(folder.path()).points[0].summary;
  };
  const Summary metropolis = run_with({"update=" + mixed, "schedule.interval=2"});
  const Summary hmc = run_with({R"(update={"local_sweeps": 0, "hmc": 1})", "schedule.interval=1"});
  const Summary ladder = run_with(
      {"update=" + mixed, "schedule.interval=1", "scan.gamma=[6,6.5,7]", "exchange=gamma"});
  BOOST_TEST(estimate(hmc, "hmc_acceptance").mean > 0.6);
  BOOST_TEST(estimate(ladder, "exchange_acceptance").mean > 0.2);
  for (const Summary* other : {&hmc, &ladder}) {
    expect_near(estimate(*other, "virial"), 1, 0, "virial");
    for (const char* name : {"energy", "phi2", "phi4", "gradient2", "laplacian2", "m2"}) {
      const Estimate known = estimate(metropolis, name);
      expect_near(estimate(*other, name), known.mean, known.error, name);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_automatic_mix_reaches_the_large_critical_lattices) {
  const auto gpu = find_gpu().backend;
  expect_reference("tan_2d_128", run_of(64, 500, 4, "auto"), *gpu, 2);
  Settings settings = run_of(16, 800, 5, "auto");
  settings.emplace_back("schedule.thermalisation=500");
  expect_reference("tan_3d_128", settings, *gpu, 2);
}

BOOST_AUTO_TEST_CASE(a_tiled_free_field_has_the_exact_correlations_at_every_distance) {
  Settings settings = run_of(64, 1000, 3, R"({"local_sweeps": 5, "overrelaxation": 2})");
  settings.insert(settings.end(), {"size=[48,36,34]", "gamma=0", "mass2=0.5", "lambda=0.5",
                                   R"(observables=["correlation"])"});
  expect_free_field(small_point(settings), *find_gpu().backend);
}

BOOST_AUTO_TEST_SUITE_END()
