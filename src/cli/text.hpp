// Numbers, times and tables as people read them.
#pragma once

#include "phisweep/run.hpp"

namespace phisweep::cli {

using Table = std::vector<std::vector<std::string>>;
std::string aligned(const Table& table);

std::string bytes_text(double bytes);
std::string duration_text(double seconds);
// With two digits of the error in brackets, as in 0.08123(45).
std::string estimate_text(const Estimate& estimate);
std::string progress_text(const Progress& progress);

std::string results_table(const Status& status);
// Each warning or remark once, with the points that it concerns.
std::string warning_lines(const Status& status);
std::string remark_lines(const Status& status);

}  // namespace phisweep::cli
