// Letters between ranks: messages of any length, whose values are taken in the order put.
#pragma once

#include <list>

#include "parallel/communicator.hpp"

namespace phisweep {

class Message {
 public:
  Message() = default;
  template <class... Values>
  static Message of(const Values&... values) {
    Message message;
    message.put(values...);
    return message;
  }

  // Each is a plain value, or a string, vector or span of them.
  template <class... Values>
  void put(const Values&... values) {
    (put_one(values), ...);
  }

  template <class Value>
  Value take() {
    Value value{};
    if constexpr (requires { value.resize(0); }) {
      value.resize(take<size_t>());
      copy_out(std::span(value));
    } else {
      copy_out(std::span(&value, 1));
    }
    return value;
  }

  int sender = any_rank;
  std::vector<std::byte> bytes;

 private:
  template <class Value>
  void put_one(const Value& value) {
    if constexpr (
        requires { value.subspan(0); } || requires { value.capacity(); }) {
      put_one(value.size());
      append(std::span(value));
    } else {
      append(std::span(&value, 1));
    }
  }

  template <class Value>
  void append(std::span<Value> values) {
    static_assert(std::is_trivially_copyable_v<Value>);
    const auto more = std::as_bytes(values);
    bytes.insert(bytes.end(), more.begin(), more.end());
  }

  template <class Value>
  void copy_out(std::span<Value> values) {
    std::copy_n(bytes.begin() + taken_, values.size_bytes(),
                std::as_writable_bytes(values).begin());
    taken_ += static_cast<int64_t>(values.size_bytes());
  }

  int64_t taken_ = 0;
};

// For one thread at a time.
class Messenger {
 public:
  explicit Messenger(Communicator& used) : communicator(used) {}

  // Returns at once. A long message may not leave until this is used again.
  void post(int to, Channel channel, Message message);
  // Waits until all that was posted has left.
  void flush();
  void send(int to, Channel channel, Message message) {
    post(to, channel, std::move(message));
    flush();
  }

  std::optional<Message> collect(int from, Channel channel);
  Message await(
      int from, Channel channel, const std::function<void()>& meanwhile = [] {});

  // All ranks call these two. Rank 0 gets everyone's message, and everyone gets rank 0's.
  std::vector<Message> gather(Message own);
  Message broadcast(Message message);

  Communicator& communicator;

 private:
  struct Posted {
    Message message;
    uint64_t size;
    std::unique_ptr<Request> request;
  };

  void forget_delivered();

  std::list<Posted> posted_;
};

std::string describe(const std::exception& failure);

// Makes a step on all ranks. If it fails on any, they all throw the same.
void collectively(Communicator& communicator, const std::function<void()>& step);

}  // namespace phisweep
