#pragma once

#include "base/file.hpp"
#include "phisweep/run.hpp"

namespace phisweep {

// A results folder, held for writing. Opening one throws InputError, having changed nothing, if it
// holds another run or other files, is in use, or lies on a disk that is too small.
class RunFolder {
 public:
  RunFolder(fs::path path, const Run& run, const std::string& device);
  // For another rank: shares a folder that is held already, to write some of its points.
  RunFolder(fs::path path, const Run& run);

  [[nodiscard]] bool resumed() const { return resumed_; }
  [[nodiscard]] bool extended() const { return extended_; }
  // For a run that is resumed, these have the defaults that it began with.
  [[nodiscard]] const std::vector<Point>& points() const { return points_; }

  void write_progress(const Progress& progress, const std::string& device) const;

 private:
  // Refuses a folder that holds anything but this run, or a smaller one that this run extends.
  void inspect(const Run& run);

  fs::path path_;
  std::vector<Point> points_;
  bool resumed_ = false, extended_ = false;
  std::optional<File> lock_;
};

}  // namespace phisweep
