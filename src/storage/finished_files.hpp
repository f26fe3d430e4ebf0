// The arrays that a finished point has left in its folder, and whether they are still whole.
#pragma once

#include "phisweep/observable.hpp"
#include "storage/summary_files.hpp"

namespace phisweep {

inline constexpr const char* field_name = "field.npy";

std::string field_header(const Shape& shape, int replicas);

// The observables that keep fields.
std::vector<const Observable*> archivers_of(const Point& point);

class FinishedFiles {
 public:
  // `done` and `replicas` are what the point finished with, which may be less than it asks for now.
  FinishedFiles(fs::path folder, const Point& point, MeasurementSchedule done, int replicas);

  // Those that every such point has. The observables' maps and spectra come on top.
  [[nodiscard]] std::vector<std::string> standard_names() const;
  // The observable that keeps its fields in this file, or null.
  [[nodiscard]] const Observable* archiver_of(const std::string& name) const;
  // Reads the whole file. Empty if it is missing or has the wrong length.
  [[nodiscard]] std::string checksum(const std::string& name) const;
  // Those of the standard files, as they are now.
  [[nodiscard]] Checksums checksums() const;
  // The files that are missing or have changed. Without checksums, only lengths are compared.
  [[nodiscard]] std::vector<std::string> damaged(const Checksums& stored) const;

 private:
  [[nodiscard]] bool has_its_length(const std::string& name) const;

  fs::path folder_;
  const Point& point_;
  MeasurementSchedule done_;
  int replicas_;
};

}  // namespace phisweep
