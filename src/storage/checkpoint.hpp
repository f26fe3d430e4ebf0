// All that an unfinished point needs to go on. Streams follow from the step, so no generator state
// is among it.
#pragma once

#include <functional>

#include "phisweep/backend.hpp"
#include "storage/file.hpp"

namespace phisweep {

struct Position {
  uint64_t steps = 0;
  uint64_t rows = 0;  // 0 until the chain has started, as its first row is at step 0

  bool operator==(const Position&) const = default;
};

struct ChainState {
  Position position;
  Accepted accepted{};  // since its last row
};

struct PointState {
  Update update;
  std::vector<ChainState> chains;
};

// Fields are moved in pieces, so that the host never holds a whole one.
using FieldSource = std::function<void(int replica, int64_t offset, std::span<std::byte> bytes)>;
void for_each_piece(int64_t field_bytes,
                    const std::function<void(int64_t offset, std::span<std::byte> bytes)>& visit);

// The file is a header, each chain's state, the field of each chain that has started, and a
// checksum of it all.
class Checkpoint {
 public:
  static void write(Replacement& file, const PointState& state, uint64_t log_bytes,
                    int64_t field_bytes, const FieldSource& fields);

  // Throws std::runtime_error if the file is no checkpoint of such chains.
  Checkpoint(const fs::path& path, int replicas, int64_t field_bytes);
  // Reads all of it, and throws std::runtime_error if it is damaged.
  void verify() const;

  void read_field(int replica, int64_t offset, std::span<std::byte> bytes) const;

  PointState state;
  uint64_t log_bytes;

 private:
  fs::path path_;
  int64_t field_bytes_;
  std::vector<uint64_t> field_offsets_;
};

}  // namespace phisweep
