// The ranks that work on one job: its leader, on which this object lives, and the helpers.
#pragma once

#include "parallel/placement.hpp"
#include "parallel/remote.hpp"

namespace phisweep {

class WorkGroup final : public EnsembleFactory {
 public:
  // `bytes` is each rank's memory. Only `lattice` is ever split, and not a pilot's smaller one.
  WorkGroup(Messenger& messenger, const Backend& backend, int64_t bytes, const Lattice& lattice,
            const Placement& placement)
      : messenger_(messenger),
        backend_(backend),
        bytes_(bytes),
        lattice_(lattice),
        placement_(placement) {
    for (int rank = 1; placement.takes_all_ranks && rank < messenger.communicator.ranks; ++rank)
      join(rank);
  }

  [[nodiscard]] int ranks() const override { return 1 + static_cast<int>(helpers_.size()); }

  [[nodiscard]] int chains_at_once(const Shape& shape) const override {
    const int to_fill = backend_.chains_to_fill(shape);
    if (!splits(shape)) return ranks() * chains_that_fit(shape, bytes_, to_fill);
    const int64_t tables = subdomain_bytes(shape, *placement_.split, 0);
    const int64_t each = subdomain_bytes(shape, *placement_.split, 1) - tables;
    return static_cast<int>(
        std::clamp<int64_t>((bytes_ - sample_buffer_bytes - tables) / each, 1,
                            std::min<int64_t>(int64_t{ranks()} * to_fill, max_chains_together)));
  }

  [[nodiscard]] std::unique_ptr<Ensemble> create(const Shape& shape,
                                                 std::span<const Chain> chains) const override;

  // The new helper gets chains at the next call of sample() or advance().
  void join(int helper) { helpers_.push_back(helper); }

  void release_helpers() {
    for (const int helper : helpers_) release_helper(messenger_, helper);
    helpers_.clear();
  }

  int64_t chains_left = INT64_MAX;

 private:
  class SpreadEnsemble;

  [[nodiscard]] bool splits(const Shape& shape) const {
    return placement_.split && shape.lattice() == lattice_;
  }

  Messenger& messenger_;
  const Backend& backend_;
  int64_t bytes_;
  Lattice lattice_;
  Placement placement_;
  mutable std::vector<int> helpers_;  // a SpreadEnsemble releases those that it cannot use
};

}  // namespace phisweep
