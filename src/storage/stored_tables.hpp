// A run stores its couplings' tables. If they were computed again on another machine, their last
// bits could differ, and that would change a resumed chain.
#pragma once

#include "base/file.hpp"
#include "phisweep/point.hpp"

namespace phisweep {

// Relative to the run's folder.
std::string tables_folder(const Couplings& couplings);

// Stores those of the points' tables again that are missing or damaged, and returns a notice for
// each. Throws InputError if one does not come out as it was. It must precede keep_tables_in().
std::vector<std::string> mend_stored_tables(const fs::path& run_folder,
                                            const std::vector<Point>& points);

// Makes the points take their tables from the run's folder, where they are put on first use.
void keep_tables_in(const fs::path& run_folder, std::vector<Point>& points);

// Stores the tables of such a point's couplings now. Two processes must not store the same ones.
void store_now(const Couplings& kept);

// For a split lattice: the same couplings, whose tables() only name the stored files.
std::shared_ptr<const Couplings> left_on_disk(const fs::path& run_folder,
                                              const Couplings& couplings);

// The tables of a subdomain's padded lattice, from ones that were left on disk.
Tables tables_of_subdomain(const Tables& on_disk, TableKinds kinds,
                           const SubdomainLayout& subdomain);

}  // namespace phisweep
