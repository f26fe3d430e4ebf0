#pragma once

#include <functional>

#include "base/file.hpp"
#include "storage/point_state.hpp"

namespace phisweep {

// Fields are moved in pieces, so that the host never holds a whole one.
using FieldSource = std::function<void(int replica, int64_t offset, std::span<std::byte> bytes)>;
void for_each_piece(int64_t field_bytes,
                    const std::function<void(int64_t offset, std::span<std::byte> bytes)>& visit);

// The same for a chain's whole state.
void for_each_piece(const Shape& shape,
                    const std::function<void(int64_t offset, std::span<std::byte> bytes)>& visit);

// Values of a chain's state, from number `first` on.
void read_in_double(Precision precision, const FieldSource& fields, int replica, int64_t first,
                    std::span<double> values);
std::vector<double> field_in_double(const Shape& shape, const FieldSource& fields, int replica);

// The file is a header, each chain's state, their open bins, the fields of the chains that have
// one, and a checksum of it all.
class Checkpoint {
 public:
  static void write(AtomicFile& file, const PointState& state, uint64_t log_bytes,
                    const Shape& shape, const FieldSource& fields);

  // Throws DamagedFile if the file is no checkpoint of up to that many such chains.
  Checkpoint(const fs::path& path, int most_replicas, const Shape& shape, int64_t bin_width);
  // Reads all of it, and throws DamagedFile if it is.
  void verify() const;

  void read_field(int replica, int64_t offset, std::span<std::byte> bytes) const;

  PointState state;
  uint64_t log_bytes;

 private:
  fs::path path_;
  Shape shape_;
  std::vector<uint64_t> field_offsets_;
};

}  // namespace phisweep
