#include "base/file_checksum.hpp"

#include <fmt/format.h>

#include <vector>

#include "base/checksum.hpp"
#include "base/threads.hpp"

namespace phisweep {

uint64_t checksum_of(const File& file) {
  constexpr uint64_t piece = 1 << 18;  // The result depends on it.
  const uint64_t size = file.size();
  std::vector<uint64_t> of_pieces((size + piece - 1) / piece);
  share_out(of_pieces.size(), [&](size_t number) {
    thread_local std::vector<std::byte> buffer(piece);
    const auto bytes = std::span(buffer).first(std::min(piece, size - number * piece));
    file.read(number * piece, bytes);
    of_pieces[number] = checksum(bytes, 0);
  });
  return checksum(std::as_bytes(std::span(of_pieces)), 0);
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
