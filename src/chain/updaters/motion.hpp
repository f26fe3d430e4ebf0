// The equations of `relax` and `evolve`. Their formulas are in detail/chain/motion.hpp.
#pragma once

#include <concepts>

#include "chain/updater.hpp"
#include "phisweep/detail/chain/motion.hpp"

namespace phisweep {

template <class Device>
struct MotionStepper : Stepper<Device, double> {
  MotionStepper(const Shape& own_shape, int most_chains) : shape(own_shape) {
    constants.zero(most_chains);
  }

  void set_chains(std::span<const Chain> chains) override {
    std::vector<MotionConstants> all = motion_constants(chains, shape.lattice());
    // A descent takes this for its inertia. Without a margin, the stiffest wave of a light field
    // swings to minus itself between two resets of the velocity, and so never dies away.
    for (MotionConstants& each : all) each.stiffest *= shape.chain_version > 1 ? 1.25 : 1;
    constants.write(0, all);
  }
  [[nodiscard]] MotionArrays arrays_of(const EnsembleView<double>& view) {
    return {view.lattice, view.stencil,    view.chains, constants.data(), view.waves,
            view.fields,  view.velocities, work.data(), sums.data(),      totals.data()};
  }

  Shape shape;
  typename Device::template Array<MotionConstants> constants;
  typename Device::template Array<double> work, totals;  // each equation sizes those that it needs
  typename Device::template Array<ExactSum> sums;
};

struct DescentUpdater {
  static Updater describe();

  template <class Device, std::same_as<double> Real>
  struct On : MotionStepper<Device> {
    On(const Shape& own_shape, int most_chains) : MotionStepper<Device>(own_shape, most_chains) {
      this->work.zero(most_chains * own_shape.lattice().values());
      this->sums.zero(most_chains * MotionArrays::sum_count);
      this->totals.zero(most_chains * MotionArrays::sum_count);
    }
    void run(const typename Device::Loop& loop, const EnsembleView<Real>& view,
             uint64_t steps) override {
      for (uint64_t step = 0; step < steps; ++step) descend(loop, this->arrays_of(view));
    }
  };
};

struct WaveUpdater {
  static Updater describe();

  template <class Device, std::same_as<double> Real>
  struct On : MotionStepper<Device> {
    using MotionStepper<Device>::MotionStepper;
    void run(const typename Device::Loop& loop, const EnsembleView<Real>& view,
             uint64_t steps) override {
      for (uint64_t step = 0; step < steps; ++step) leapfrog(loop, this->arrays_of(view));
    }
  };
};

// What split_steps() asks of its loop.
template <class Device>
struct SplitStepLoop : Device::Loop {
  typename Device::ComplexFft& fft;

  void transform(bool forward) const { fft.in_place(*this, forward); }
};

struct SchroedingerUpdater {
  static Updater describe();

  template <class Device, std::same_as<double> Real>
  struct On : MotionStepper<Device> {
    On(const Shape& own_shape, int most_chains) : MotionStepper<Device>(own_shape, most_chains) {
      const Lattice& lattice = own_shape.lattice();
      if (evolves_by_transforms(own_shape.equation, lattice, own_shape.sums.tables)) {
        fft.emplace(lattice, most_chains);
      } else {
        for (auto* array : {&this->work, &more_work}) array->zero(most_chains * lattice.values());
      }
    }
    void run(const typename Device::Loop& loop, const EnsembleView<Real>& view,
             uint64_t steps) override {
      MotionArrays arrays = this->arrays_of(view);
      arrays.velocities = more_work.data();
      if (fft && steps > 0) {
        arrays.work = fft->values();
        return split_steps(SplitStepLoop<Device>{loop, *fft}, arrays, steps);
      }
      for (uint64_t step = 0; step < steps; ++step) split_step_by_series(loop, arrays);
    }

    std::optional<typename Device::ComplexFft> fft;
    typename Device::template Array<double> more_work;
  };
};

}  // namespace phisweep
