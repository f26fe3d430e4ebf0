// How ranks reach each other. Any thread may use a communicator, and none of its calls subdomains.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "base/stopwatch.hpp"

namespace phisweep {

// Messages from one rank to another on one channel keep their order.
enum class Channel { to_dispatcher, from_dispatcher, work, values };

inline constexpr int any_rank = -1;

struct PeerBytes {
  int peer;
  std::span<std::byte> bytes;
};

// Naps once the wait is long, which leaves the core to ranks that have work.
template <class Done>
void wait_until(const Done& done, double longest_nap_seconds) {
  const Stopwatch waited;
  while (!done()) {
    if (waited.seconds() < 2e-3) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(
          std::chrono::duration<double>(std::min(waited.seconds() / 32, longest_nap_seconds)));
    }
  }
}

// Messages on their way. Their bytes must stay where they are meanwhile.
class Request {
 public:
  virtual ~Request() = default;
  virtual bool done() = 0;
  void wait() {
    wait_until([this] { return done(); }, 5e-5);
  }
};

class Communicator {
 public:
  virtual ~Communicator() = default;

  int rank = 0, ranks = 1;
  int local_rank = 0, local_ranks = 1;  // on this node
  bool reaches_device_memory = false;

  // Sender and receiver must agree on each message's size.
  [[nodiscard]] virtual std::unique_ptr<Request> start(Channel channel,
                                                       const std::vector<PeerBytes>& sends,
                                                       const std::vector<PeerBytes>& receives) = 0;
  // The sender of a message that waits to be received.
  virtual std::optional<int> probe(Channel channel, int from) = 0;
  // Ends all ranks, with one message.
  [[noreturn]] virtual void abort(const std::string& message) = 0;
};

// For a process that is the only rank.
std::unique_ptr<Communicator> self_communicator();

// Calls work(communicator) on so many threads, each a rank. Throws the first failure.
void run_as_threads(int ranks, const std::function<void(Communicator&)>& work);

// The ranks that the launcher has started. It is part of the program, and not of the library.
std::unique_ptr<Communicator> join_launched_ranks();

}  // namespace phisweep
