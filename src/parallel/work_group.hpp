// The ranks that work on one job, as its leader sees them.
#pragma once

#include "parallel/placement.hpp"
#include "parallel/remote.hpp"

namespace phisweep {

class WorkGroup final : public EnsembleFactory {
 public:
  // `lattice` is the job's. Pilots on another one are never split.
  WorkGroup(Messenger& own_messenger, const Backend& own_backend, int64_t bytes,
            const Lattice& lattice, const Placement& placement);

  [[nodiscard]] int ranks() const override { return 1 + static_cast<int>(helpers_.size()); }
  [[nodiscard]] int chains_at_once(const Shape& shape) const override;
  [[nodiscard]] std::unique_ptr<Ensemble> create(const Shape& shape,
                                                 std::span<const Chain> chains) const override;

  [[nodiscard]] const std::vector<int>& helpers() const { return helpers_; }
  // The next call of sample() gives it chains.
  void join(int helper) { helpers_.push_back(helper); }
  // For a helper that holds no chain. Returns whether it has left, which it does if the job has
  // fewer chains than ranks.
  bool release_if_spare(int helper) const;
  void dismiss_helpers();

  Messenger& messenger;
  const Backend& backend;
  int64_t chains_left = INT64_MAX;

 private:
  [[nodiscard]] bool splits(const Shape& shape) const {
    return placement_.split && shape.lattice() == lattice_;
  }

  int64_t bytes_;
  Lattice lattice_;
  Placement placement_;
  mutable std::vector<int> helpers_;
};

}  // namespace phisweep
