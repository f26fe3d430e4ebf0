// An ensemble that another rank holds, and that rank's side of it.
#pragma once

#include <map>

#include "parallel/messages.hpp"
#include "parallel/process_grid.hpp"

namespace phisweep {

// With a split it is the helper's SplitEnsemble, which calls only reach: they wait for no answer.
// Making another on the same helper ends this one.
class RemoteEnsemble final : public Ensemble {
 public:
  RemoteEnsemble(Messenger& messenger, int helper, const Shape& shape,
                 const std::optional<Split>& split, std::span<const Chain> chains);

  void set_chains(std::span<const Chain> chains) override;
  void keep(std::span<const int> chains) override;
  void fill(int chain, const Fill& fill) override;
  void write_field(int chain, int64_t offset, std::span<const std::byte> bytes) override;
  void read_field(int chain, int64_t offset, std::span<std::byte> bytes) const override;
  void swap_fields(std::span<const std::array<int, 2>> pairs) override;
  Samples sample(uint64_t steps_done, int rows, uint64_t interval) override;
  Samples advance(uint64_t steps_done, uint64_t steps) override;

  // The two halves of sample() and of advance(), between which this rank is free.
  void begin_sample(uint64_t steps_done, int rows, uint64_t interval);
  void begin_advance(uint64_t steps_done, uint64_t steps);
  Samples end_sample();

 private:
  void order(Message message) const { messenger_.send(helper_, Channel::work, std::move(message)); }
  void send_chains(Message message, std::span<const Chain> chains);

  Messenger& messenger_;
  int helper_;
  bool split_;
  std::map<std::shared_ptr<const Tables>, uint64_t> tables_there_;  // with their numbers
  uint64_t tables_sent_ = 0;
};

void dismiss(Messenger& messenger, int helper);

// Does what the leader asks, until it is dismissed.
void serve(Messenger& messenger, int leader, const Backend& backend,
           const std::function<void()>& while_waiting);

}  // namespace phisweep
