// Fourier-accelerated hybrid Monte Carlo. Its formulas are in detail/chain/hmc.hpp.
#pragma once

#include "chain/updater.hpp"
#include "phisweep/detail/chain/hmc.hpp"

namespace phisweep {

// What run_trajectory() asks of its loop.
template <class Device>
struct HmcLoop : Device::Loop {
  typename Device::RealFft& fft;

  void forward(double* from) const { fft.forward(*this, from); }
  void backward(double* to) const { fft.backward(*this, to); }
};

struct HmcUpdater {
  static Updater describe();

  template <class Device, class Real>
  struct On : Stepper<Device, Real> {
    On(const Shape& own_shape, int most_chains)
        : shape(own_shape),
          spectrum(half_spectrum(shape.lattice())),
          fft(shape.lattice(), most_chains) {
      for (auto* array : {&phi, &momentum, &velocity}) array->zero(fft.padded_values());
      constants.zero(most_chains);
      energy_changes.zero(most_chains);
    }

    void set_chains(std::span<const Chain> chains) override {
      constants.write(0, hmc_constants(chains, shape.lattice(), shape.precision));
    }

    void run(const typename Device::Loop& loop, const EnsembleView<Real>& view,
             uint64_t passes) override {
      for (int pass = 0; pass < static_cast<int>(passes); ++pass) {
        const Trajectory<Real> trajectory{view.lattice,
                                          spectrum,
                                          view.stencil,
                                          constants.data(),
                                          view.chains,
                                          view.waves,
                                          view.fields,
                                          phi.data(),
                                          momentum.data(),
                                          velocity.data(),
                                          fft.modes(),
                                          energy_changes.data(),
                                          view.accepted_trajectories,
                                          view.step,
                                          pass};
        run_trajectory(HmcLoop<Device>{loop, fft}, trajectory, view.most.hmc_steps);
      }
    }

    Shape shape;
    Lattice spectrum;
    typename Device::RealFft fft;
    typename Device::template Array<HmcConstants> constants;
    typename Device::template Array<double> phi, momentum, velocity;
    typename Device::template Array<ExactSum> energy_changes;
  };
};

}  // namespace phisweep
