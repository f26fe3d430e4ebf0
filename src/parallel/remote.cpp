#include "parallel/remote.hpp"

#include <set>

#include "parallel/split_ensemble.hpp"

namespace phisweep {
namespace {

// The first value of a leader's message. The call's arguments follow it.
enum class Call {
  create,
  set_chains,
  keep,
  fill,
  swap_fields,
  write_field,
  read_field,
  make_rows,
  undo_steps
};

// A helper's side.
struct Server {
  Messenger& messenger;
  int leader;
  const Backend& backend;
  std::optional<Split> split{};
  std::map<uintptr_t, std::shared_ptr<const Tables>> tables{};  // by their address on the leader
  std::unique_ptr<Ensemble> ensemble{};
  std::vector<std::byte> piece{};

  void carry_out(Message& message) {
    switch (const auto call = message.take<Call>()) {
      case Call::create:
        return create(message);
      case Call::set_chains:
        return ensemble->set_chains(take_chains(message));
      case Call::keep:
        return ensemble->keep(message.take<std::vector<int>>());
      case Call::undo_steps:
        return ensemble->undo_steps(message.take<std::vector<int>>());
      case Call::fill: {
        const auto chain = message.take<int>();
        return ensemble->fill(chain, message.take<Fill>());
      }
      case Call::swap_fields:
        return ensemble->swap_fields(message.take<std::vector<std::array<int, 2>>>());
      case Call::write_field:
      case Call::read_field:
        return copy_piece(call, message);
      case Call::make_rows:
        const Samples rows = message.take<RowRequest>().run_on(*ensemble);
        if (!split) messenger.send(leader, Channel::work, Message::of(rows.sums, rows.accepted));
    }
  }

  void create(Message& message) {
    ensemble.reset();
    const auto shape = message.take<Shape>();
    split = message.take<std::optional<Split>>();
    const std::vector<Chain> chains = take_chains(message);
    ensemble = split ? std::make_unique<SplitEnsemble>(shape, *split, chains, backend,
                                                       messenger.communicator)
                     : backend.create(shape, chains);
  }

  // A split ensemble moves the values to and from the leader by itself, as it does its rows.
  void copy_piece(Call call, Message& message) {
    const auto chain = message.take<int>();
    const auto offset = message.take<int64_t>();
    piece.resize(message.take<size_t>());
    if (call == Call::write_field) {
      if (!split) messenger.communicator.receive(leader, Channel::values, piece);
      ensemble->write_field(chain, offset, piece);
    } else {
      ensemble->read_field(chain, offset, piece);
      if (!split) messenger.communicator.send(leader, Channel::values, piece);
    }
  }

  // The counterpart of RemoteEnsemble::send_with_chains().
  std::vector<Chain> take_chains(Message& message) {
    std::vector<Chain> chains(message.take<size_t>());
    decltype(tables) used;
    for (Chain& chain : chains) {
      chain = {message.take<Action>(), message.take<Update>(), message.take<Key>(), nullptr,
               message.take<Motion>()};
      const auto address = message.take<uintptr_t>();
      if (message.take<bool>()) {
        using Values = std::vector<double>;
        tables[address] = std::make_shared<const Tables>(
            Tables{message.take<Values>(), message.take<Values>(), message.take<Values>(),
                   message.take<std::string>()});
      }
      chain.tables = used[address] = tables[address];
    }
    tables = std::move(used);
    return chains;
  }
};

// The leader's side. It sends each call, and then makes it on its own subdomain if it has one.
class RemoteEnsemble final : public ParallelEnsemble {
 public:
  RemoteEnsemble(Messenger& messenger, std::vector<int> helpers, const Backend& backend,
                 const Shape& shape, std::span<const Chain> chains,
                 const std::optional<Split>& split)
      : messenger_(messenger), helpers_(std::move(helpers)) {
    send_with_chains(Message::of(Call::create, shape, split), chains);
    if (split) own_.emplace(shape, *split, chains, backend, messenger.communicator);
  }

  void set_chains(std::span<const Chain> chains) override {
    send_with_chains(Message::of(Call::set_chains), chains);
    if (own_) own_->set_chains(chains);
  }
  void keep(std::span<const int> chains) override {
    send(Message::of(Call::keep, chains));
    if (own_) own_->keep(chains);
  }
  void undo_steps(std::span<const int> chains) override {
    send(Message::of(Call::undo_steps, chains));
    if (own_) own_->undo_steps(chains);
  }
  void fill(int chain, const Fill& fill) override {
    send(Message::of(Call::fill, chain, fill));
    if (own_) own_->fill(chain, fill);
  }
  void swap_fields(std::span<const std::array<int, 2>> pairs) override {
    send(Message::of(Call::swap_fields, pairs));
    if (own_) own_->swap_fields(pairs);
  }

  void write_field(int chain, int64_t offset, std::span<const std::byte> bytes) override {
    send(Message::of(Call::write_field, chain, offset, bytes.size()));
    if (own_) return own_->write_field(chain, offset, bytes);
    messenger_.communicator.send(helpers_[0], Channel::values, bytes);
  }
  void read_field(int chain, int64_t offset, std::span<std::byte> bytes) const override {
    const std::lock_guard lock(messenger_.mutex);  // Several threads may be saving points.
    send(Message::of(Call::read_field, chain, offset, bytes.size()));
    if (own_) return own_->read_field(chain, offset, bytes);
    messenger_.communicator.receive(helpers_[0], Channel::values, bytes);
  }

  void start_rows(const RowRequest& request) override {
    send(Message::of(Call::make_rows, request));
  }
  Samples finish_rows(const RowRequest& request) override {
    if (own_) return own_->finish_rows(request);
    Message rows = messenger_.receive(helpers_[0], Channel::work);
    return {rows.take<std::vector<double>>(), rows.take<std::vector<Accepted>>()};
  }

 private:
  void send(const Message& message) const {
    for (const int helper : helpers_) messenger_.send(helper, Channel::work, message);
  }

  // Tables are large, so those that the previous chains had are only named, by their address.
  void send_with_chains(Message message, std::span<const Chain> chains) {
    message.put(chains.size());
    decltype(tables_sent_) used;
    for (const Chain& chain : chains) {
      const auto& tables = chain.tables;
      const bool is_new = tables && used.insert(tables).second && !tables_sent_.contains(tables);
      message.put(chain.action, chain.update, chain.key, chain.motion,
                  reinterpret_cast<uintptr_t>(tables.get()), is_new);
      if (is_new) message.put(tables->mass2, tables->field, tables->links, tables->folder);
    }
    tables_sent_ = std::move(used);
    send(message);
  }

  Messenger& messenger_;
  std::vector<int> helpers_;
  std::set<std::shared_ptr<const Tables>> tables_sent_;
  std::optional<SplitEnsemble> own_;
};

}  // namespace

std::unique_ptr<Ensemble> remote_ensemble(Messenger& messenger, const std::vector<int>& helpers,
                                          const Backend& backend, const Shape& shape,
                                          std::span<const Chain> chains,
                                          const std::optional<Split>& split) {
  return std::make_unique<RemoteEnsemble>(messenger, helpers, backend, shape, chains, split);
}

void serve(Messenger& messenger, int leader, const Backend& backend,
           const std::function<void()>& while_waiting) {
  Server server{messenger, leader, backend};
  while (true) {
    Message message = messenger.receive(leader, Channel::work, while_waiting);
    if (message.bytes.empty()) return;  // from release_helper()
    server.carry_out(message);
  }
}

void release_helper(Messenger& messenger, int helper) { messenger.send(helper, Channel::work, {}); }

}  // namespace phisweep
