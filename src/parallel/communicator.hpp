// How ranks send bytes to each other, over MPI or between threads. Any thread may make any call.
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

// Like an MPI tag. Messages from one rank to another on one channel keep their order.
enum class Channel { to_dispatcher, from_dispatcher, work, values };

inline constexpr int any_rank = -1;

struct PeerBytes {
  int peer;
  std::span<std::byte> bytes;
};

// Polls done(). Once the wait is long it sleeps in between, to leave the core to ranks with work.
template <class Done>
void wait_until(double longest_sleep_seconds, const Done& done) {
  const Stopwatch waited;
  while (!done()) {
    if (waited.seconds() < 2e-3) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(
          std::chrono::duration<double>(std::min(waited.seconds() / 32, longest_sleep_seconds)));
    }
  }
}

// Sends and receives that have begun. Their buffers must stay in place until they are done.
class Request {
 public:
  virtual ~Request() = default;
  virtual bool done() = 0;
  void wait() {
    wait_until(5e-5, [this] { return done(); });
  }
};

class Communicator {
 public:
  virtual ~Communicator() = default;

  int rank = 0, ranks = 1;
  int local_rank = 0, local_ranks = 1;  // on this node
  bool reaches_device_memory = false;   // as a CUDA-aware MPI does

  // Returns at once. Sender and receiver must agree on each message's size.
  [[nodiscard]] virtual std::unique_ptr<Request> start(Channel channel,
                                                       const std::vector<PeerBytes>& sends,
                                                       const std::vector<PeerBytes>& receives) = 0;
  // The sender of a message that waits to be received.
  virtual std::optional<int> probe(Channel channel, int from) = 0;
  // Ends all ranks, and reports this error once.
  [[noreturn]] virtual void abort(const std::string& message) = 0;

  // These two wait until they are done.
  void send(int to, Channel channel, std::span<const std::byte> bytes) {
    start(channel, {{to, {const_cast<std::byte*>(bytes.data()), bytes.size()}}}, {})->wait();
  }
  void receive(int from, Channel channel, std::span<std::byte> bytes) {
    start(channel, {}, {{from, bytes}})->wait();
  }
};

// For a process that is the only rank.
std::unique_ptr<Communicator> self_communicator();

// Calls work(communicator) on so many threads, each a rank. Throws the first failure.
void run_as_threads(int ranks, const std::function<void(Communicator&)>& work);

// Joins the ranks that mpirun or srun has started. Only the program has it, not the library.
std::unique_ptr<Communicator> join_launched_ranks();

}  // namespace phisweep
