// Tables as .npy files, which is how the ranks of a split lattice reach them.
#pragma once

#include "base/npy.hpp"
#include "phisweep/detail/model/tables.hpp"

namespace phisweep {

inline fs::path file_of(const fs::path& folder, Table table) {
  constexpr std::array names{"mass2.npy", "field.npy", "links.npy"};
  return folder / names[static_cast<int>(table)];
}

// Consecutive values of a table, whether it is in memory or left on disk.
inline void read_table(const Tables& tables, Table table, int64_t first, std::span<double> values) {
  if (!tables.folder.empty()) return NpyFile(file_of(tables.folder, table)).read(first, values);
  std::copy_n(tables[table].begin() + first, values.size(), values.begin());
}

}  // namespace phisweep
