#pragma once

#include "base/file.hpp"
#include "phisweep/point.hpp"
#include "storage/field_source.hpp"

namespace phisweep {

// A .npy file of shape (fields, replicas, N, ...), which may be too large to copy, and so is
// written in place. Its header counts only the fields that have been published. A resumed chain
// writes the same bytes again, so what a killed run left does no harm.
class FieldArchive {
 public:
  FieldArchive(fs::path path, const Point& point) : path_(std::move(path)), point_(point) {}

  // Creates the file, or makes room in it for replicas that were added. Must precede write().
  void prepare() const;
  void write(uint64_t number, int replica, const FieldSource& fields) const;
  [[nodiscard]] std::vector<double> field(uint64_t number, int replica) const;

  // Whether the file is long enough for that many fields of the replica.
  [[nodiscard]] bool holds(uint64_t count, int replica) const;
  void sync() const;
  void publish(uint64_t count) const;

 private:
  [[nodiscard]] int stored_replicas() const;
  [[nodiscard]] uint64_t start_of(uint64_t number, int replica, int replicas) const;

  fs::path path_;
  const Point& point_;
};

}  // namespace phisweep
