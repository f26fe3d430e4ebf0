// Moves the values of send lists between ranks: packs, sends, receives and unpacks.
#pragma once

#include "parallel/communicator.hpp"
#include "parallel/send_lists.hpp"

namespace phisweep {

// Memory that grows on demand, and then loses its contents.
class Scratch {
 public:
  using Allocator = Subdomain::Memory (Subdomain::*)(int64_t) const;

  Scratch(const Subdomain& subdomain, Allocator allocator)
      : subdomain_(subdomain), allocator_(allocator) {}

  std::byte* reserve(int64_t bytes) {
    if (bytes > bytes_) {
      memory_.reset();
      memory_ = (subdomain_.*allocator_)(bytes);
      bytes_ = bytes;
    }
    return memory_.get();
  }

 private:
  const Subdomain& subdomain_;
  Allocator allocator_;
  Subdomain::Memory memory_;
  int64_t bytes_ = 0;
};

// What a rank's transfers share, one at a time.
struct TransferBuffers {
  Subdomain& subdomain;
  Communicator& communicator;
  int value_bytes;
  Scratch buffer{subdomain, &Subdomain::allocate};
  Scratch staging{subdomain, &Subdomain::allocate_staging};
};

// All ranks of the lists must make the three steps, in order. Work on other values may come between
// them.
class Transfer {
 public:
  Transfer(TransferBuffers& buffers, const SendLists& lists,
           PatchCopy::Kind arrival = PatchCopy::unpack);

  // The other way. With PatchCopy::add it is the adjoint: ghosts are added to their owners.
  static Transfer reversed(TransferBuffers& buffers, const SendLists& lists,
                           PatchCopy::Kind arrival) {
    return {buffers, {lists.in, lists.out}, arrival};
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
    Subdomain::Memory patches;
    std::vector<int64_t> route_starts{0};
    int64_t largest_volume = 0;
    std::vector<Span> messages;
    int64_t begin = 0, end = 0;  // of the messages
  };

  [[nodiscard]] End lay_out(SendList list, int64_t first_free) const;
  void move(PatchCopy::Kind kind, const End& end, int64_t first, int64_t count,
            std::byte* array) const;
  [[nodiscard]] bool is_staged() const {
    return !buffers_.subdomain.is_on_host() && !buffers_.communicator.reaches_device_memory;
  }
  [[nodiscard]] int64_t bytes_of(int64_t values) const {
    return values * planes_ * buffers_.value_bytes;
  }

  TransferBuffers& buffers_;
  PatchCopy::Kind arrival_;
  End out_, in_;
  int planes_ = 0;
  std::byte* buffer_ = nullptr;
  std::byte* on_wire_ = nullptr;
  std::unique_ptr<Request> request_;
};

}  // namespace phisweep
