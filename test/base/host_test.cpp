#include "base/host.hpp"

#include <fstream>

#include "base/file.hpp"
#include "support.hpp"

using namespace phisweep;
using namespace support;

namespace {

// A machine with 64 MiB free, and these other files.
struct Machine {
  explicit Machine(std::map<std::string, std::string> files) {
    files["proc/meminfo"] = "MemTotal: 131072 kB\nMemAvailable: 65536 kB\n";
    for (const auto& [name, text] : files) {
      std::filesystem::create_directories((root.path() / name).parent_path());
      std::ofstream(root.path() / name) << text;
    }
  }

  TemporaryFolder root;
};

int64_t free_bytes_with(std::map<std::string, std::string> files) {
  return host_free_bytes(Machine(std::move(files)).root.path());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(host)

BOOST_AUTO_TEST_CASE(the_limit_of_a_slurm_job_binds_its_tasks) {
  BOOST_TEST(free_bytes_with({{"proc/self/cgroup", "0::/slurm/job_7/step_0/task_0\n"},
                              {"sys/fs/cgroup/slurm/job_7/step_0/task_0/memory.max", "max\n"},
                              {"sys/fs/cgroup/slurm/job_7/memory.max", "9000\n"},
                              {"sys/fs/cgroup/slurm/job_7/memory.stat", "anon 1000\nfile 7000\n"},
                              {"sys/fs/cgroup/slurm/job_8/memory.max", "10\n"}}) == 8000);
  BOOST_TEST(free_bytes_with(
                 {{"proc/self/cgroup", "5:cpuset:/other\n4:memory:/slurm/job_7/step_0\n0::/\n"},
                  {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"},
                  {"sys/fs/cgroup/memory/slurm/job_7/memory.limit_in_bytes", "9000\n"},
                  {"sys/fs/cgroup/memory/slurm/job_7/memory.stat", "rss 1\ntotal_rss 2000\n"}}) ==
             7000);
}

BOOST_AUTO_TEST_CASE(a_container_has_its_limit_at_the_root) {
  BOOST_TEST(free_bytes_with(
                 {{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/memory.max", "5000\n"}}) == 5000);
  BOOST_TEST(free_bytes_with({{"proc/self/cgroup", "0::/\n"},
                              {"sys/fs/cgroup/memory.max", "max\n"}}) == 64 << 20);
}

BOOST_AUTO_TEST_CASE(a_card_counts_unless_the_user_hides_it) {
  const Machine with_card({{"dev/nvidiactl", ""}, {"proc/self/cgroup", ""}, {"dev/null", ""}});
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  BOOST_TEST(!has_nvidia_card(with_card.root.path()));
  unsetenv("CUDA_VISIBLE_DEVICES");
  BOOST_TEST(has_nvidia_card(with_card.root.path()));
  BOOST_TEST(!has_nvidia_card(with_card.root.path() / "proc"));
}

BOOST_AUTO_TEST_SUITE_END()
