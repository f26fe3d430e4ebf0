#include "parallel/remote.hpp"

#include "parallel/split_ensemble.hpp"

namespace phisweep {
namespace {

enum class Call {
  create,
  set_chains,
  keep,
  fill,
  write_field,
  read_field,
  swap_fields,
  sample,
  advance,
  dismiss
};

class Server {
 public:
  Server(Messenger& messenger, int leader, const Backend& backend)
      : messenger_(messenger), leader_(leader), backend_(backend) {}

  // Returns false once dismissed.
  bool answer_call(Message message) {
    switch (message.take<Call>()) {
      case Call::create:
        create(message);
        break;
      case Call::set_chains:
        ensemble_->set_chains(take_chains(message));
        break;
      case Call::keep:
        ensemble_->keep(message.take<std::vector<int>>());
        break;
      case Call::fill:
        fill(message);
        break;
      case Call::write_field:
        move_field(message, true);
        break;
      case Call::read_field:
        move_field(message, false);
        break;
      case Call::swap_fields:
        ensemble_->swap_fields(message.take<std::vector<std::array<int, 2>>>());
        break;
      case Call::sample:
        sample(message);
        break;
      case Call::advance:
        advance(message);
        break;
      case Call::dismiss:
        return false;
    }
    return true;
  }

 private:
  void create(Message& message) {
    ensemble_.reset();
    const auto shape = message.take<Shape>();
    split_ = message.take<std::optional<Split>>();
    const std::vector<Chain> chains = take_chains(message);
    ensemble_ = split_ ? std::make_unique<SplitEnsemble>(shape, *split_, chains, backend_,
                                                         messenger_.communicator)
                       : backend_.create(shape, chains);
  }

  std::vector<Chain> take_chains(Message& message) {
    std::vector<Chain> chains(message.take<size_t>());
    std::map<uint64_t, std::shared_ptr<const Tables>> used;
    for (Chain& chain : chains) {
      chain = {message.take<Action>(), message.take<Update>(), message.take<Key>(), nullptr,
               message.take<Motion>()};
      const auto number = message.take<uint64_t>();
      if (message.take<bool>()) {
        using Values = std::vector<double>;
        tables_[number] = std::make_shared<const Tables>(
            Tables{message.take<Values>(), message.take<Values>(), message.take<Values>(),
                   message.take<std::string>()});
      }
      chain.tables = used[number] = tables_[number];
    }
    tables_ = std::move(used);
    return chains;
  }

  void fill(Message& message) {
    const auto chain = message.take<int>();
    ensemble_->fill(chain, message.take<Fill>());
  }

  void move_field(Message& message, bool inward) {
    const auto chain = message.take<int>();
    const auto offset = message.take<int64_t>();
    piece_.resize(message.take<size_t>());
    if (inward && !split_)
      messenger_.communicator.start(Channel::values, {}, {{leader_, piece_}})->wait();
    inward ? ensemble_->write_field(chain, offset, piece_)
           : ensemble_->read_field(chain, offset, piece_);
    if (!inward && !split_)
      messenger_.communicator.start(Channel::values, {{leader_, piece_}}, {})->wait();
  }

  void sample(Message& message) {
    const auto steps_done = message.take<uint64_t>();
    const auto rows = message.take<int>();
    answer(ensemble_->sample(steps_done, rows, message.take<uint64_t>()));
  }

  void advance(Message& message) {
    const auto steps_done = message.take<uint64_t>();
    answer(ensemble_->advance(steps_done, message.take<uint64_t>()));
  }

  void answer(const Samples& samples) {
    if (!split_)
      messenger_.send(leader_, Channel::work, Message::of(samples.sums, samples.accepted));
  }

  Messenger& messenger_;
  int leader_;
  const Backend& backend_;
  std::optional<Split> split_;
  std::map<uint64_t, std::shared_ptr<const Tables>> tables_;
  std::unique_ptr<Ensemble> ensemble_;
  std::vector<std::byte> piece_;
};

}  // namespace

RemoteEnsemble::RemoteEnsemble(Messenger& messenger, int helper, const Shape& shape,
                               const std::optional<Split>& split, std::span<const Chain> chains)
    : messenger_(messenger), helper_(helper), split_(split.has_value()) {
  send_chains(Message::of(Call::create, shape, split), chains);
}

// Tables are sent only if the last chains did not have them. Number 0 stands for none.
void RemoteEnsemble::send_chains(Message message, std::span<const Chain> chains) {
  message.put(chains.size());
  std::map<std::shared_ptr<const Tables>, uint64_t> used;
  for (const Chain& chain : chains) {
    uint64_t& number = tables_there_[chain.tables];
    const bool fresh = chain.tables && number == 0;
    if (fresh) number = ++tables_sent_;
    used[chain.tables] = number;
    message.put(chain.action, chain.update, chain.key, chain.motion, number, fresh);
    if (fresh)
      message.put(chain.tables->mass2, chain.tables->field, chain.tables->links,
                  chain.tables->folder);
  }
  tables_there_ = std::move(used);
  order(std::move(message));
}

void RemoteEnsemble::set_chains(std::span<const Chain> chains) {
  send_chains(Message::of(Call::set_chains), chains);
}
void RemoteEnsemble::keep(std::span<const int> chains) { order(Message::of(Call::keep, chains)); }
void RemoteEnsemble::fill(int chain, const Fill& fill) {
  order(Message::of(Call::fill, chain, fill));
}
void RemoteEnsemble::swap_fields(std::span<const std::array<int, 2>> pairs) {
  order(Message::of(Call::swap_fields, pairs));
}

void RemoteEnsemble::write_field(int chain, int64_t offset, std::span<const std::byte> bytes) {
  order(Message::of(Call::write_field, chain, offset, bytes.size()));
  const PeerBytes piece{helper_, {const_cast<std::byte*>(bytes.data()), bytes.size()}};
  if (!split_) messenger_.communicator.start(Channel::values, {piece}, {})->wait();
}

void RemoteEnsemble::read_field(int chain, int64_t offset, std::span<std::byte> bytes) const {
  order(Message::of(Call::read_field, chain, offset, bytes.size()));
  if (!split_) messenger_.communicator.start(Channel::values, {}, {{helper_, bytes}})->wait();
}

void RemoteEnsemble::begin_sample(uint64_t steps_done, int rows, uint64_t interval) {
  order(Message::of(Call::sample, steps_done, rows, interval));
}

void RemoteEnsemble::begin_advance(uint64_t steps_done, uint64_t steps) {
  order(Message::of(Call::advance, steps_done, steps));
}

Samples RemoteEnsemble::end_sample() {
  if (split_) return {};
  Message answer = messenger_.await(helper_, Channel::work);
  return {answer.take<std::vector<double>>(), answer.take<std::vector<Accepted>>()};
}

Samples RemoteEnsemble::sample(uint64_t steps_done, int rows, uint64_t interval) {
  begin_sample(steps_done, rows, interval);
  return end_sample();
}

Samples RemoteEnsemble::advance(uint64_t steps_done, uint64_t steps) {
  begin_advance(steps_done, steps);
  return end_sample();
}

void dismiss(Messenger& messenger, int helper) {
  messenger.send(helper, Channel::work, Message::of(Call::dismiss));
}

void serve(Messenger& messenger, int leader, const Backend& backend,
           const std::function<void()>& while_waiting) {
  Server server(messenger, leader, backend);
  while (server.answer_call(messenger.await(leader, Channel::work, while_waiting))) {
  }
}

}  // namespace phisweep
