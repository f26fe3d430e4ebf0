// The headers of NumPy's .npy format.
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

// As Python writes a tuple.
std::string shape_text(const std::vector<int64_t>& shape);

// An array of floating-point numbers.
struct ArrayHeader {
  std::vector<int64_t> shape;
  int value_bytes;
  bool big_endian, fortran_order;
  uint64_t data_offset;
};

// Throws std::runtime_error for anything else, and for a file that is shorter than its header says.
ArrayHeader read_array_header(const File& file);

}  // namespace phisweep
