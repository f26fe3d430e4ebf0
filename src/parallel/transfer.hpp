// Moves the values of send lists between ranks: packs, sends, receives and unpacks.
#pragma once

#include "parallel/communicator.hpp"
#include "parallel/send_lists.hpp"

namespace phisweep {

// Memory that grows on demand, and then loses its contents.
class Scratch {
 public:
  using Allocator = LatticeBlock::Memory (LatticeBlock::*)(int64_t) const;

  Scratch(const LatticeBlock& block, Allocator allocator) : block_(block), allocator_(allocator) {}

  std::byte* reserve(int64_t bytes) {
    if (bytes > bytes_) {
      memory_.reset();
      memory_ = (block_.*allocator_)(bytes);
      bytes_ = bytes;
    }
    return memory_.get();
  }

 private:
  const LatticeBlock& block_;
  Allocator allocator_;
  LatticeBlock::Memory memory_;
  int64_t bytes_ = 0;
};

// What a rank's transfers share, one at a time.
struct Dock {
  LatticeBlock& block;
  Network& network;
  int value_bytes;
  Scratch buffer{block, &LatticeBlock::allocate};
  Scratch staging{block, &LatticeBlock::allocate_staging};
};

// All ranks of the lists must make the three steps, in order. Work on other values may come between
// them.
class Transfer {
 public:
  Transfer(Dock& dock, const SendLists& lists, Movement::Kind arrival = Movement::unpack);

  // The other way. With Movement::add it is the adjoint: ghosts are added to their owners.
  static Transfer reversed(Dock& dock, const SendLists& lists, Movement::Kind arrival) {
    return {dock, {lists.in, lists.out}, arrival};
  }

  void pack(std::byte* source, int planes);
  void send();
  void unpack(std::byte* target);

  void run(std::byte* source, std::byte* target, int planes) {
    pack(source, planes);
    send();
    unpack(target);
  }

  // Of one plane.
  [[nodiscard]] int64_t values_packed() const { return out_.end; }

 private:
  // The buffer holds the values that stay on this rank, those that leave, and those that arrive.
  struct End {
    struct Span {
      int peer;
      int64_t first, count;
    };

    Strides strides{};
    LatticeBlock::Memory patches;
    std::vector<int64_t> route_starts{0};
    int64_t largest_volume = 0;
    std::vector<Span> messages;
    int64_t begin = 0, end = 0;  // of the messages
  };

  [[nodiscard]] End lay_out(SendList list, int64_t first_free) const;
  void move(Movement::Kind kind, const End& end, int64_t first, int64_t count,
            std::byte* array) const;
  [[nodiscard]] bool is_staged() const {
    return !dock_.block.is_on_host() && !dock_.network.reaches_device_memory;
  }
  [[nodiscard]] int64_t bytes_of(int64_t values) const {
    return values * planes_ * dock_.value_bytes;
  }

  Dock& dock_;
  Movement::Kind arrival_;
  End out_, in_;
  int planes_ = 0;
  std::byte* buffer_ = nullptr;
  std::byte* on_wire_ = nullptr;
  std::unique_ptr<Pending> pending_;
};

}  // namespace phisweep
