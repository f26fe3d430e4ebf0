#include "storage/checkpoint.hpp"

#include "base/checksum.hpp"
#include "support.hpp"

using namespace phisweep;

// Two started chains of the wave equation, and one that has not started.
struct StoredCheckpoint {
  static constexpr int64_t bin_width = 2;
  static constexpr size_t directory_start = 24, entry_bytes = 32, sections = 6;

  TemporaryFolder folder;
  fs::path path = folder.path() / "checkpoint";
  Shape shape{
      .sums = {Lattice({3}, 1)}, .precision = Precision::float64, .equation = Equation::wave};
  PointState state{{3, 2, 0.1, 5, 1, 2, 7, 0.3},
                   {129, 128, 1, 256},
                   {{{40, 9}, {11, 2}}, {}, {{41, 10}, {12, 3}}},
                   {1, 2, 3, 4, 5, 6},
                   {{"snapshots.npy", {UINT64_MAX, 0, 7}}}};

  StoredCheckpoint() {
    AtomicFile file(path);
    Checkpoint::write(file, state, 77, shape, [](int replica, int64_t offset, auto bytes) {
      for (std::byte& byte : bytes) byte = static_cast<std::byte>(100 * replica + offset++);
    });
    file.commit(AtomicFile::Durability::survives_kill);
  }

  Checkpoint read() const {  // NOLINT(modernize-use-nodiscard)
    Checkpoint found(path, 3, shape, bin_width);
    found.verify();
    return found;
  }
  void overwrite(const std::string& bytes) const {
    File(path, File::Mode::replace).write(0, std::as_bytes(std::span(bytes)));
  }

  // As a later version might have written it: with a change, and a checksum that fits.
  void replace_before_fields(const std::string& from, const std::string& to) const {
    std::string bytes = read_text(path);
    bytes.replace(bytes.find(from), from.size(), to);
    std::vector<uint64_t> lengths{directory_start, sections * entry_bytes};
    for (size_t entry = 1; entry < sections; ++entry) {
      lengths.push_back(File(path, File::Mode::read)
                            .read_value<uint64_t>(directory_start + entry * entry_bytes - 8));
    }
    uint64_t sum = 0;
    size_t at = 0;
    for (const uint64_t length : lengths)
      sum = checksum(bytes.substr(std::exchange(at, at + length), length), sum);
    overwrite(bytes.replace(at, sizeof sum, reinterpret_cast<const char*>(&sum), sizeof sum));
  }

  void expect_refusal(const std::string& words) const {
    BOOST_CHECK_EXCEPTION(read(), InputError, [&](const InputError& error) {
      return std::string(error.what()).find(words) != std::string::npos;
    });
  }
};

BOOST_FIXTURE_TEST_SUITE(storage, StoredCheckpoint)

BOOST_AUTO_TEST_CASE(a_checkpoint_gives_back_every_part) {
  const Checkpoint found = read();
  BOOST_TEST((found.log_bytes == 77 && found.state.update == state.update &&
              found.state.open_bins == state.open_bins && found.state.archived == state.archived));
  const auto& [checked_rows, thermalisation, gave_up, measurements] = found.state.decisions;
  BOOST_TEST((checked_rows == 129 && thermalisation == 128 && gave_up == 1 && measurements == 256));
  for (size_t chain = 0; chain < 3; ++chain) {
    BOOST_TEST((found.state.chains.at(chain).position == state.chains[chain].position));
    BOOST_TEST((found.state.chains.at(chain).accepted == state.chains[chain].accepted));
  }
  std::byte last_of_velocity{};
  found.read_field(2, 47, {&last_of_velocity, 1});
  BOOST_TEST(static_cast<int>(last_of_velocity) == 247);
}

BOOST_AUTO_TEST_CASE(any_changed_byte_or_length_is_damage) {
  const std::string whole = read_text(path);
  for (size_t at = 0; at < whole.size(); ++at) {
    overwrite(whole.substr(0, at));
    BOOST_CHECK_THROW(read(), DamagedFile);
    if (at / 8 == 1) continue;  // the format, which then looks like a later one
    std::string changed = whole;
    changed[at] ^= 0x10;
    overwrite(changed);
    BOOST_CHECK_THROW(read(), DamagedFile);
  }
}

BOOST_AUTO_TEST_CASE(a_later_format_is_refused) {
  replace_before_fields("phisweep\2", "phisweep\3");
  expect_refusal("format 3");
}

BOOST_AUTO_TEST_CASE(an_unknown_section_is_refused) {
  replace_before_fields("bins", "bias");
  expect_refusal(R"(section "bias")");
}

BOOST_AUTO_TEST_CASE(a_later_version_of_a_section_is_refused) {
  const std::string tag = "chains" + std::string(10, '\0');
  replace_before_fields(tag + '\1', tag + '\2');
  expect_refusal(R"(version 2 of the section "chains")");
}

BOOST_AUTO_TEST_CASE(an_option_of_an_unknown_updater_is_refused) {
  replace_before_fields("cluster", "cloning");
  expect_refusal("update.cloning");
}

BOOST_AUTO_TEST_SUITE_END()
