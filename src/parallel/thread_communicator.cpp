// Ranks that are threads of one process.
#include <deque>
#include <map>
#include <mutex>
#include <stdexcept>

#include "parallel/communicator.hpp"

namespace phisweep {
namespace {

struct SharedQueues {
  using Line = std::tuple<Channel, int, int>;  // with the receiver and the sender

  std::mutex mutex;
  std::map<Line, std::deque<std::vector<std::byte>>> lines;
  std::exception_ptr failure;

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

class ThreadReceives final : public Request {
 public:
  ThreadReceives(SharedQueues& queues, Channel channel, int rank,
                 const std::vector<PeerBytes>& receives)
      : queues_(queues), channel_(channel), rank_(rank), open_(receives.begin(), receives.end()) {}

  bool done() override {
    const auto held = queues_.lock();
    for (; !open_.empty(); open_.pop_front()) {
      const auto& [peer, bytes] = open_.front();
      auto& line = queues_.lines[{channel_, rank_, peer}];
      if (line.empty()) return false;
      if (line.front().size() != bytes.size())
        throw std::logic_error("ranks disagree on a message's size");
      std::copy(line.front().begin(), line.front().end(), bytes.begin());
      line.pop_front();
    }
    return true;
  }

 private:
  SharedQueues& queues_;
  Channel channel_;
  int rank_;
  std::deque<PeerBytes> open_;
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
      queues_->lines[{channel, peer, rank}].emplace_back(bytes.begin(), bytes.end());
    return std::make_unique<ThreadReceives>(*queues_, channel, rank, receives);
  }

  std::optional<int> probe(Channel channel, int from) override {
    const auto held = queues_->lock();
    for (int peer = 0; peer < ranks; ++peer) {
      if ((from == any_rank || from == peer) && !queues_->lines[{channel, rank, peer}].empty())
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
