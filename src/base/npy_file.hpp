#pragma once

#include "base/npy.hpp"

namespace phisweep {

// Reads a .npy file in any byte order, memory order or floating-point type.
// Its failures are std::runtime_error.
class NpyFile {
 public:
  explicit NpyFile(const fs::path& path);
  ~NpyFile();

  [[nodiscard]] const std::vector<int64_t>& shape() const { return header_.shape; }
  [[nodiscard]] int64_t count() const { return count_; }
  void read(int64_t first, std::span<double> values) const;
  // Of the values, however they are stored. Refuses one that is not finite.
  [[nodiscard]] uint64_t checksum() const;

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
