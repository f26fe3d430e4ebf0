// Checksums of whole files.
#pragma once

#include "base/file.hpp"

namespace phisweep {

uint64_t checksum_of(const File& file);
// As 16 hexadecimal digits.
std::string checksum_text(uint64_t sum);

// A file that is written once has its checksum beside it, in a file of this name.
fs::path checksum_path(const fs::path& path);
void write_checksum_beside(const fs::path& path, const File& content);
// True also if there is no checksum beside the path, as in the folders of release 0.1.0.
bool matches_checksum_beside(const fs::path& path, const File& content);

}  // namespace phisweep
