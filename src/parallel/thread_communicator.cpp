// Ranks that are threads of one process.
#include <deque>
#include <map>
#include <mutex>
#include <stdexcept>

#include "parallel/communicator.hpp"

namespace phisweep {
namespace {

struct Switchboard {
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

class ThreadReceives final : public Pending {
 public:
  ThreadReceives(Switchboard& board, Channel channel, int rank,
                 const std::vector<Message>& receives)
      : board_(board), channel_(channel), rank_(rank), open_(receives.begin(), receives.end()) {}

  bool done() override {
    const auto held = board_.lock();
    for (; !open_.empty(); open_.pop_front()) {
      const auto& [peer, bytes] = open_.front();
      auto& line = board_.lines[{channel_, rank_, peer}];
      if (line.empty()) return false;
      if (line.front().size() != bytes.size())
        throw std::logic_error("ranks disagree on a message's size");
      std::copy(line.front().begin(), line.front().end(), bytes.begin());
      line.pop_front();
    }
    return true;
  }

 private:
  Switchboard& board_;
  Channel channel_;
  int rank_;
  std::deque<Message> open_;
};

class ThreadNetwork final : public Network {
 public:
  ThreadNetwork(std::shared_ptr<Switchboard> board, int own, int count) : board_(std::move(board)) {
    rank = local_rank = own;
    ranks = local_ranks = count;
  }

  std::unique_ptr<Pending> start(Channel channel, const std::vector<Message>& sends,
                                 const std::vector<Message>& receives) override {
    const auto held = board_->lock();
    for (const auto& [peer, bytes] : sends)
      board_->lines[{channel, peer, rank}].emplace_back(bytes.begin(), bytes.end());
    return std::make_unique<ThreadReceives>(*board_, channel, rank, receives);
  }

  std::optional<int> probe(Channel channel, int from) override {
    const auto held = board_->lock();
    for (int peer = 0; peer < ranks; ++peer) {
      if ((from == any_rank || from == peer) && !board_->lines[{channel, rank, peer}].empty())
        return peer;
    }
    return std::nullopt;
  }

  [[noreturn]] void abort(const std::string& message) override {
    board_->fail(std::make_exception_ptr(std::runtime_error(message)));
    throw std::runtime_error(message);
  }

 private:
  std::shared_ptr<Switchboard> board_;
};

}  // namespace

std::unique_ptr<Network> network_of_one() {
  return std::make_unique<ThreadNetwork>(std::make_shared<Switchboard>(), 0, 1);
}

void run_as_threads(int ranks, const std::function<void(Network&)>& work) {
  const auto board = std::make_shared<Switchboard>();
  std::vector<std::jthread> threads;
  threads.reserve(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    threads.emplace_back([&, rank] {
      try {
        ThreadNetwork network(board, rank, ranks);
        work(network);
      } catch (...) {
        board->fail(std::current_exception());
      }
    });
  }
  threads.clear();
  if (board->failure) std::rethrow_exception(board->failure);
}

}  // namespace phisweep
