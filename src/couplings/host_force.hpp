#pragma once

#include "phisweep/detail/model/force.hpp"
#include "phisweep/point.hpp"

namespace phisweep {

// dH/dphi on the host. `force` refers to the other members, so this must not be copied.
struct HostForce {
  const Point& point;
  const Action& action;
  SiteCouplings<double> couplings = site_couplings<double>(action, point.lattice());
  TableCopies<double> copies{};
  ExtraTerms<double> terms{action, point.lattice()};
  TableView<double> tables =
      copies.view(point.tables(), action).with(point.shape.extended ? &terms : nullptr);
  Force<double> force{point.lattice(), point.shape.stencil(), couplings, tables};
};

}  // namespace phisweep
