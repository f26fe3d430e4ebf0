#pragma once

#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace phisweep {

inline int64_t host_free_bytes() {
  int64_t bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  std::ifstream info("/proc/meminfo");
  for (std::string word; info >> word;) {
    if (int64_t kibibytes = 0; word == "MemAvailable:" && info >> kibibytes)
      bytes = kibibytes << 10;
  }
  if (int64_t limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit) {
    bytes = std::min(bytes, limit);
  }
  return bytes;
}

}  // namespace phisweep
