// What the ensembles that involve other ranks have in common.
#pragma once

#include "phisweep/backend.hpp"

namespace phisweep {

// A call of Ensemble::sample() or Ensemble::advance(), as a value that can be sent to a rank.
struct RowRequest {
  uint64_t steps_done;
  int rows;
  uint64_t interval;
  bool measured;

  Samples run_on(Ensemble& ensemble) const {
    return measured ? ensemble.sample(steps_done, rows, interval)
                    : ensemble.advance(steps_done, interval);
  }
};

class ParallelEnsemble : public Ensemble {
 public:
  // The first sets other ranks to work. The second does this rank's part, and waits for theirs.
  virtual void start_rows(const RowRequest&) {}
  virtual Samples finish_rows(const RowRequest& request) = 0;

  Samples make_rows(const RowRequest& request) {
    start_rows(request);
    return finish_rows(request);
  }
  Samples sample(uint64_t steps_done, int rows, uint64_t interval) final {
    return make_rows({steps_done, rows, interval, true});
  }
  Samples advance(uint64_t steps_done, uint64_t steps) final {
    return make_rows({steps_done, 1, steps, false});
  }
};

}  // namespace phisweep
