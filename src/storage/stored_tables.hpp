// A run keeps the tables that it made, since libm's last bits differ between machines.
#pragma once

#include "phisweep/point.hpp"
#include "storage/file.hpp"

namespace phisweep {

// Within the run's folder.
std::string tables_folder(const Couplings& couplings);

// Makes the points take their tables from the run's folder, where they are put on first use.
void keep_tables_in(const fs::path& run_folder, std::vector<Point>& points);

}  // namespace phisweep
