// However a run is cut up, it stores the same bytes.
#include <fstream>

#include "storage/file.hpp"
#include "support.hpp"

using namespace phisweep;
using namespace support;

namespace {

// The CPU, made to look as if it held only a few chains.
class SmallDevice final : public Backend {
 public:
  explicit SmallDevice(int chains) : chains_(chains) {}

  [[nodiscard]] std::string name() const override { return cpu_->name(); }
  [[nodiscard]] std::string kernel_for(const Shape& shape) const override {
    return cpu_->kernel_for(shape);
  }
  [[nodiscard]] int64_t free_bytes() const override { return cpu_->free_bytes(); }
  [[nodiscard]] int chains_to_fill(const Shape& /*shape*/) const override { return chains_; }
  [[nodiscard]] double copy_bytes_per_second() const override { return 0; }
  [[nodiscard]] double register_hits_per_second() const override { return 0; }
  [[nodiscard]] std::unique_ptr<Ensemble> create(const Shape& shape,
                                                 std::span<const Chain> chains) const override {
    return cpu_->create(shape, chains);
  }

 private:
  std::unique_ptr<Backend> cpu_ = cpu_backend();
  int chains_;
};

struct Folders {
  fs::path root =
      fs::temp_directory_path() / fmt::format("phisweep-test-{}", std::random_device()());
  Run run = parse_run(R"({"lattice": {"size": [6, 5]}, "action": {"mass2": -1, "lambda": 0.5},
    "scan": {"gamma": [3, 6]}, "replicas": 5, "observables": ["correlation"], "update": {},
    "schedule": {"thermalisation": 45, "measurements": 40, "interval": 20}})");
  std::vector<std::string> notices;

  Folders() { go("whole", 100, INT32_MAX); }
  Folders(const Folders&) = delete;
  Folders& operator=(const Folders&) = delete;
  ~Folders() {
    std::error_code ignored;
    fs::remove_all(root, ignored);
  }

  // Stops once it has been asked `patience` times.
  Outcome go(const std::string& name, int chains, int patience) {
    RunOptions options;
    options.folder = root / name;
    options.should_stop = [&] { return --patience < 0; };
    options.on_notice = [&](const std::string& notice) { notices.push_back(notice); };
    return execute(run, SmallDevice(chains), options);
  }

  [[nodiscard]] fs::path first_point(const std::string& name) const {
    return root / name / "points" / "gamma=3";
  }

  void expect_same_as_whole(const std::string& name) const {
    const auto files = [&](const std::string& folder) {
      std::map<fs::path, std::string> all;
      for (const auto& entry : fs::recursive_directory_iterator(root / folder)) {
        if (!entry.is_regular_file() || entry.path().filename() == "progress.json") continue;
        all[fs::relative(entry.path(), root / folder)] = read_text(entry.path());
      }
      return all;
    };
    BOOST_TEST((files(name) == files("whole")), name << " differs from the uninterrupted run");
  }
};

void flip_a_byte(const fs::path& path, uint64_t at) {
  File file(path, File::Mode::update);
  file.write(at, bytes_in(static_cast<uint8_t>(file.read_value<uint8_t>(at) ^ 1)));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(storage, Folders)

BOOST_AUTO_TEST_CASE(stops_and_batches_of_any_size_change_nothing) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 6; ++trial) {
    const std::string name = fmt::format("trial{}", trial);
    int stops = 0;
    while (go(name, 1 + static_cast<int>(random() % 11), 1 + static_cast<int>(random() % 5)) ==
           Outcome::stopped) {
      BOOST_TEST_REQUIRE(++stops < 2000);
    }
    BOOST_TEST(stops > 0);
    expect_same_as_whole(name);
  }
}

BOOST_AUTO_TEST_CASE(damage_is_found_and_the_lost_steps_are_repeated) {
  for (const char* file : {"checkpoint", "rows.log"}) {
    go(file, 100, 3);
    go(file, 100, 3);
    flip_a_byte(first_point(file) / file, fs::file_size(first_point(file) / file) - 20);
    notices.clear();
    BOOST_TEST((go(file, 100, INT32_MAX) == Outcome::finished));
    BOOST_TEST(notices.at(0).find("damaged") != std::string::npos);
    expect_same_as_whole(file);
  }
}

BOOST_AUTO_TEST_CASE(rows_written_after_the_checkpoint_are_dropped) {
  go("cut", 100, 4);
  std::ofstream(first_point("cut") / "rows.log", std::ios::app) << "half a chunk";
  go("cut", 100, INT32_MAX);
  expect_same_as_whole("cut");
}

BOOST_AUTO_TEST_CASE(a_run_in_memory_follows_the_same_chains) {
  const Summary stored = read_status(root / "whole").points.at(1).summary;
  const Summary direct = simulate(run.points[1], *cpu_backend());
  for (const char* name : {"acceptance", "energy", "binder"}) {
    BOOST_TEST(estimate(stored, name).mean == estimate(direct, name).mean);
    BOOST_TEST(estimate(stored, name).error == estimate(direct, name).error);
  }
}

BOOST_AUTO_TEST_SUITE_END()
