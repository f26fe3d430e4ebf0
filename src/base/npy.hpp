// NumPy's .npy format.
#pragma once

#include <vector>

#include "base/file.hpp"

namespace phisweep {

// `type` is NumPy's description of one value. The header's length is a multiple of `alignment`.
std::string npy_header(const std::string& type, const std::vector<int64_t>& shape,
                       size_t alignment = 64);
inline std::string npy_float(int bytes) { return "'<f" + std::to_string(bytes) + "'"; }

void save_array(const fs::path& path, const std::vector<int64_t>& shape,
                std::span<const double> values);
// As a structured array, from [record][field].
void save_records(const fs::path& path, const std::vector<std::string>& fields,
                  std::span<const double> values);

// As Python writes a tuple.
std::string shape_text(const std::vector<int64_t>& shape);

// An array of floating-point numbers.
struct ArrayHeader {
  std::vector<int64_t> shape;
  int value_bytes;
  bool big_endian, fortran_order;
  uint64_t data_offset;
  bool is_complex = false;  // then each entry is two values
};

// Throws std::runtime_error for anything else, and for a file that is shorter than its header says.
ArrayHeader read_array_header(const File& file);

// Reads a .npy file in any byte order, memory order or floating-point type.
// Its failures are std::runtime_error.
class NpyFile {
 public:
  // With `lattice_axes` it also takes a complex psi, whose last axes are those. That reads as the
  // real field with psi = (phi_1 + i phi_2)/sqrt 2, so it gains an axis of components before them.
  explicit NpyFile(const fs::path& path, int lattice_axes = 0);
  ~NpyFile();

  [[nodiscard]] const std::vector<int64_t>& shape() const { return shape_; }
  [[nodiscard]] const ArrayHeader& header() const { return header_; }
  [[nodiscard]] int64_t count() const { return count_; }
  void read(int64_t first, std::span<double> values) const;
  // Of the values, however they are stored. Refuses one that is not finite.
  [[nodiscard]] uint64_t checksum() const;

 private:
  [[nodiscard]] double value(int64_t index) const;

  fs::path path_;
  File file_;
  ArrayHeader header_;
  std::vector<int64_t> shape_ = header_.shape;
  int64_t sites_ = 1;  // of a complex field
  int64_t count_ = 1;
  size_t mapped_bytes_;
  void* mapped_;
};

}  // namespace phisweep
