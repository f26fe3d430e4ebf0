// The released names of what has been renamed, for programs that use them. The headers in
// compat/phisweep/ keep the released paths. phisweep's own code can see none of this.
#pragma once

#include "phisweep/detail/chain/chain.hpp"
#include "phisweep/detail/chain/subdomain.hpp"
#include "phisweep/detail/chain/sums.hpp"
#include "phisweep/detail/model/lens.hpp"
#include "phisweep/detail/model/links.hpp"

namespace phisweep {

class EnsembleFactory;
struct MeasurementSchedule;
struct MotionArrays;
struct NoAssumptions;
template <bool Scalar, bool Full>
struct Assumptions;
struct SubdomainPlan;
struct UnionFind;

using Block = PhiloxWords;
using BlockLayout = SubdomainLayout;
using BlockPlan = SubdomainPlan;
using Forest = UnionFind;
template <bool Scalar, bool Full>
using Granted = Assumptions<Scalar, Full>;
using LatticeBlock = Subdomain;
using Machine = EnsembleFactory;
using Movement = PatchCopy;
using Movers = MotionArrays;
using Nothing = NoAssumptions;
using Schedule = SweepOrder;
using Timetable = MeasurementSchedule;

inline constexpr int parcel_lanes = partial_lanes;
inline constexpr int parcel_sites = partial_sites;

template <class Stencil, class Real, class Site, class Hop>
PHISWEEP_INLINE Real pull(Stencil stencil, const SiteCouplings<Real>& couplings, int component,
                          const Site& site, const Hop& hop) {
  return local_field(stencil, couplings, component, site, hop);
}
template <class Stencil, class Number, class Psi, class Link>
PHISWEEP_INLINE Complex<Number> linked_pull(Stencil stencil, const SiteCouplings<Number>& couplings,
                                            const Psi& psi, const Link& link) {
  return covariant_local_field(stencil, couplings, psi, link);
}
template <class Number, class Real>
PHISWEEP_INLINE Complex<Number> linked_pull_in_field(AnyStencil stencil,
                                                     const SiteCouplings<Number>& couplings,
                                                     const Lattice& lattice, const Number* values,
                                                     const Complex<Real>* links, int64_t site) {
  return covariant_local_field_at(stencil, couplings, lattice, values, links, site);
}
template <class Real>
PHISWEEP_INLINE Real stiffened(Real a, Real quartic, Real other) {
  return with_other_component(a, quartic, other);
}
template <class Real>
PHISWEEP_INLINE Real energy_rise(Real a, Real quartic, Real b, Real phi, Real shift, Real next) {
  return energy_change(a, quartic, b, phi, shift, next);
}

}  // namespace phisweep
