#pragma once

#include "base/stopwatch.hpp"
#include "phisweep/run.hpp"

namespace phisweep::cli {

// On a terminal, one line of stderr that is redrawn; elsewhere, plain lines at growing intervals.
class ProgressBar {
 public:
  explicit ProgressBar(bool quiet);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { close(); }

  void show(const Progress& progress);
  // Prints a line of its own, even when quiet.
  void say(const std::string& line);
  void close();

 private:
  bool quiet_, terminal_;
  bool drawn_ = false;
  Stopwatch clock_;
  double next_seconds_ = 0;
};

}  // namespace phisweep::cli
