// However a run is cut up, it stores the same bytes.
#include <fmt/ranges.h>

#include <fstream>

#include "storage/summary_files.hpp"
#include "test_device.hpp"

using namespace phisweep;
using namespace support;

namespace {

constexpr int never = INT32_MAX;

Run run_with(const Settings& settings) {
  return parse_run(R"({"lattice": {"size": [6, 5]}, "action": {"mass2": -1, "lambda": 0.5},
    "scan": {"gamma": [3, 6]}, "replicas": 5, "observables": ["correlation"], "update": {"step": 0.8},
    "schedule": {"thermalisation": 45, "measurements": 40, "interval": 20}})",
                   ".", settings);
}

Settings operator+(Settings first, const Settings& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

// Between them, these runs use every part of the stored state.
const std::vector<Settings> kinds_of_run{
    {},
    {"schedule.bin=4", "update=auto"},
    {"exchange=gamma", "scan.gamma=[3, 3.5, 4]", "schedule.thermalisation=auto",
     "schedule.interval=3"},
    {"schedule.thermalisation=auto", "schedule.interval=1", "schedule.measurements=4000",
     "scan.gamma=[1, 6, 30]", R"(schedule.target_error={"m2": 0.02})"},
    {R"(observables=[{"type": "snapshots", "every": 3}, "structure_factor"])"},
    {R"(start={"equilibrium": {"mass2": 2}, "steps": 30})",
     R"(schedule={"spacing": "log", "measurements": 20})",
     R"(observables=[{"type": "two_time", "from": [0, 10]}])"}};

void flip_a_byte(const fs::path& path, uint64_t at) {
  File file(path, File::Mode::update);
  file.write(at, bytes_in(static_cast<uint8_t>(file.read_value<uint8_t>(at) ^ 1)));
}

}  // namespace

struct Folders {
  TemporaryFolder root;
  std::vector<std::string> notices;
  double checkpoint_seconds = 300;
  int threads = 1;

  // Stops the run once it has asked `stop_after` times whether it should stop.
  Outcome go(const std::string& name, const Settings& settings, int stop_after = never,
             const TestDevice& device = TestDevice(100)) {
    RunOptions options;
    options.folder = root.path() / name;
    options.threads = threads;
    options.checkpoint_seconds = checkpoint_seconds;
    options.should_stop = [&] { return --stop_after < 0; };
    options.on_notice = [&](const std::string& notice) { notices.push_back(notice); };
    return execute(run_with(settings), device, options);
  }

  // Returns the number of stops.
  int go_in_pieces(const std::string& name, const Settings& settings, std::mt19937& random) {
    int stops = 0;
    while (go(name, settings, 1 + static_cast<int>(random() % 9),
              TestDevice(1 + static_cast<int>(random() % 11))) == Outcome::stopped) {
      BOOST_TEST_REQUIRE(++stops < 2000);
    }
    return stops;
  }

  [[nodiscard]] bool was_told(const std::string& words) const {
    return std::ranges::any_of(notices, [&](const std::string& notice) {
      return notice.find(words) != std::string::npos;
    });
  }

  [[nodiscard]] fs::path first_point(const std::string& name) const {
    return root.path() / name / "points" / "gamma=3";
  }

  void expect_same_as_whole(const std::string& name, const Settings& settings) {
    go("whole", settings);
    expect_same_files(root.path() / name, root.path() / "whole",
                      fmt::format("{}", fmt::join(settings, " ")));
    for (const auto& folder : {name, std::string("whole")}) fs::remove_all(root.path() / folder);
  }
};

BOOST_FIXTURE_TEST_SUITE(resume, Folders)

BOOST_AUTO_TEST_CASE(stops_and_batches_of_any_size_change_nothing) {
  std::mt19937 random(1);
  for (const Settings& kind : kinds_of_run) {
    BOOST_TEST(go_in_pieces("cut", kind, random) > 0);
    expect_same_as_whole("cut", kind);
  }
}

// These are enough rows to be recorded in the background, and analysed in several parts.
BOOST_AUTO_TEST_CASE(threads_and_drafts_of_the_series_change_nothing) {
  const Settings many{"size=[2, 2]", "replicas=50", "schedule.interval=1",
                      "schedule.measurements=400"};
  for (const Settings& kind : {many + Settings{"scan.gamma=[3]", "schedule.thermalisation=auto"},
                               many + Settings{"schedule.bin=2"}}) {
    threads = 6;
    BOOST_TEST((go("cut", kind, 4) == Outcome::stopped));
    go("cut", kind);
    // Replicas that need several batches have their series made from the log alone.
    threads = 1;
    go("whole", kind, never, TestDevice(30));
    expect_same_as_whole("cut", kind);
  }
}

BOOST_AUTO_TEST_CASE(a_failure_in_the_background_ends_the_run) {
  const Settings many{"size=[2, 2]", "replicas=50", "schedule.interval=1",
                      "schedule.measurements=200"};
  TestDevice device(100);
  device.after_sampling = [](uint64_t, Samples& samples) {
    if (samples.accepted.size() > 500) samples.sums[SumsLayout::phi4] = Estimate::none;
  };
  BOOST_CHECK_EXCEPTION(go("failed", many, never, device), std::runtime_error, [](auto& error) {
    return std::string(error.what()).find("no longer finite") != std::string::npos;
  });
  go("failed", many);
  expect_same_as_whole("failed", many);
}

BOOST_AUTO_TEST_CASE(any_schedule_stores_the_steps_that_it_names) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 20; ++trial) {
    const uint64_t thermalisation = random() % 30;
    const uint64_t interval = 1 + random() % 7;
    const uint64_t bin = 1 + random() % 3;
    const uint64_t rows = 1 + random() % 9;
    const Settings settings{
        "replicas=1", "scan.gamma=[3]", "observables=[]",
        fmt::format(
            R"(schedule={{"thermalisation": {}, "interval": {}, "bin": {}, "measurements": {}}})",
            thermalisation, interval, bin, rows * bin)};
    go_in_pieces("cut", settings, random);
    std::vector<uint64_t> thermalising;
    std::vector<uint64_t> measuring;
    for (uint64_t step = 0; step <= thermalisation + rows * bin * interval; ++step) {
      if (step == thermalisation || (step < thermalisation && step % interval == 0))
        thermalising.push_back(step);
      if (step > thermalisation && (step - thermalisation) % (bin * interval) == 0)
        measuring.push_back(step);
    }
    const uint64_t row_bytes = (bin > 1 ? 27 : 14) * sizeof(double);
    for (const auto& [name, steps] :
         {std::pair{"thermalisation.npy", thermalising}, {"series.npy", measuring}}) {
      const File file(first_point("cut") / name, File::Mode::read);
      const uint64_t header = 10 + file.read_value<uint16_t>(8);
      std::vector<uint64_t> found;
      for (uint64_t at = header; at < file.size(); at += row_bytes)
        found.push_back(file.read_value<uint64_t>(at));
      BOOST_TEST(found == steps, boost::test_tools::per_element());
    }
    expect_same_as_whole("cut", settings);
  }
}

BOOST_AUTO_TEST_CASE(a_run_that_is_extended_at_any_moment_is_the_larger_run) {
  std::mt19937 random(3);
  for (const size_t kind : {0, 1, 4, 5}) {
    for (const int stop_after : {4, never}) {
      const Settings larger = kinds_of_run[kind] + Settings{"schedule.measurements=28"};
      go("grown", larger + Settings{"replicas=2", "schedule.measurements=12", "scan.gamma=[6]"},
         stop_after);
      go("grown", larger + Settings{"replicas=3", "schedule.measurements=20"}, stop_after);
      go_in_pieces("grown", larger, random);
      expect_same_as_whole("grown", larger);
    }
  }
  for (const size_t kind : {2, 3}) {
    go("grown", kinds_of_run[kind] + Settings{"schedule.measurements=20"});
    go_in_pieces("grown", kinds_of_run[kind], random);
    expect_same_as_whole("grown", kinds_of_run[kind]);
  }
}

BOOST_AUTO_TEST_CASE(an_extension_repeats_no_step) {
  const TestDevice device(100);
  go("grown", {"replicas=2", "schedule.measurements=10", "scan.gamma=[6]"}, never, device);
  go("grown", {}, never, device);
  BOOST_TEST(device.chain_steps == 2 * 5 * (45 + 40 * 20U));
}

BOOST_AUTO_TEST_CASE(chains_without_a_saved_field_are_run_again_only_if_they_must_go_on) {
  const TestDevice device(100);
  go("grown", {"save_field=false", "replicas=2", "schedule.measurements=10"}, never, device);
  go("grown", {"save_field=false", "schedule.measurements=10"}, never, device);
  BOOST_TEST(device.chain_steps == 2 * 5 * (45 + 10 * 20U));
  notices.clear();
  go("grown", {"save_field=false"});
  BOOST_TEST(notices.at(0).find("run again from their start") != std::string::npos);
  expect_same_as_whole("grown", {"save_field=false"});
}

BOOST_AUTO_TEST_CASE(stopping_decisions_hold_for_replicas_that_are_added_later) {
  const auto stops = [&](const std::string& name, int replicas) {
    go(name, kinds_of_run[3] + Settings{fmt::format("replicas={}", replicas)});
    std::vector<uint64_t> measurements;
    for (const auto& point : read_status(root.path() / name).points)
      measurements.push_back(point.summary.measurements);
    return measurements;
  };
  const std::vector<uint64_t> of_two = stops("grown", 2);
  BOOST_TEST(stops("grown", 12) == of_two);
  BOOST_TEST(stops("fresh", 12) != of_two);
}

BOOST_AUTO_TEST_CASE(any_other_change_is_refused_by_name) {
  const Settings ladder{"exchange=gamma"};
  go("kept", ladder);
  const auto before = files_in(root.path() / "kept");
  for (const auto& [setting, words] : std::map<std::string, std::string>{
           {"replicas=4", "replicas is 5 there, and 4 here"},
           {"schedule.measurements=39", "can only be raised"},
           {"schedule.interval=10", "schedule.interval is 20 there, and 10 here"},
           {"seed=2", "seed is 1 there, and 2 here"},
           {R"(observables=["correlation", "snapshots"])", "observables is absent there"},
           {"scan.gamma=[3, 7]", "the point gamma=6"},
           {"scan.gamma=[3, 6, 9]", "rungs"},
           {"scan.gamma=[6, 3]", "rungs"}}) {
    std::string message;
    try {
      go("kept", ladder + Settings{setting});
    } catch (const InputError& error) {
      message = error.what();
    }
    BOOST_TEST(message.find(words) != std::string::npos, setting << " gave: " << message);
  }
  BOOST_TEST((files_in(root.path() / "kept") == before));
}

BOOST_AUTO_TEST_CASE(damage_is_found_and_the_lost_steps_are_repeated) {
  for (const char* file : {"checkpoint", "rows.log"}) {
    go(file, {}, 3);
    go(file, {}, 3);
    flip_a_byte(first_point(file) / file, fs::file_size(first_point(file) / file) - 20);
    notices.clear();
    const TestDevice device(100);
    BOOST_TEST((go(file, {}, never, device) == Outcome::finished));
    BOOST_TEST(notices.at(0).find("damaged") != std::string::npos);
    BOOST_TEST(device.chain_steps < 2 * 5 * (45 + 40 * 20U), "the checkpoint before it is used");
    expect_same_as_whole(file, {});
  }
}

BOOST_AUTO_TEST_CASE(kept_fields_that_were_removed_are_made_again) {
  go("cut", kinds_of_run[4], 12);
  BOOST_TEST_REQUIRE(fs::file_size(first_point("cut") / "snapshots.npy") > 256U);
  fs::remove(first_point("cut") / "snapshots.npy");
  go("cut", kinds_of_run[4]);
  expect_same_as_whole("cut", kinds_of_run[4]);
}

BOOST_AUTO_TEST_CASE(kept_fields_that_were_damaged_are_made_again) {
  for (const auto& [kind, name] : {std::pair{4, "snapshots.npy"}, {5, "two_time_fields.npy"}}) {
    const fs::path path = first_point("cut") / name;
    while (!fs::exists(path) || fs::file_size(path) <= 256)
      BOOST_TEST_REQUIRE((go("cut", kinds_of_run[kind], 2) == Outcome::stopped));
    flip_a_byte(path, 260);
    notices.clear();
    go("cut", kinds_of_run[kind]);
    BOOST_TEST(was_told(name));
    expect_same_as_whole("cut", kinds_of_run[kind]);
  }
}

BOOST_AUTO_TEST_CASE(each_array_of_a_finished_run_is_made_again_if_it_is_lost) {
  const Settings small{"replicas=2", "schedule.interval=2", "schedule.measurements=12"};
  const Settings maps{R"(observables=[{"type": "maps", "every": 1}])"};
  std::mt19937 random(4);
  for (const Settings& kind : {maps + small, kinds_of_run[2] + small, kinds_of_run[5] + small}) {
    go("whole", kind);
    for (const auto& [name, bytes] : files_in(first_point("whole"))) {
      if (!name.ends_with(".npy")) continue;
      fs::copy(root.path() / "whole", root.path() / "hurt", fs::copy_options::recursive);
      const fs::path path = first_point("hurt") / name;
      const auto way = random() % 3;
      if (way == 0) {
        fs::resize_file(path, bytes.size() - 8);
      } else if (way == 1 && name.find("field") == std::string::npos) {
        fs::remove(path);
      } else {
        flip_a_byte(path, random() % bytes.size());
      }
      notices.clear();
      go_in_pieces("hurt", kind, random);
      BOOST_TEST(was_told(path.string()));
      expect_same_files(root.path() / "hurt", root.path() / "whole", name);
      fs::remove_all(root.path() / "hurt");
    }
    fs::remove_all(root.path() / "whole");
  }
}

BOOST_AUTO_TEST_CASE(an_extension_trusts_no_damaged_array) {
  const Settings maps{R"(observables=[{"type": "maps", "every": 1}])", "schedule.interval=1"};
  for (const char* name : {"map_fields.npy", "series.npy", "thermalisation.npy", "field.npy"}) {
    go("grown", maps + Settings{"schedule.measurements=20"});
    flip_a_byte(first_point("grown") / name, fs::file_size(first_point("grown") / name) - 2);
    go("grown", maps);
    expect_same_as_whole("grown", maps);
  }
}

BOOST_AUTO_TEST_CASE(removed_fields_are_mentioned_and_cost_no_step) {
  const Settings maps{R"(observables=[{"type": "maps", "every": 1}])", "schedule.interval=1"};
  go("kept", maps);
  for (const char* name : {"field.npy", "map_fields.npy"}) fs::remove(first_point("kept") / name);
  const TestDevice device(100);
  BOOST_TEST((go("kept", maps, never, device) == Outcome::finished));
  BOOST_TEST((was_told("/field.npy is missing") && was_told("map_fields.npy is missing")));
  BOOST_TEST(device.chain_steps == 0U);
}

BOOST_AUTO_TEST_CASE(finished_results_outlast_an_extension_that_is_lowered_again) {
  for (const size_t kind : {1, 2, 4, 5}) {
    for (const std::string slip : {"replicas=50", "schedule.measurements=80", "save_field"}) {
      const bool fieldless = slip == "save_field";
      const Settings first =
          kinds_of_run[kind] + Settings{"schedule.measurements=12", "replicas=2",
                                        fieldless ? "save_field=false" : "save_field=true"};
      go("slip", first);
      const auto before = files_in(first_point("slip"));
      const Settings more{fieldless ? "schedule.measurements=80" : slip};
      BOOST_TEST((go("slip", first + more, 3) == Outcome::stopped));
      const auto meanwhile = files_in(first_point("slip"));
      for (const auto& [name, bytes] : before) {
        if (name.ends_with(".npy") && !name.starts_with("start/"))
          BOOST_TEST(meanwhile.at(name).starts_with(bytes), name << " changed with " << slip);
      }
      BOOST_TEST(read_status(root.path() / "slip").points[0].summary.measurements == 12U);
      const TestDevice device(100);
      BOOST_TEST((go("slip", first, never, device) == Outcome::finished));
      BOOST_TEST(device.chain_steps == 0U);
      // The equilibrium before a quench may have finished with all the replicas.
      if (kind == 5) {
        BOOST_TEST(files_in(first_point("slip")).at("summary.json") == before.at("summary.json"));
        fs::remove_all(root.path() / "slip");
      } else {
        expect_same_as_whole("slip", first);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(an_extension_can_be_lowered_to_any_size_above_the_first) {
  const Settings first = kinds_of_run[4] + Settings{"replicas=2", "schedule.measurements=10"};
  const Settings slip{"replicas=9", "schedule.measurements=4000", "scan.gamma=[3, 6, 60]"};
  for (const int first_stop : {3, never}) {
    for (const int second_stop : {2, 6, 12}) {
      for (const Settings& meant :
           {first, first + Settings{"replicas=4"}, first + Settings{"schedule.measurements=30"}}) {
        go("slip", first, first_stop);
        BOOST_TEST((go("slip", first + slip, second_stop) == Outcome::stopped));
        BOOST_CHECK_THROW(go("slip", first + Settings{"replicas=1"}), InputError);
        go("slip", meant);
        expect_same_as_whole("slip", meant);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(what_an_extension_has_finished_is_never_dropped) {
  const Settings first{"replicas=2", "schedule.measurements=5"};
  go("slip", first);
  const Settings slip = first + Settings{"replicas=3"};
  const auto replicas = [&](const char* id) {
    return read_stored_summary(root.path() / "slip/points" / id).value().replicas;
  };
  while (replicas("gamma=3") == 2) go("slip", slip, 2, TestDevice(1));
  BOOST_TEST_REQUIRE(replicas("gamma=6") == 2);
  for (int again = 0; again < 2; ++again) BOOST_TEST((go("slip", first) == Outcome::finished));
  BOOST_TEST((replicas("gamma=3") == 3 && was_told("and keep it")));

  go("slip", slip);
  BOOST_CHECK_THROW(go("slip", first), InputError);
  go("slip", slip + Settings{"scan.gamma=[3, 6, 9]"});
  BOOST_CHECK_THROW(go("slip", slip), InputError);
  BOOST_TEST(replicas("gamma=9") == 3);
}

BOOST_AUTO_TEST_CASE(rows_written_after_the_checkpoint_are_dropped) {
  go("cut", {}, 4);
  std::ofstream(first_point("cut") / "rows.log", std::ios::app) << "half an entry";
  go("cut", {});
  expect_same_as_whole("cut", {});
}

BOOST_AUTO_TEST_CASE(a_failing_device_leaves_the_earlier_data_whole) {
  checkpoint_seconds = 0;
  for (const std::string words : {"CUDA error", "no longer finite"}) {
    TestDevice device(100);
    device.after_sampling = [&](uint64_t steps_done, Samples& samples) {
      if (steps_done < 45) return;
      if (words == "CUDA error") throw std::runtime_error(words);
      samples.sums[SumsLayout::phi4] = Estimate::none;
    };
    BOOST_CHECK_EXCEPTION(go("failed", {}, never, device), std::runtime_error, [&](auto& error) {
      return std::string(error.what()).find(words) != std::string::npos;
    });
    const TestDevice mended(100);
    go("failed", {}, never, mended);
    BOOST_TEST(mended.chain_steps <= 2 * 5 * 40 * 20U);
    expect_same_as_whole("failed", {});
  }
}

BOOST_AUTO_TEST_CASE(only_the_rows_that_are_stored_are_measured) {
  const TestDevice device(100);
  go("sparse", {"schedule.thermalisation=0", "schedule.interval=100"}, never, device);
  BOOST_TEST(device.measurements == 2 * 5 * (1 + 40U));
}

BOOST_AUTO_TEST_CASE(a_field_that_is_spoilt_between_rows_is_not_saved) {
  TestDevice device(100);
  device.after_sampling = [](uint64_t steps_done, Samples& samples) {
    if (steps_done > 0) samples.sums[SumsLayout::phi4] = Estimate::none;
  };
  const Settings sparse{"schedule.thermalisation=0", "schedule.interval=1000"};
  BOOST_CHECK_EXCEPTION(go("spoilt", sparse, 2, device), std::runtime_error, [](auto& error) {
    return std::string(error.what()).find("no longer finite") != std::string::npos;
  });
  BOOST_TEST(!fs::exists(first_point("spoilt") / "checkpoint"));
}

BOOST_AUTO_TEST_CASE(tuning_the_particles_of_a_small_lattice_heeds_a_stop) {
  const TemporaryFolder folder;
  const TestDevice device(1);
  RunOptions options;
  options.folder = folder.path();
  options.should_stop = [&] { return device.chain_steps > 0; };
  const Run run =
      parse_run(R"({"lattice": {"size": [40, 40, 40], "components": 2}, "particles": 5000,
    "action": {"mass2": 0, "gamma": 1}, "replicas": 1})");
  BOOST_TEST((execute(run, device, options) == Outcome::stopped));
  BOOST_TEST(device.chain_steps < 40);
}

BOOST_AUTO_TEST_SUITE_END()
