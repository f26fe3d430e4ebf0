#include "parallel/messages.hpp"

#include <fmt/core.h>

#include "phisweep/errors.hpp"

namespace phisweep {

void Mail::post(int to, Channel channel, Letter letter) {
  forget_delivered();
  const uint64_t size = letter.bytes.size();
  Posted& posted = posted_.emplace_back(Posted{std::move(letter), size, nullptr});
  posted.pending = network.start(
      channel,
      {{to, std::as_writable_bytes(std::span(&posted.size, 1))}, {to, posted.letter.bytes}}, {});
}

void Mail::forget_delivered() {
  posted_.remove_if([](const Posted& posted) { return posted.pending->done(); });
}

void Mail::flush() {
  for (const Posted& posted : posted_) posted.pending->wait();
  posted_.clear();
}

std::optional<Letter> Mail::collect(int from, Channel channel) {
  forget_delivered();
  const std::optional<int> sender = network.probe(channel, from);
  if (!sender) return std::nullopt;
  uint64_t size = 0;
  network.start(channel, {}, {{*sender, std::as_writable_bytes(std::span(&size, 1))}})->wait();
  Letter letter;
  letter.sender = *sender;
  letter.bytes.resize(size);
  network.start(channel, {}, {{*sender, letter.bytes}})->wait();
  return letter;
}

Letter Mail::await(int from, Channel channel, const std::function<void()>& meanwhile) {
  std::optional<Letter> letter;
  wait_until([&] { return meanwhile(), (letter = collect(from, channel)).has_value(); }, 1e-3);
  return std::move(*letter);
}

std::vector<Letter> Mail::gather(Letter own) {
  if (network.rank != 0) return send(0, Channel::work, std::move(own)), std::vector<Letter>();
  std::vector<Letter> letters{std::move(own)};
  for (int rank = 1; rank < network.ranks; ++rank) letters.push_back(await(rank, Channel::work));
  return letters;
}

Letter Mail::broadcast(Letter letter) {
  if (network.rank != 0) return await(0, Channel::work);
  for (int rank = 1; rank < network.ranks; ++rank) post(rank, Channel::work, letter);
  flush();
  return letter;
}

std::string describe(const std::exception& failure) {
  return dynamic_cast<const std::bad_alloc*>(&failure) != nullptr ? "out of memory"
                                                                  : failure.what();
}

void together(Network& network, const std::function<void()>& step) {
  if (network.ranks == 1) return step();
  enum class Fate { done, bad_input, failed };
  Letter own = Letter::of(Fate::done);
  try {
    step();
  } catch (const std::exception& failure) {
    const bool bad_input = dynamic_cast<const InputError*>(&failure) != nullptr;
    own =
        Letter::of(bad_input ? Fate::bad_input : Fate::failed,
                   network.rank == 0 ? describe(failure)
                                     : fmt::format("rank {}: {}", network.rank, describe(failure)));
  }
  Mail mail(network);
  const std::vector<Letter> all = mail.gather(own);
  const auto first = std::find_if(all.begin(), all.end(),
                                  [](Letter letter) { return letter.take<Fate>() != Fate::done; });
  Letter verdict = mail.broadcast(first != all.end() ? *first : own);
  const auto fate = verdict.take<Fate>();
  if (fate == Fate::bad_input) throw InputError(verdict.take<std::string>());
  if (fate == Fate::failed) throw std::runtime_error(verdict.take<std::string>());
}

}  // namespace phisweep
