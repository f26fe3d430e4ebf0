#pragma once

#include <optional>

#include "base/file.hpp"
#include "phisweep/point.hpp"
#include "storage/field_source.hpp"

namespace phisweep {

// The fields that an observable keeps, as a .npy file of shape (fields, replicas, N, ...). It may
// be too large to copy, so it is written in place. A resumed chain writes the same bytes again, so
// what a killed run left does no harm. Only another number of replicas needs a copy, which takes
// the file's place when it is published.
class FieldArchive {
 public:
  FieldArchive(fs::path path, const Point& point);

  // The file that readers see, even if there is such a copy.
  [[nodiscard]] FieldArchive published() const;

  // Creates the file, or the copy. Must precede write().
  void prepare() const;
  // `sum` is the checksum of the replica's earlier fields. Returns the one that covers this too.
  [[nodiscard]] uint64_t write(uint64_t number, int replica, const FieldSource& fields,
                               uint64_t sum) const;
  [[nodiscard]] std::vector<double> field(uint64_t number, int replica) const;

  // Whether the file is long enough for that many fields of the replica.
  [[nodiscard]] bool holds(uint64_t count, int replica) const;
  // Of those fields, as write() gives it. Empty unless the file holds them.
  [[nodiscard]] std::optional<uint64_t> checksum_of(uint64_t count, int replica) const;
  // Of the whole file, from those of its replicas.
  [[nodiscard]] uint64_t joined(std::span<const uint64_t> sums) const;

  void sync() const;
  // Makes the header count that many fields, so that readers see them.
  void publish(uint64_t count) const;
  // Drops the copy, and all but that many fields.
  void cut_back(uint64_t count) const;
  void drop_copy() const;

 private:
  // The length is fixed, so that the header can be rewritten in place.
  static constexpr size_t header_bytes = 256;

  [[nodiscard]] const fs::path& current() const;
  [[nodiscard]] std::string header(int64_t fields) const;
  [[nodiscard]] std::string stored_header() const;
  [[nodiscard]] uint64_t start_of(uint64_t number, int replica, int replicas) const;
  // The number of replicas in the file's header, or 0 if there is no usable file.
  [[nodiscard]] int stored_replicas() const;

  fs::path path_, copy_;
  const Point& point_;
};

}  // namespace phisweep
