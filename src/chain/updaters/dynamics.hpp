// The equations of a run file's `dynamics`. Their formulas are in chain/langevin_steps.hpp.
#pragma once

#include "chain/langevin.hpp"
#include "chain/updater.hpp"

namespace phisweep {

Updater describe_dynamics(Equation equation);

template <Equation Model>
struct DynamicsUpdater {
  static Updater describe() { return describe_dynamics(Model); }

  template <class Device, class Real>
  struct On : Stepper<Device, Real> {
    On(const Shape& shape, int most_chains)
        : langevin(shape, SubdomainLayout::all_of(shape.lattice()), most_chains) {}

    void set_chains(std::span<const Chain> chains) override { langevin.set_chains(chains); }
    void run(const typename Device::Loop& loop, const EnsembleView<Real>& view,
             uint64_t steps) override {
      langevin.run(loop, {view.chains, view.fields, view.velocities}, view.step, steps);
    }

    Langevin<Device, Real> langevin;
  };
};

}  // namespace phisweep
