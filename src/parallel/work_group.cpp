#include "parallel/work_group.hpp"

#include <mutex>
#include <utility>

#include "parallel/split_ensemble.hpp"
#include "parallel/spread_ensemble.hpp"

namespace phisweep {
namespace {

// Passes each call on to the helpers' subdomains, and then makes it on the leader's.
class LeaderOfSplit final : public Ensemble {
 public:
  LeaderOfSplit(const WorkGroup& group, const Shape& shape, const Split& split,
                std::span<const Chain> chains) {
    for (const int helper : group.helpers()) {
      blocks_.push_back(
          std::make_unique<RemoteEnsemble>(group.messenger, helper, shape, split, chains));
    }
    blocks_.push_back(std::make_unique<SplitEnsemble>(shape, split, chains, group.backend,
                                                      group.messenger.communicator));
  }

  void set_chains(std::span<const Chain> chains) override {
    for (const auto& subdomain : blocks_) subdomain->set_chains(chains);
  }
  void keep(std::span<const int> chains) override {
    for (const auto& subdomain : blocks_) subdomain->keep(chains);
  }
  void fill(int chain, const Fill& fill) override {
    for (const auto& subdomain : blocks_) subdomain->fill(chain, fill);
  }
  void write_field(int chain, int64_t offset, std::span<const std::byte> bytes) override {
    for (const auto& subdomain : blocks_) subdomain->write_field(chain, offset, bytes);
  }
  void read_field(int chain, int64_t offset, std::span<std::byte> bytes) const override {
    const std::lock_guard turn(reading_);
    for (const auto& subdomain : blocks_) subdomain->read_field(chain, offset, bytes);
  }
  void swap_fields(std::span<const std::array<int, 2>> pairs) override {
    for (const auto& subdomain : blocks_) subdomain->swap_fields(pairs);
  }
  Samples sample(uint64_t steps_done, int rows, uint64_t interval) override {
    Samples samples;
    for (const auto& subdomain : blocks_) samples = subdomain->sample(steps_done, rows, interval);
    return samples;
  }
  Samples advance(uint64_t steps_done, uint64_t steps) override {
    Samples samples;
    for (const auto& subdomain : blocks_) samples = subdomain->advance(steps_done, steps);
    return samples;
  }

 private:
  std::vector<std::unique_ptr<Ensemble>> blocks_;
  mutable std::mutex reading_;
};

}  // namespace

WorkGroup::WorkGroup(Messenger& own_messenger, const Backend& own_backend, int64_t bytes,
                     const Lattice& lattice, const Placement& placement)
    : messenger(own_messenger),
      backend(own_backend),
      bytes_(bytes),
      lattice_(lattice),
      placement_(placement) {
  for (int rank = 1; placement.takes_all_ranks && rank < messenger.communicator.ranks; ++rank)
    join(rank);
}

int WorkGroup::chains_at_once(const Shape& shape) const {
  const int to_fill = backend.chains_to_fill(shape);
  if (!splits(shape)) return ranks() * chains_that_fit(shape, bytes_, to_fill);
  const int64_t tables = subdomain_bytes(shape, *placement_.split, 0);
  const int64_t each = subdomain_bytes(shape, *placement_.split, 1) - tables;
  return static_cast<int>(std::clamp<int64_t>((bytes_ - sample_buffer_bytes - tables) / each, 1,
                                              int64_t{ranks()} * to_fill));
}

std::unique_ptr<Ensemble> WorkGroup::create(const Shape& shape,
                                            std::span<const Chain> chains) const {
  if (splits(shape))
    return std::make_unique<LeaderOfSplit>(*this, shape, *placement_.split, chains);
  return std::make_unique<SpreadEnsemble>(*this, shape, chains);
}

bool WorkGroup::release_if_spare(int helper) const {
  if (placement_.takes_all_ranks || ranks() <= chains_left) return false;
  std::erase(helpers_, helper);
  dismiss(messenger, helper);
  return true;
}

void WorkGroup::dismiss_helpers() {
  for (const int helper : std::exchange(helpers_, {})) dismiss(messenger, helper);
}

}  // namespace phisweep
