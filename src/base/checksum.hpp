#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace phisweep {

// XXH3. To cover data that comes in pieces, pass each result on as the next seed.
uint64_t checksum(std::span<const std::byte> bytes, uint64_t seed = 0);

inline uint64_t checksum(std::string_view text, uint64_t seed = 0) {
  return checksum(std::as_bytes(std::span(text)), seed);
}

}  // namespace phisweep
