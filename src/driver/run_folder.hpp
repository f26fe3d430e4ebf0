#pragma once

#include "base/file.hpp"
#include "config/extension.hpp"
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
  [[nodiscard]] bool extended() const { return extension_.grows; }
  // For a run that is resumed, these have the defaults that it began with.
  [[nodiscard]] const std::vector<Point>& points() const { return extension_.points; }
  // What the user should be told about the folder.
  [[nodiscard]] const std::vector<std::string>& notices() const { return notices_; }

  void write_progress(const Progress& progress, const std::string& device) const;

 private:
  // Refuses a folder that holds anything but this run, or one that it extends or lowers again.
  void inspect(const Run& run);

  fs::path path_;
  Extension extension_;
  bool resumed_ = false;
  std::vector<std::string> notices_;
  std::optional<File> lock_;
};

}  // namespace phisweep
