// Whole runs on several ranks, which are threads here.
#include "parallel/ranks.hpp"

#include <atomic>
#include <deque>
#include <numeric>

#include "parallel/jobs.hpp"
#include "parallel/work_group.hpp"
#include "test_device.hpp"

using namespace phisweep;
using namespace support;

namespace {

struct Cluster {
  explicit Cluster(int ranks, int chains_to_fill = 4) {
    for (int rank = 0; rank < ranks; ++rank) devices.emplace_back(chains_to_fill);
    options.threads = 1;
    options.on_notice = [this](const std::string& notice) { notices += notice + '\n'; };
  }

  void leave_room_for(int64_t bytes) {
    for (TestDevice& device : devices) device.memory = sample_buffer_bytes + bytes;
  }

  Outcome execute(const Run& run, const fs::path& folder, const Split& split = {}) {
    options.folder = folder;
    Outcome outcome{};
    run_as_threads(static_cast<int>(devices.size()), [&](Communicator& communicator) {
      const TestDevice& device = devices[communicator.rank];
      const auto own = execute_on_ranks(run, device, options,
                                        resources_of(device, communicator, split), communicator);
      if (own) outcome = *own;
    });
    return outcome;
  }

  void expect_files_of_one_process(const Run& run, const std::string& context) {
    const TemporaryFolder root;
    BOOST_TEST((execute(run, root.path() / "ranks") == Outcome::finished));
    RunOptions alone;
    alone.folder = root.path() / "alone";
    phisweep::execute(run, *cpu_backend(1), alone);
    expect_same_files(root.path() / "ranks", alone.folder, context);
  }

  std::deque<TestDevice> devices;
  RunOptions options;
  std::string notices;
};

Run run_with(const Settings& settings) {
  return parse_run(
      R"({"lattice": {"size": [6, 5, 4]}, "action": {"mass2": -0.3, "gamma": 6}, "replicas": 2,
    "update": {"hits": 1, "step": 0.8}, "schedule": {"thermalisation": 4, "measurements": 6}})",
      ".", settings);
}

std::string refusal_of(Cluster& cluster, const Run& run, const Split& split = {}) {
  const TemporaryFolder root;
  try {
    cluster.execute(run, root.path() / "out", split);
  } catch (const InputError& error) {
    BOOST_TEST(!fs::exists(root.path() / "out"));
    return error.what();
  }
  return "";
}

}  // namespace

BOOST_AUTO_TEST_SUITE(parallel)

BOOST_AUTO_TEST_CASE(chains_survive_helpers_that_join_and_chains_that_drop_out_or_swap) {
  const Point point = run_with({"replicas=23", "components=2",
                                R"(update={"step": 0.8, "hmc": 1, "hmc_steps": 2, "hmc_mass2": 1})",
                                R"(couplings=[{"type": "flux", "quanta": 1}])"})
                          .points[0];
  const auto cpu = cpu_backend(1);
  constexpr int ranks = 5;
  for (unsigned seed = 0; seed < 20; ++seed) {
    int differences = 0;
    run_as_threads(ranks, [&](Communicator& communicator) {
      Messenger messenger(communicator);
      if (communicator.rank > 0) return serve(messenger, 0, *cpu, [] {});
      std::mt19937 random(seed);
      WorkGroup group(messenger, *cpu, INT64_MAX, point.lattice(), {});
      int joined = 0;
      std::vector<Chain> chains = chains_of(point, point.update);
      const std::array both{cpu->create(point.shape, chains), group.create(point.shape, chains)};
      for (const auto& ensemble : both) {
        for (int chain = 0; chain < std::ssize(chains); ++chain)
          ensemble->fill(chain, {.deviation = 0.5});
      }
      for (uint64_t step = 0; chains.size() > 1; ++step) {
        if (joined + 1 < ranks && random() % 2 == 0) group.join(++joined);
        const int first = static_cast<int>(random() % chains.size());
        std::vector<int> kept(chains.size());
        std::iota(kept.begin(), kept.end(), 0);
        std::erase_if(kept, [&, count = random() % 5](int chain) {
          return chain > first && chain - first <= static_cast<int>(count);
        });
        for (size_t place = 0; place < kept.size(); ++place) chains[place] = chains[kept[place]];
        chains.resize(kept.size());
        group.chains_left = std::ssize(chains);
        for (const auto& ensemble : both) {
          ensemble->keep(kept);
          ensemble->set_chains(chains);
          if (first > 0) ensemble->swap_fields(std::vector{std::array{0, first}});
        }
        differences +=
            static_cast<int>(both[0]->sample(step, 1, 1).sums != both[1]->sample(step, 1, 1).sums);
      }
      while (joined + 1 < ranks) group.join(++joined);
      group.release_helpers();
    });
    BOOST_TEST(differences == 0, "seed " << seed);
  }
}

BOOST_AUTO_TEST_CASE(the_replicas_of_one_point_are_shared_evenly) {
  Cluster cluster(3);
  // The delay lets the helpers join before this short run is over.
  cluster.options.should_stop = [] {
    return std::this_thread::sleep_for(std::chrono::milliseconds(20)), false;
  };
  cluster.expect_files_of_one_process(run_with({"replicas=6"}), "one point");
  for (const TestDevice& device : cluster.devices) BOOST_TEST(device.chain_steps == 2 * 10);
}

BOOST_AUTO_TEST_CASE(a_job_lasts_as_long_as_the_rank_with_the_most_chains) {
  Job job;
  job.progress.updates_total = 500;
  job.progress.updates_done = 100;
  job.chains_left = 4;
  BOOST_TEST(job.work_of_busiest_rank(1) == 400);
  BOOST_TEST(job.work_of_busiest_rank(2) == 200);
  BOOST_TEST(job.work_of_busiest_rank(3) == 200);
  BOOST_TEST(job.work_of_busiest_rank(4) == 100);
  job.chains_left = 0;
  BOOST_TEST(job.work_of_busiest_rank(1) == 0);
}

BOOST_AUTO_TEST_CASE(a_rank_whose_points_stop_early_helps_with_the_others) {
  Cluster cluster(2, 8);
  std::array<std::atomic<int>, 2> rows_of_slow_point{};
  for (int rank = 0; rank < 2; ++rank) {
    // The slow point, whose sums are longer, is slowed down until both ranks have it.
    cluster.devices[rank].after_sampling = [&, rank](uint64_t, Samples& samples) {
      if (samples.sums.size() / samples.accepted.size() < 15) return;
      ++rows_of_slow_point[rank];
      if (rows_of_slow_point[1 - rank] == 0)
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
    };
  }
  cluster.expect_files_of_one_process(
      run_with(
          {"replicas=4", "schedule.measurements=600",
           R"(scan=[{"components": [1], "schedule.target_error": [{"phi2": 0.5}]}, {"components": [2]}])"}),
      "early stop");
  BOOST_TEST(rows_of_slow_point[0] > 0);
  BOOST_TEST(rows_of_slow_point[1] > 0);
}

BOOST_AUTO_TEST_CASE(a_ladder_too_large_for_one_rank_lies_across_them) {
  const Run run = run_with({"size=[20,20,20]", "scan.mass2=[-0.3,-0.29,-0.28,-0.27,-0.26]",
                            "exchange=mass2", "schedule.measurements=30"});
  Cluster cluster(3);
  cluster.leave_room_for(ensemble_bytes(run.points[0].shape, 2));
  cluster.expect_files_of_one_process(run, "ladder");
  for (const TestDevice& device : cluster.devices) BOOST_TEST(device.chain_steps > 0);
}

BOOST_AUTO_TEST_CASE(a_lattice_too_large_for_one_rank_is_split_beside_others_that_are_not) {
  const Run run = run_with({"scan.size=[[6,5,4],[32,32,200]]", "lambda=0.5", "chain_version=1"});
  Cluster cluster(3);
  cluster.leave_room_for(run.points[1].shape.field_bytes() * 2 / 3);
  cluster.expect_files_of_one_process(run, "split by itself");
  BOOST_TEST(cluster.notices == "32x32x200 does not fit on one rank, so it is split 1x1x3\n");

  BOOST_TEST(
      refusal_of(cluster, run_with({"size=[32,32,200]", "update.cluster=1", "chain_version=1"}))
          .starts_with("update.cluster cannot run on a split lattice"));
  BOOST_TEST(refusal_of(cluster, run_with({"size=[32,32,900]", "chain_version=1"}))
                 .find("use more devices") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_failure_of_a_helper_ends_all_ranks_with_its_message) {
  Cluster cluster(3);
  cluster.options.should_stop = [] {
    return std::this_thread::sleep_for(std::chrono::milliseconds(20)), false;
  };
  cluster.devices[2].after_sampling = [](uint64_t, Samples&) {
    throw std::runtime_error("the card fell out");
  };
  const TemporaryFolder root;
  BOOST_CHECK_EXCEPTION(
      cluster.execute(run_with({"replicas=6"}), root.path()), std::runtime_error,
      [](const auto& error) { return std::string(error.what()) == "rank 2: the card fell out"; });
}

BOOST_AUTO_TEST_SUITE_END()
