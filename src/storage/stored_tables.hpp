// A run keeps the tables that it made, since libm's last bits differ between machines.
#pragma once

#include "base/file.hpp"
#include "phisweep/point.hpp"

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

// The tables of a subdomain's padded lattice, from ones that were left on disk.
Tables tables_of_subdomain(const Tables& on_disk, TableKinds kinds,
                           const SubdomainLayout& subdomain);

}  // namespace phisweep
