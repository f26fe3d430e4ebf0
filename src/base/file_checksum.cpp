#include "base/file_checksum.hpp"

#include <fmt/core.h>

#include <vector>

#include "base/checksum.hpp"

namespace phisweep {

uint64_t checksum_of(const File& file) {
  constexpr uint64_t piece = 1 << 18;  // The result depends on it.
  const uint64_t size = file.size();
  std::vector<std::byte> buffer(std::min(size, piece));
  uint64_t sum = 0;
  for (uint64_t at = 0; at < size; at += piece) {
    const auto bytes = std::span(buffer).first(std::min(piece, size - at));
    file.read(at, bytes);
    sum = checksum(bytes, sum);
  }
  return sum;
}

std::string checksum_text(uint64_t sum) { return fmt::format("{:016x}", sum); }

fs::path checksum_path(const fs::path& path) { return path.string() + ".checksum"; }

void write_checksum_beside(const fs::path& path, const File& content) {
  AtomicFile file(checksum_path(path));
  file.append(checksum_text(checksum_of(content)) + '\n');
  file.commit();
}

bool matches_checksum_beside(const fs::path& path, const File& content) {
  return !fs::exists(checksum_path(path)) ||
         read_text(checksum_path(path)) == checksum_text(checksum_of(content)) + '\n';
}

}  // namespace phisweep
