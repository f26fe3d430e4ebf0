// Letters between ranks: messages of any length, whose values are taken in the order put.
#pragma once

#include <list>

#include "parallel/communicator.hpp"

namespace phisweep {

class Letter {
 public:
  Letter() = default;
  template <class... Values>
  static Letter of(const Values&... values) {
    Letter letter;
    letter.put(values...);
    return letter;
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
class Mail {
 public:
  explicit Mail(Network& used) : network(used) {}

  // Returns at once. A long letter may not leave until this is used again.
  void post(int to, Channel channel, Letter letter);
  // Waits until all that was posted has left.
  void flush();
  void send(int to, Channel channel, Letter letter) {
    post(to, channel, std::move(letter));
    flush();
  }

  std::optional<Letter> collect(int from, Channel channel);
  Letter await(
      int from, Channel channel, const std::function<void()>& meanwhile = [] {});

  // All ranks call these two. Rank 0 gets everyone's letter, and everyone gets rank 0's.
  std::vector<Letter> gather(Letter own);
  Letter broadcast(Letter letter);

  Network& network;

 private:
  struct Posted {
    Letter letter;
    uint64_t size;
    std::unique_ptr<Pending> pending;
  };

  void forget_delivered();

  std::list<Posted> posted_;
};

std::string describe(const std::exception& failure);

// Makes a step on all ranks. If it fails on any, they all throw the same.
void together(Network& network, const std::function<void()>& step);

}  // namespace phisweep
