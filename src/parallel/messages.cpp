#include "parallel/messages.hpp"

#include <fmt/format.h>

#include "phisweep/errors.hpp"

namespace phisweep {

void Messenger::send(int to, Channel channel, Message message) {
  start_send(to, channel, std::move(message));
  flush();
}

void Messenger::start_send(int to, Channel channel, Message message) {
  forget_delivered();
  Outgoing& out = outgoing_.emplace_back(Outgoing{message.bytes.size(), std::move(message)});
  const auto size = std::as_writable_bytes(std::span(&out.size, 1));
  out.request = communicator.start(channel, {{to, size}, {to, out.message.bytes}}, {});
}

void Messenger::forget_delivered() {
  outgoing_.remove_if([](const Outgoing& out) { return out.request->done(); });
}

void Messenger::flush() {
  for (const Outgoing& out : outgoing_) out.request->wait();
  outgoing_.clear();
}

std::optional<Message> Messenger::try_receive(int from, Channel channel) {
  forget_delivered();
  const std::optional<int> sender = communicator.probe(channel, from);
  if (!sender) return std::nullopt;
  uint64_t size = 0;
  communicator.receive(*sender, channel, std::as_writable_bytes(std::span(&size, 1)));
  Message message;
  message.sender = *sender;
  message.bytes.resize(size);
  communicator.receive(*sender, channel, message.bytes);
  return message;
}

Message Messenger::receive(int from, Channel channel, const std::function<void()>& while_waiting) {
  std::optional<Message> message;
  wait_until(1e-3, [&] {
    if (while_waiting) while_waiting();
    message = try_receive(from, channel);
    return message.has_value();
  });
  return std::move(*message);
}

std::vector<Message> gather(Communicator& communicator, Message own) {
  Messenger messenger(communicator);
  if (communicator.rank != 0) {
    messenger.send(0, Channel::work, std::move(own));
    return {};
  }
  std::vector<Message> messages{std::move(own)};
  for (int rank = 1; rank < communicator.ranks; ++rank)
    messages.push_back(messenger.receive(rank, Channel::work));
  return messages;
}

Message broadcast(Communicator& communicator, Message message) {
  Messenger messenger(communicator);
  if (communicator.rank != 0) return messenger.receive(0, Channel::work);
  for (int rank = 1; rank < communicator.ranks; ++rank)
    messenger.start_send(rank, Channel::work, message);
  messenger.flush();
  return message;
}

void collectively(Communicator& communicator, const std::function<void()>& work) {
  if (communicator.ranks == 1) return work();
  Message error;  // stays empty if all goes well
  try {
    work();
  } catch (const std::exception& failure) {
    const auto where = communicator.rank == 0 ? "" : fmt::format("rank {}: ", communicator.rank);
    error.put(dynamic_cast<const InputError*>(&failure) != nullptr, where + describe(failure));
  }
  for (const Message& other : gather(communicator, error)) {
    if (error.bytes.empty()) error = other;
  }
  error = broadcast(communicator, error);
  if (error.bytes.empty()) return;
  if (error.take<bool>()) throw InputError(error.take<std::string>());
  throw std::runtime_error(error.take<std::string>());
}

std::string describe(const std::exception& failure) {
  return dynamic_cast<const std::bad_alloc*>(&failure) != nullptr ? "out of memory"
                                                                  : failure.what();
}

}  // namespace phisweep
