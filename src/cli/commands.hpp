// The subcommands. Each returns the program's exit status.
#pragma once

#include <limits>

#include "phisweep/run.hpp"

namespace phisweep::cli {

enum ExitStatus { success = 0, failure = 1, bad_input = 2, resumable = 75 };

struct Arguments {
  std::string command;
  std::string target;  // a run file or a results folder
  std::string out;
  std::string device = "auto";
  int threads = 0;
  std::string split;
  std::vector<std::string> overrides;
  bool quiet = false;
  double checkpoint_seconds = RunOptions{}.checkpoint_seconds;
  double time_limit = std::numeric_limits<double>::infinity();
  bool json = false;
  std::string only;
};

std::filesystem::path results_folder(const Arguments& arguments);

ExitStatus run(const Arguments& arguments);  // also for `relax` and `evolve`
ExitStatus lens(const Arguments& arguments);
ExitStatus check(const Arguments& arguments);
ExitStatus status(const Arguments& arguments);
ExitStatus bench(const Arguments& arguments);
ExitStatus selftest(const Arguments& arguments);

}  // namespace phisweep::cli
