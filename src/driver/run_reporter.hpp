// What a run as a whole tells its user, and writes at the top of its folder.
#pragma once

#include <fmt/format.h>

#include "base/stopwatch.hpp"
#include "driver/run_folder.hpp"
#include "storage/summary_files.hpp"

namespace phisweep {

class RunReporter {
 public:
  RunReporter(const RunFolder& folder, const RunOptions& options, std::string device)
      : folder_(folder), options_(options), device_(std::move(device)) {}

  void open(const Progress& progress) const {
    for (const std::string& notice : folder_.notices()) options_.on_notice(notice);
    if (folder_.resumed()) {
      options_.on_notice(
          progress.points_done == progress.points_total
              ? "this run has finished already"
              : fmt::format("{} at {:.1f}%",
                            folder_.extended() ? "extending the run, resuming" : "resuming",
                            100 * progress.fraction()));
    }
    gather_summaries();
  }

  void report(const Progress& progress) {
    options_.on_progress(progress);
    if (progress.tuning || time_.seconds() < next_progress_file_) return;
    folder_.write_progress(progress, device_);
    next_progress_file_ = time_.seconds() + 1;
  }

  void gather_summaries() const { write_run_summary(options_.folder, folder_.points()); }

  [[nodiscard]] Outcome close(const Progress& progress) const {
    gather_summaries();
    folder_.write_progress(progress, device_);
    options_.on_progress(progress);
    return progress.points_done == progress.points_total ? Outcome::finished : Outcome::stopped;
  }

 private:
  const RunFolder& folder_;
  const RunOptions& options_;
  std::string device_;
  Stopwatch time_;
  double next_progress_file_ = 0;
};

}  // namespace phisweep
