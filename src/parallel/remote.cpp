#include "parallel/remote.hpp"

#include "parallel/split_ensemble.hpp"

namespace phisweep {
namespace {

enum class Order {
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
  Server(Mail& mail, int leader, const Backend& backend)
      : mail_(mail), leader_(leader), backend_(backend) {}

  // Returns false once dismissed.
  bool obey(Letter letter) {
    switch (letter.take<Order>()) {
      case Order::create:
        create(letter);
        break;
      case Order::set_chains:
        ensemble_->set_chains(take_chains(letter));
        break;
      case Order::keep:
        ensemble_->keep(letter.take<std::vector<int>>());
        break;
      case Order::fill:
        fill(letter);
        break;
      case Order::write_field:
        move_field(letter, true);
        break;
      case Order::read_field:
        move_field(letter, false);
        break;
      case Order::swap_fields:
        ensemble_->swap_fields(letter.take<std::vector<std::array<int, 2>>>());
        break;
      case Order::sample:
        sample(letter);
        break;
      case Order::advance:
        advance(letter);
        break;
      case Order::dismiss:
        return false;
    }
    return true;
  }

 private:
  void create(Letter& letter) {
    ensemble_.reset();
    const auto shape = letter.take<Shape>();
    split_ = letter.take<std::optional<Split>>();
    const std::vector<Chain> chains = take_chains(letter);
    ensemble_ =
        split_ ? std::make_unique<BlockEnsemble>(shape, *split_, chains, backend_, mail_.network)
               : backend_.create(shape, chains);
  }

  std::vector<Chain> take_chains(Letter& letter) {
    std::vector<Chain> chains(letter.take<size_t>());
    std::map<uint64_t, std::shared_ptr<const Tables>> used;
    for (Chain& chain : chains) {
      chain = {letter.take<Action>(), letter.take<Update>(), letter.take<Key>(), nullptr,
               letter.take<Motion>()};
      const auto number = letter.take<uint64_t>();
      if (letter.take<bool>()) {
        using Values = std::vector<double>;
        tables_[number] = std::make_shared<const Tables>(
            Tables{letter.take<Values>(), letter.take<Values>(), letter.take<Values>(),
                   letter.take<std::string>()});
      }
      chain.tables = used[number] = tables_[number];
    }
    tables_ = std::move(used);
    return chains;
  }

  void fill(Letter& letter) {
    const auto chain = letter.take<int>();
    ensemble_->fill(chain, letter.take<Fill>());
  }

  void move_field(Letter& letter, bool inward) {
    const auto chain = letter.take<int>();
    const auto offset = letter.take<int64_t>();
    piece_.resize(letter.take<size_t>());
    if (inward && !split_) mail_.network.start(Channel::values, {}, {{leader_, piece_}})->wait();
    inward ? ensemble_->write_field(chain, offset, piece_)
           : ensemble_->read_field(chain, offset, piece_);
    if (!inward && !split_) mail_.network.start(Channel::values, {{leader_, piece_}}, {})->wait();
  }

  void sample(Letter& letter) {
    const auto steps_done = letter.take<uint64_t>();
    const auto rows = letter.take<int>();
    answer(ensemble_->sample(steps_done, rows, letter.take<uint64_t>()));
  }

  void advance(Letter& letter) {
    const auto steps_done = letter.take<uint64_t>();
    answer(ensemble_->advance(steps_done, letter.take<uint64_t>()));
  }

  void answer(const Samples& samples) {
    if (!split_) mail_.send(leader_, Channel::work, Letter::of(samples.sums, samples.accepted));
  }

  Mail& mail_;
  int leader_;
  const Backend& backend_;
  std::optional<Split> split_;
  std::map<uint64_t, std::shared_ptr<const Tables>> tables_;
  std::unique_ptr<Ensemble> ensemble_;
  std::vector<std::byte> piece_;
};

}  // namespace

RemoteEnsemble::RemoteEnsemble(Mail& mail, int helper, const Shape& shape,
                               const std::optional<Split>& split, std::span<const Chain> chains)
    : mail_(mail), helper_(helper), split_(split.has_value()) {
  send_chains(Letter::of(Order::create, shape, split), chains);
}

// Tables are sent only if the last chains did not have them. Number 0 stands for none.
void RemoteEnsemble::send_chains(Letter letter, std::span<const Chain> chains) {
  letter.put(chains.size());
  std::map<std::shared_ptr<const Tables>, uint64_t> used;
  for (const Chain& chain : chains) {
    uint64_t& number = tables_there_[chain.tables];
    const bool fresh = chain.tables && number == 0;
    if (fresh) number = ++tables_sent_;
    used[chain.tables] = number;
    letter.put(chain.action, chain.update, chain.key, chain.motion, number, fresh);
    if (fresh)
      letter.put(chain.tables->mass2, chain.tables->field, chain.tables->links,
                 chain.tables->folder);
  }
  tables_there_ = std::move(used);
  order(std::move(letter));
}

void RemoteEnsemble::set_chains(std::span<const Chain> chains) {
  send_chains(Letter::of(Order::set_chains), chains);
}
void RemoteEnsemble::keep(std::span<const int> chains) { order(Letter::of(Order::keep, chains)); }
void RemoteEnsemble::fill(int chain, const Fill& fill) {
  order(Letter::of(Order::fill, chain, fill));
}
void RemoteEnsemble::swap_fields(std::span<const std::array<int, 2>> pairs) {
  order(Letter::of(Order::swap_fields, pairs));
}

void RemoteEnsemble::write_field(int chain, int64_t offset, std::span<const std::byte> bytes) {
  order(Letter::of(Order::write_field, chain, offset, bytes.size()));
  const Message piece{helper_, {const_cast<std::byte*>(bytes.data()), bytes.size()}};
  if (!split_) mail_.network.start(Channel::values, {piece}, {})->wait();
}

void RemoteEnsemble::read_field(int chain, int64_t offset, std::span<std::byte> bytes) const {
  order(Letter::of(Order::read_field, chain, offset, bytes.size()));
  if (!split_) mail_.network.start(Channel::values, {}, {{helper_, bytes}})->wait();
}

void RemoteEnsemble::begin_sample(uint64_t steps_done, int rows, uint64_t interval) {
  order(Letter::of(Order::sample, steps_done, rows, interval));
}

void RemoteEnsemble::begin_advance(uint64_t steps_done, uint64_t steps) {
  order(Letter::of(Order::advance, steps_done, steps));
}

Samples RemoteEnsemble::end_sample() {
  if (split_) return {};
  Letter answer = mail_.await(helper_, Channel::work);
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

void dismiss(Mail& mail, int helper) {
  mail.send(helper, Channel::work, Letter::of(Order::dismiss));
}

void serve(Mail& mail, int leader, const Backend& backend,
           const std::function<void()>& while_waiting) {
  Server server(mail, leader, backend);
  while (server.obey(mail.await(leader, Channel::work, while_waiting))) {
  }
}

}  // namespace phisweep
