#pragma once

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/file.hpp"

namespace phisweep::fuzz {

inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

inline const fs::path& scratch() {
  static const TemporaryFolder folder;
  return folder.path();
}

// The fuzzer's bytes, read as choices. Past their end come zeros.
class Choices {
 public:
  Choices(const uint8_t* data, size_t size) : rest_(data, size) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }

  template <class T>
  T take() {
    std::array<uint8_t, sizeof(T)> bytes{};
    const size_t size = std::min(sizeof(T), rest_.size());
    std::copy_n(rest_.begin(), size, bytes.begin());
    rest_ = rest_.subspan(size);
    return std::bit_cast<T>(bytes);
  }
  int below(int end) { return take<uint8_t>() % end; }

 private:
  std::span<const uint8_t> rest_;
};

// The fuzzer sees comparisons, so with a second edit it can make the checksum fit the first.
enum class Damage { none, must_show, may_be_hidden };

// A checksummed format is fuzzed by editing a whole file, which reaches further than random bytes.
inline Damage damage(const fs::path& path, Choices& choices) {
  const std::string before = read_text(path);
  File file(path, File::Mode::update);
  int edits = 0;
  for (; !choices.empty(); ++edits) {
    const int kind = choices.below(4);
    const uint64_t offset = choices.take<uint16_t>() % (before.size() + 16);
    if (kind == 0) file.truncate(offset);
    if (kind == 1) file.write(offset, bytes_in(choices.take<uint8_t>()));
    if (kind >= 2) file.write(offset / 8 * 8, bytes_in(choices.take<uint64_t>()));
  }
  if (read_text(path).starts_with(before)) return Damage::none;
  return edits == 1 ? Damage::must_show : Damage::may_be_hidden;
}

}  // namespace phisweep::fuzz
