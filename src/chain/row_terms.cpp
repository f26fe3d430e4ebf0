#include "chain/row_terms.hpp"

#include "chain/row_updates.hpp"
#include "phisweep/detail/model/boundary.hpp"

namespace phisweep {
namespace {

template <class Real>
RowWeights<Real> weights_of(const BoundedSite<Real>& site, AnyStencil stencil) {
  RowWeights<Real> weights{};
  weights.along_x = site.near(0, 1);
  for (int number = 0; const Coordinates& offset : neighbour_offsets(stencil)) {
    const auto factor = static_cast<Real>(site.factor({0, offset[0], offset[1], offset[2]}));
    weights.factors[number] = factor;
    if (number < RowEntry::nearest(stencil)) {
      const Real near = site.near(1 + number / 2, offset[number / 2]);
      weights.excess[number] = factor * (near - weights.along_x);
    }
    ++number;
  }
  return weights;
}

template <class Real>
GroupTerms<Real> terms_of(BoundedSite<Real> site, int component, int step) {
  const SiteCouplings<Real>& couplings = site.couplings;
  const auto centre_for = [&](Real a) {
    const QuarticWell<Real> well = QuarticWell<Real>{a, couplings.quartic}.with_sextic(
        site.terms.potential.weights[sextic_term], site.terms.typical);
    return ReflectionCentre<Real>(well.a, well.quartic).twice_inverse;
  };
  GroupTerms<Real> terms{};
  for (int j = 0; j < 4; ++j, site.x[0] += step) {
    terms.a.sites[j] = site.a();
    terms.source.sites[j] = site.source(component);
    terms.softness.sites[j] = centre_for(site.a()) / centre_for(couplings.a);
  }
  return terms;
}

}  // namespace

template <class Real>
RowTermTables<Real>::RowTermTables(const Shape& shape, const SiteCouplings<Real>& couplings,
                                   const ExtraTerms<Real>& terms) {
  const Lattice& lattice = shape.lattice();
  Lattice endless = lattice;  // A short row has no middle.
  endless.set_boundary(0, Boundary::periodic);
  const RowKinds kinds(lattice, shape.stencil());
  for (int kind = 0; kind < kinds.count(); ++kind) {
    Coordinates x = kinds.example(kind);
    const BoundedSite<Real> middle{endless, couplings, terms, x};
    rows.push_back(weights_of(middle, shape.stencil()));
    for (int component = 0; component < lattice.components; ++component) {
      groups.push_back(terms_of(middle, component, 0));
      for (const int first : {0, lattice.side[0] - 4}) {
        x[0] = first;
        groups.push_back(terms_of<Real>({lattice, couplings, terms, x}, component, 1));
      }
    }
  }
}

template struct RowTermTables<float>;
template struct RowTermTables<double>;

}  // namespace phisweep
