#pragma once

#include "storage/npy.hpp"

namespace phisweep {

// A .npy file of one field, or of one for each replica, in any byte order, memory order or
// floating-point type. Its failures are std::runtime_error.
class FieldFile {
 public:
  explicit FieldFile(const fs::path& path);
  FieldFile(const FieldFile&) = delete;
  FieldFile& operator=(const FieldFile&) = delete;
  ~FieldFile();

  void require_shape(const Lattice& lattice, int replicas) const;
  // For one number at each site.
  void require_table_shape(const Lattice& lattice) const;
  void read(int64_t first, std::span<double> values) const;
  // Of the values, however they are stored. Refuses one that is not finite.
  [[nodiscard]] uint64_t checksum() const;

  void load(const Shape& shape, int replica, Ensemble& ensemble, int chain) const;

 private:
  [[nodiscard]] double value(int64_t index) const;

  fs::path path_;
  File file_;
  ArrayHeader header_;
  int64_t count_ = 1;
  size_t mapped_bytes_;
  void* mapped_;
};

}  // namespace phisweep
