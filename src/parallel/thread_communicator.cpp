// Ranks that are threads of one process, for tests and for a process that runs alone.
#include <deque>
#include <map>
#include <mutex>
#include <stdexcept>

#include "parallel/communicator.hpp"

namespace phisweep {
namespace {

struct SharedQueues {
  using Address = std::tuple<Channel, int, int>;  // the channel, the receiver and the sender

  std::mutex mutex;
  std::map<Address, std::deque<std::vector<std::byte>>> messages;
  std::exception_ptr failure;

  // Throws if any rank has failed, so that none waits for it for ever.
  std::unique_lock<std::mutex> lock() {
    std::unique_lock held(mutex);
    if (failure) std::rethrow_exception(failure);
    return held;
  }

  void fail(const std::exception_ptr& cause) {
    const std::lock_guard held(mutex);
    if (!failure) failure = cause;
  }
};

// Sends are copied into the queues at once, so only receives have to wait.
struct ThreadReceives final : Request {
  explicit ThreadReceives(SharedQueues& shared) : queues(shared) {}

  bool done() override {
    const auto held = queues.lock();
    for (; !pending.empty(); pending.pop_front()) {
      const auto& [address, bytes] = pending.front();
      auto& queue = queues.messages[address];
      if (queue.empty()) return false;
      if (queue.front().size() != bytes.size())
        throw std::logic_error("ranks disagree on a message's size");
      std::copy(queue.front().begin(), queue.front().end(), bytes.begin());
      queue.pop_front();
    }
    return true;
  }

  SharedQueues& queues;
  std::deque<std::pair<SharedQueues::Address, std::span<std::byte>>> pending;
};

class ThreadCommunicator final : public Communicator {
 public:
  ThreadCommunicator(std::shared_ptr<SharedQueues> queues, int own, int count)
      : queues_(std::move(queues)) {
    rank = local_rank = own;
    ranks = local_ranks = count;
  }

  std::unique_ptr<Request> start(Channel channel, const std::vector<PeerBytes>& sends,
                                 const std::vector<PeerBytes>& receives) override {
    const auto held = queues_->lock();
    for (const auto& [peer, bytes] : sends)
      queues_->messages[{channel, peer, rank}].emplace_back(bytes.begin(), bytes.end());
    auto request = std::make_unique<ThreadReceives>(*queues_);
    for (const auto& [peer, bytes] : receives)
      request->pending.emplace_back(std::tuple(channel, rank, peer), bytes);
    return request;
  }

  std::optional<int> probe(Channel channel, int from) override {
    const auto held = queues_->lock();
    for (int peer = 0; peer < ranks; ++peer) {
      if ((from == any_rank || from == peer) && !queues_->messages[{channel, rank, peer}].empty())
        return peer;
    }
    return std::nullopt;
  }

  [[noreturn]] void abort(const std::string& message) override {
    queues_->fail(std::make_exception_ptr(std::runtime_error(message)));
    throw std::runtime_error(message);
  }

 private:
  std::shared_ptr<SharedQueues> queues_;
};

}  // namespace

std::unique_ptr<Communicator> self_communicator() {
  return std::make_unique<ThreadCommunicator>(std::make_shared<SharedQueues>(), 0, 1);
}

void run_as_threads(int ranks, const std::function<void(Communicator&)>& work) {
  const auto queues = std::make_shared<SharedQueues>();
  std::vector<std::jthread> threads;
  threads.reserve(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    threads.emplace_back([&, rank] {
      try {
        ThreadCommunicator communicator(queues, rank, ranks);
        work(communicator);
      } catch (...) {
        queues->fail(std::current_exception());
      }
    });
  }
  threads.clear();
  if (queues->failure) std::rethrow_exception(queues->failure);
}

}  // namespace phisweep
