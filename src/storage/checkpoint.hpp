// A checkpoint file, whose layout docs/results.md gives.
#pragma once

#include <map>

#include "base/file.hpp"
#include "storage/field_source.hpp"
#include "storage/point_state.hpp"

namespace phisweep {

class Checkpoint {
 public:
  static void write(AtomicFile& file, const PointState& state, uint64_t log_bytes,
                    const Shape& shape, const FieldSource& fields);

  // Throws DamagedFile if it is no checkpoint of up to that many such chains, and InputError if it
  // holds something that only a later version knows.
  Checkpoint(fs::path path, int most_replicas, const Shape& shape, int64_t bin_width);
  // Reads the fields too, and throws DamagedFile if the checksum fails.
  void verify() const;

  void read_field(int replica, int64_t offset, std::span<std::byte> bytes) const;

  PointState state;
  uint64_t log_bytes = 0;

 private:
  using Sections = std::map<std::string, std::string>;

  // Both read all that precedes the fields.
  Sections read_sections(const File& file);
  Sections read_format_1(const File& file, int most_replicas, int64_t bin_width);
  std::string read_next(const File& file, uint64_t bytes);
  void decode(Sections sections);
  [[noreturn]] void refuse(const std::string& unknown) const;

  fs::path path_;
  Shape shape_;
  uint64_t fields_start_ = 0;
  uint64_t sum_before_fields_ = 0;
  std::vector<uint64_t> state_offsets_;  // of each chain, and of the checksum
};

}  // namespace phisweep
