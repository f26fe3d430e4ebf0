// Swendsen-Wang updates. Their formulas are in detail/chain/cluster.hpp.
#pragma once

#include "chain/updater.hpp"
#include "phisweep/detail/chain/cluster.hpp"

namespace phisweep {

struct ClusterUpdater {
  static Updater describe();

  template <class Device, class Real>
  struct On : Stepper<Device, Real> {
    On(const Shape& shape, int most_chains) : packed_coins(shape.chain_version > 1) {
      parents.zero(most_chains * (shape.lattice().volume + 1));
      directions.zero(most_chains * max_components);
    }

    void run(const typename Device::Loop& loop, const EnsembleView<Real>& view,
             uint64_t passes) override {
      for (int pass = 0; pass < static_cast<int>(passes); ++pass) {
        const ClusterUpdate<Real> update{view.lattice,   Bonds(view.lattice, view.stencil),
                                         view.chains,    view.fields,
                                         parents.data(), directions.data(),
                                         view.step,      pass,
                                         packed_coins};
        if (view.lattice.components > 1) {
          loop.for_each(1, [update] PHISWEEP_WORK(int64_t chain, int64_t) {
            update.choose_direction(chain);
          });
        }
        labeller.label_and_flip(loop, update);
      }
    }

    bool packed_coins;
    typename Device::template Array<uint32_t> parents;
    typename Device::template Array<Real> directions;
    typename Device::ClusterLabeller labeller;
  };
};

}  // namespace phisweep
