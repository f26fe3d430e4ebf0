// A log gives back the rows that were written, until a damaged range makes it throw DamagedFile.
#include "storage/row_log.hpp"

#include <numeric>

#include "support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace phisweep;
  fuzz::Choices choices(data, size);
  const fs::path path = fuzz::scratch() / "rows.log";
  RowLog log(path, 1 + choices.below(5));
  log.cut_back(0);
  std::vector<std::pair<RowRange, std::vector<double>>> written(1 + choices.below(4));
  for (auto& [range, values] : written) {
    range = {choices.take<uint8_t>(), 1U + choices.below(3), choices.take<uint8_t>(),
             1U + choices.below(3)};
    values.resize(range.rows * range.replicas * log.row_width());
    std::iota(values.begin(), values.end(), choices.below(256));
    log.append(range, values);
  }
  const fuzz::Damage damage = fuzz::damage(path, choices);

  size_t seen = 0;
  try {
    log.read(log.size(), [&](const RowRange& range, std::span<const double> values) {
      if (damage == fuzz::Damage::may_be_hidden) return;
      const auto& [expected_chunk, expected] = written.at(seen++);
      fuzz::require(std::ranges::equal(bytes_in(range), bytes_in(expected_chunk)) &&
                        std::ranges::equal(values, expected),
                    "a chunk is read as it was written");
    });
    if (damage == fuzz::Damage::may_be_hidden) return 0;
    fuzz::require(damage == fuzz::Damage::none && seen == written.size(), "damage is detected");
  } catch (const DamagedFile&) {
    fuzz::require(damage != fuzz::Damage::none, "a whole log is read");
  }
  return 0;
}
