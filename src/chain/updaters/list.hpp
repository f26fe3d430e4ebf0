// The list of updaters. Include it only to instantiate them.
#pragma once

#include <tuple>

#include "chain/updater_set.hpp"
#include "chain/updaters/axis_permutation.hpp"
#include "chain/updaters/cluster.hpp"
#include "chain/updaters/dynamics.hpp"
#include "chain/updaters/hmc.hpp"
#include "chain/updaters/local.hpp"
#include "chain/updaters/motion.hpp"

namespace phisweep {

// A step applies them in this order. A released chain keeps its bits only if new ones go last.
using UpdaterList =
    std::tuple<MetropolisUpdater, OverrelaxationUpdater, ClusterUpdater, HmcUpdater, DescentUpdater,
               SchroedingerUpdater, WaveUpdater, AxisPermutationUpdater,
               DynamicsUpdater<Equation::model_a>, DynamicsUpdater<Equation::model_b>,
               DynamicsUpdater<Equation::damped>>;

template <class Device, class Real, class Kind>
std::unique_ptr<Stepper<Device, Real>> make_stepper(const Shape& shape, int most_chains) {
  if constexpr (requires { typename Kind::template On<Device, Real>; }) {
    return std::make_unique<typename Kind::template On<Device, Real>>(shape, most_chains);
  } else {
    return nullptr;
  }
}

template <class Device, class Real>
std::unique_ptr<Stepper<Device, Real>> UpdaterSet<Device, Real>::make(size_t number) const {
  constexpr auto makers = []<class... Kind>(const std::tuple<Kind...>&) {
    return std::array{&make_stepper<Device, Real, Kind>...};
  }(UpdaterList{});
  return makers[number](shape_, most_chains_);
}

}  // namespace phisweep
