// The updaters of one ensemble, on either device.
#pragma once

#include "chain/updater.hpp"

namespace phisweep {

template <class Device, class Real>
class UpdaterSet {
 public:
  UpdaterSet(const Shape& shape, int most_chains)
      : shape_(shape), most_chains_(most_chains), steppers_(updaters().size()) {
    velocities.zero(shape.has_velocity() ? most_chains * shape.field_bytes() : 0);
    device_updates_.zero(most_chains);
    const std::vector<portable::Phase> values = lowest_waves(shape.lattice());
    waves.zero(values.size());
    waves.write(0, values);
  }

  // An updater gets its memory once a chain uses it.
  void set_chains(std::span<const Chain> chains) {
    updates_.clear();
    for (const Chain& chain : chains) updates_.push_back(chain.update);
    device_updates_.write(0, updates_);
    most_ = most_of(chains);
    used_.clear();
    for (size_t number = 0; number < steppers_.size(); ++number) {
      if (!updaters()[number].is_used(shape_, most_)) continue;
      if (!steppers_[number]) steppers_[number] = make(number);
      if (!steppers_[number]) continue;
      steppers_[number]->set_chains(chains);
      used_.emplace_back(steppers_[number].get(), updaters()[number].count);
    }
  }

  [[nodiscard]] const Update& most() const { return most_; }
  [[nodiscard]] bool only_sweeps() const { return used_.empty(); }

  // The loop covers one chain, or all. sweep(step) makes a step's Metropolis and overrelaxation
  // sweeps, for which each back end has tuned kernels.
  template <class Sweep>
  void make_steps(const typename Device::Loop& loop, const ChainConstants<Real>* chains,
                  Real* fields, uint64_t step, uint64_t steps, uint64_t* accepted_trajectories,
                  const Sweep& sweep) {
    EnsembleView<Real> view{shape_.lattice(),
                            shape_.stencil(),
                            chains,
                            device_updates_.data(),
                            waves.data(),
                            fields,
                            reinterpret_cast<Real*>(velocities.data()),
                            accepted_trajectories,
                            step,
                            loop.chains == 1 ? updates_[loop.first_chain] : most_};
    if (shape_.equation != Equation::sampling) return used_.at(0).first->run(loop, view, steps);
    for (; view.step < step + steps; ++view.step) {
      sweep(view.step);
      for (const auto& [stepper, count] : used_) stepper->run(loop, view, view.most.*count);
    }
  }

  typename Device::template Array<std::byte> velocities;
  typename Device::template Array<portable::Phase> waves;

 private:
  // Null for the updaters that sweep() serves. It is defined in chain/updaters/list.hpp.
  [[nodiscard]] std::unique_ptr<Stepper<Device, Real>> make(size_t number) const;

  Shape shape_;
  int most_chains_;
  Update most_;
  std::vector<Update> updates_;
  typename Device::template Array<Update> device_updates_;
  std::vector<std::unique_ptr<Stepper<Device, Real>>> steppers_;
  std::vector<std::pair<Stepper<Device, Real>*, CountOption>> used_;
};

}  // namespace phisweep
