#include "parallel/messages.hpp"

#include <fmt/core.h>

#include "phisweep/errors.hpp"

namespace phisweep {

void Messenger::post(int to, Channel channel, Message message) {
  forget_delivered();
  const uint64_t size = message.bytes.size();
  Posted& posted = posted_.emplace_back(Posted{std::move(message), size, nullptr});
  posted.request = communicator.start(
      channel,
      {{to, std::as_writable_bytes(std::span(&posted.size, 1))}, {to, posted.message.bytes}}, {});
}

void Messenger::forget_delivered() {
  posted_.remove_if([](const Posted& posted) { return posted.request->done(); });
}

void Messenger::flush() {
  for (const Posted& posted : posted_) posted.request->wait();
  posted_.clear();
}

std::optional<Message> Messenger::collect(int from, Channel channel) {
  forget_delivered();
  const std::optional<int> sender = communicator.probe(channel, from);
  if (!sender) return std::nullopt;
  uint64_t size = 0;
  communicator.start(channel, {}, {{*sender, std::as_writable_bytes(std::span(&size, 1))}})->wait();
  Message message;
  message.sender = *sender;
  message.bytes.resize(size);
  communicator.start(channel, {}, {{*sender, message.bytes}})->wait();
  return message;
}

Message Messenger::await(int from, Channel channel, const std::function<void()>& meanwhile) {
  std::optional<Message> message;
  wait_until([&] { return meanwhile(), (message = collect(from, channel)).has_value(); }, 1e-3);
  return std::move(*message);
}

std::vector<Message> Messenger::gather(Message own) {
  if (communicator.rank != 0) return send(0, Channel::work, std::move(own)), std::vector<Message>();
  std::vector<Message> messages{std::move(own)};
  for (int rank = 1; rank < communicator.ranks; ++rank)
    messages.push_back(await(rank, Channel::work));
  return messages;
}

Message Messenger::broadcast(Message message) {
  if (communicator.rank != 0) return await(0, Channel::work);
  for (int rank = 1; rank < communicator.ranks; ++rank) post(rank, Channel::work, message);
  flush();
  return message;
}

std::string describe(const std::exception& failure) {
  return dynamic_cast<const std::bad_alloc*>(&failure) != nullptr ? "out of memory"
                                                                  : failure.what();
}

void collectively(Communicator& communicator, const std::function<void()>& step) {
  if (communicator.ranks == 1) return step();
  enum class Ending { done, bad_input, failed };
  Message own = Message::of(Ending::done);
  try {
    step();
  } catch (const std::exception& failure) {
    const bool bad_input = dynamic_cast<const InputError*>(&failure) != nullptr;
    own = Message::of(bad_input ? Ending::bad_input : Ending::failed,
                      communicator.rank == 0
                          ? describe(failure)
                          : fmt::format("rank {}: {}", communicator.rank, describe(failure)));
  }
  Messenger messenger(communicator);
  const std::vector<Message> all = messenger.gather(own);
  const auto first = std::find_if(all.begin(), all.end(), [](Message message) {
    return message.take<Ending>() != Ending::done;
  });
  Message agreed = messenger.broadcast(first != all.end() ? *first : own);
  const auto ending = agreed.take<Ending>();
  if (ending == Ending::bad_input) throw InputError(agreed.take<std::string>());
  if (ending == Ending::failed) throw std::runtime_error(agreed.take<std::string>());
}

}  // namespace phisweep
