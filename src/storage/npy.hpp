// The headers of NumPy's .npy format.
#pragma once

#include <vector>

#include "phisweep/observable.hpp"
#include "storage/file.hpp"

namespace phisweep {

// For a structured array of shape (rows, replicas).
std::string series_header(const std::vector<Column>& columns, uint64_t rows, int replicas);

// (replicas, N, ..., Ly, Lx).
std::vector<int64_t> field_shape(const Lattice& lattice, int replicas);
std::string field_header(const Lattice& lattice, Precision precision, int replicas);

// For (fields, replicas, N, ..., Ly, Lx). Its length is fixed, so that it can be rewritten in
// place.
inline constexpr size_t archive_header_bytes = 256;
std::string archive_header(const Lattice& lattice, Precision precision, int replicas,
                           uint64_t fields);

// Both are for doubles.
std::string array_header(const std::vector<int64_t>& shape);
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
