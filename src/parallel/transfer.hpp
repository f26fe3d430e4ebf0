// Moves the values of send lists between ranks: packs, sends, receives and unpacks.
#pragma once

#include "parallel/communicator.hpp"
#include "parallel/send_lists.hpp"

namespace phisweep {

// Memory that grows on demand. Growing discards its contents.
struct Scratch {
  const Subdomain& subdomain;
  bool is_staging = false;  // on the host, for an MPI that cannot reach a GPU's memory
  Subdomain::Memory memory{};
  int64_t size = 0;

  std::byte* reserve(int64_t bytes) {
    if (bytes > size) {
      memory.reset();
      memory = is_staging ? subdomain.allocate_staging(bytes) : subdomain.allocate(bytes);
      size = bytes;
    }
    return memory.get();
  }
};

// A rank's transfers share these buffers, so only one can be under way at a time.
struct TransferBuffers {
  Subdomain& subdomain;
  Communicator& communicator;
  int value_bytes;
  Scratch buffer{subdomain};
  Scratch staging{subdomain, true};
  Scratch gathered{subdomain};  // the array that selections are gathered into
};

// All ranks in the lists must call pack(), send() and unpack(), in that order. They may work on
// other values in between. A plane is one component of one chain.
class Transfer {
 public:
  Transfer(TransferBuffers& buffers, const SendLists& lists,
           PatchCopy::Kind arrival = PatchCopy::unpack)
      : buffers_(buffers),
        arrival_(arrival),
        out_(lay_out(lists.out, 0)),
        in_(lay_out(lists.in, out_.end)) {}

  // Sends the other way. With PatchCopy::add it is the adjoint: ghosts are added to their owners.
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

  // For each plane.
  [[nodiscard]] int64_t values_packed() const { return out_.end; }

 private:
  // The outgoing or the incoming side. The buffer holds first the values that stay on this rank,
  // then those that leave, then those that arrive.
  struct Side {
    struct Span {
      int peer;
      int64_t first, count;
    };

    Strides strides{};
    Subdomain::Memory patches;
    std::vector<int64_t> route_starts{0};
    int64_t largest_volume = 0;
    std::vector<Span> messages;
    int64_t begin = 0, end = 0;  // of the messages in the buffer
  };

  [[nodiscard]] Side lay_out(SendList list, int64_t first_free) const;
  void move(PatchCopy::Kind kind, const Side& side, int64_t first, int64_t count,
            std::byte* array) const;
  [[nodiscard]] bool is_staged() const {
    return !buffers_.subdomain.is_on_host() && !buffers_.communicator.reaches_device_memory;
  }
  [[nodiscard]] int64_t bytes_of(int64_t values) const {
    return values * planes_ * buffers_.value_bytes;
  }

  TransferBuffers& buffers_;
  PatchCopy::Kind arrival_;
  Side out_, in_;
  int planes_ = 0;
  std::byte* buffer_ = nullptr;
  std::byte* message_buffer_ = nullptr;  // buffer_, or its copy on the host
  std::unique_ptr<Request> request_;
};

}  // namespace phisweep
