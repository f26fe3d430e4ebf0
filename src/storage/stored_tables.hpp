// A run keeps the tables that it made, since libm's last bits differ between machines.
#pragma once

#include "phisweep/point.hpp"
#include "storage/file.hpp"

namespace phisweep {

// Within the run's folder.
std::string tables_folder(const Couplings& couplings);

// Makes the points take their tables from the run's folder, where they are put on first use.
void keep_tables_in(const fs::path& run_folder, std::vector<Point>& points);

// For couplings that are kept so: makes that first use. Not for two processes at once.
void store_now(const Couplings& kept);

// The same couplings, with tables() that only name their stored files.
std::shared_ptr<const Couplings> left_on_disk(const fs::path& run_folder,
                                              const Couplings& couplings);

// Consecutive values of a table, whether it is in memory or left on disk.
void read_table(const Tables& tables, Table table, int64_t first, std::span<double> values);

// The tables of a block's padded lattice, from ones that were left on disk.
Tables tables_of_block(const Tables& on_disk, TableKinds kinds, const BlockLayout& block);

}  // namespace phisweep
