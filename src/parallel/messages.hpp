// Messages between ranks, whose length the receiver need not know, and collective calls.
#pragma once

#include <list>
#include <mutex>

#include "parallel/communicator.hpp"

namespace phisweep {

// Values to be taken in the order in which they were put. Each is trivially copyable, or is a
// string, vector or span of such.
class Message {
 public:
  static Message of(const auto&... values) {
    Message message;
    message.put(values...);
    return message;
  }

  void put(const auto&... values) { (put_one(values), ...); }

  template <class Value>
  Value take() {
    Value value{};
    if constexpr (is_sequence<Value>) value.resize(take<size_t>());
    const auto place = std::as_writable_bytes(elements_of(value));
    std::copy_n(bytes.begin() + taken_, place.size(), place.begin());
    taken_ += std::ssize(place);
    return value;
  }

  int sender = any_rank;
  std::vector<std::byte> bytes;

 private:
  template <class Value>
  static constexpr bool is_sequence = requires(Value value) {
    value.capacity();
  }
  || requires(Value value) { value.subspan(0); };

  template <class Value>
  static auto elements_of(Value& value) {
    if constexpr (is_sequence<Value>) {
      return std::span(value);
    } else {
      return std::span(&value, 1);
    }
  }

  template <class Value>
  void put_one(const Value& value) {
    static_assert(std::is_trivially_copyable_v<typename decltype(elements_of(value))::value_type>);
    if constexpr (is_sequence<Value>) put_one(value.size());
    const auto more = std::as_bytes(elements_of(value));
    bytes.insert(bytes.end(), more.begin(), more.end());
  }

  int64_t taken_ = 0;
};

// Sends and receives messages. Threads that share one must lock its mutex.
class Messenger {
 public:
  explicit Messenger(Communicator& used) : communicator(used) {}

  void send(int to, Channel channel, Message message);
  // Returns at once. A long message may not leave until this messenger is used again.
  void start_send(int to, Channel channel, Message message);
  // Waits until all messages have left.
  void flush();

  std::optional<Message> try_receive(int from, Channel channel);
  Message receive(int from, Channel channel, const std::function<void()>& while_waiting = {});

  Communicator& communicator;
  std::mutex mutex;

 private:
  struct Outgoing {
    uint64_t size;  // is sent ahead of the bytes
    Message message;
    std::unique_ptr<Request> request{};
  };

  void forget_delivered();

  std::list<Outgoing> outgoing_;
};

// All ranks must call these three. After gather(), only rank 0 has the messages, by rank.
std::vector<Message> gather(Communicator& communicator, Message own);
// Returns rank 0's message.
Message broadcast(Communicator& communicator, Message message);
// Calls work(). If it throws on any rank, all ranks throw the error of the lowest such rank.
void collectively(Communicator& communicator, const std::function<void()>& work);

// The text that tells the user of a failure.
std::string describe(const std::exception& failure);

}  // namespace phisweep
