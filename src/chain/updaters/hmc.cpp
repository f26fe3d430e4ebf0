#include "phisweep/detail/chain/hmc.hpp"

namespace phisweep {

std::vector<HmcConstants> hmc_constants(std::span<const Chain> chains, const Lattice& lattice,
                                        Precision precision) {
  std::vector<HmcConstants> all;
  for (const auto& [action, update, key, tables, motion] : chains) {
    Action kinetic = action;
    kinetic.mass2 += (update.hmc > 0 ? update.hmc_mass2 : 1) - softest_mode(action, lattice);
    const auto couplings = with_real(precision, [&, &model = action]<class Real>(Real) {
      const auto [a, quartic, near, diagonal, far, field] = site_couplings<Real>(model, lattice);
      return SiteCouplings<double>{a,    quartic, near, diagonal, {far[0], far[1], far[2], far[3]},
                                   field};
    });
    all.push_back({couplings, kinetic, key, update.hmc, std::max(update.hmc_steps, 1)});
  }
  return all;
}

}  // namespace phisweep
