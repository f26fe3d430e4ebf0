// A log gives back the rows that were written, until a damaged chunk makes it throw Damaged.
#include "storage/row_log.hpp"

#include <numeric>

#include "support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace phisweep;
  fuzz::Choices choices(data, size);
  const fs::path path = fuzz::scratch() / "rows.log";
  RowLog log(path, 1 + choices.below(5));
  log.cut_back(0);
  std::vector<std::pair<Chunk, std::vector<double>>> written(1 + choices.below(4));
  for (auto& [chunk, values] : written) {
    chunk = {choices.take<uint8_t>(), 1U + choices.below(3), choices.take<uint8_t>(),
             1U + choices.below(3)};
    values.resize(chunk.rows * chunk.replicas * log.row_width());
    std::iota(values.begin(), values.end(), choices.below(256));
    log.append(chunk, values);
  }
  const fuzz::Damage damage = fuzz::damage(path, choices);

  size_t seen = 0;
  try {
    log.read(log.size(), [&](const Chunk& chunk, std::span<const double> values) {
      if (damage == fuzz::Damage::may_be_hidden) return;
      const auto& [expected_chunk, expected] = written.at(seen++);
      fuzz::require(std::ranges::equal(bytes_in(chunk), bytes_in(expected_chunk)) &&
                        std::ranges::equal(values, expected),
                    "a chunk is read as it was written");
    });
    if (damage == fuzz::Damage::may_be_hidden) return 0;
    fuzz::require(damage == fuzz::Damage::none && seen == written.size(), "damage is detected");
  } catch (const Damaged&) {
    fuzz::require(damage != fuzz::Damage::none, "a whole log is read");
  }
  return 0;
}
