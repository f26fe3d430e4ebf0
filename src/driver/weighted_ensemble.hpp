// Multicanonical chains, on any back end. docs/multicanonical.md derives the method.
#pragma once

#include "chain/updater.hpp"
#include "chain/weight.hpp"

namespace phisweep {

// A step is a few trials: one for its sweeps, and one for each other update. A trial is an ordinary
// update of an action that has been tilted by about the slope of W. It is then kept or undone.
class WeightedEnsemble final : public Ensemble {
 public:
  // The weight may change between calls.
  struct Target {
    const Point* point;
    const Weight* weight;
  };

  // A field that begins far from equilibrium moves so fast that every trial would be undone. So
  // this many steps ignore the weight, unless it begins from a stored field.
  static constexpr uint64_t free_steps = 32;

  WeightedEnsemble(const EnsembleFactory& factory, std::span<const Chain> chains,
                   std::vector<Target> targets);

  void set_chains(std::span<const Chain> chains) override;
  void keep(std::span<const int> chains) override;
  void fill(int chain, const Fill& fill) override;
  void write_field(int chain, int64_t offset, std::span<const std::byte> bytes) override;
  void read_field(int chain, int64_t offset, std::span<std::byte> bytes) const override {
    plain_->read_field(chain, offset, bytes);
  }
  void swap_fields(std::span<const std::array<int, 2>> pairs) override;
  void* fields() override {
    sums_.clear();
    return plain_->fields();
  }
  Samples sample(uint64_t steps_done, int rows, uint64_t interval) override;

  // Valid after sample().
  [[nodiscard]] double variable_of(int chain) const { return states_[chain].variable; }

 private:
  struct State {
    double variable;
    double tilted;  // what a tilt multiplies: the variable, but m_1 for abs_m
  };
  struct Trial {
    std::optional<double> slope;  // of the tilt, if there is one
    double widening;              // of the spread with which that was drawn
    double uniform;               // for the accept test
  };

  [[nodiscard]] State state_of(int chain, const double* sums) const;
  void measure(uint64_t step);
  Trial propose(int chain, const Pass& pass);
  [[nodiscard]] bool accepts(int chain, const Trial& trial, const State& next) const;
  void make_trial(const Pass& pass, Accepted* accepted);

  Shape shape_;
  std::vector<Target> targets_;
  std::vector<Chain> chains_, tilted_;
  std::vector<int> trials_;
  std::unique_ptr<Ensemble> plain_;
  std::vector<double> sums_;  // of the present fields; empty if they have not been measured
  std::vector<State> states_;
};

}  // namespace phisweep
