#include "cpu/nonlocal.hpp"

#include <numeric>

#include "phisweep/detail/chain/cluster.hpp"

namespace phisweep::cpu {
namespace {

template <class Real>
void update_clusters(const Team& team, const ClusterUpdate<Real>& update) {
  const int64_t volume = update.lattice.volume;
  team.for_each(1, [&](int64_t chain, int64_t) {
    update.choose_direction(chain);
    std::iota(update.forest(chain).parents, update.forest(chain).parents + volume + 1, 0);
  });
  with_dimensions(update.lattice, [&]<int Dimensions>(std::integral_constant<int, Dimensions>) {
    team.for_each(volume, [&](int64_t chain, int64_t site) {
      if (!update.takes_part(chain)) return;
      const Coordinates x = update.lattice.coordinates(site);
      update.join_bonds(chain, x, update.template bonds_at<Dimensions>(chain, x));
    });
  });
  team.for_each(volume, [&](int64_t chain, int64_t site) {
    if (update.takes_part(chain)) update.flip(chain, site);
  });
}

struct HmcMachine : Team {
  const Lattice& lattice;
  const Lattice& spectrum;
  const RealTransform& transform;
  std::complex<double>* modes;

  template <class Work>
  void for_each_component(const Work& work) const {
    share(lattice.components, [&](int64_t chain, int64_t component) {
      const int64_t number = chain * lattice.components + component;
      work(number * lattice.volume, modes + number * spectrum.volume);
    });
  }
  void forward(double* from) const {
    for_each_component([&](int64_t at, auto* own) { transform.forward(from + at, own); });
  }
  void backward(double* to) const {
    for_each_component([&](int64_t at, auto* own) { transform.backward(own, to + at); });
  }
};

}  // namespace

template <class Real>
void NonlocalUpdates<Real>::set_chains(std::span<const Chain> chains) {
  chains_.assign(chains.begin(), chains.end());
  for (Chain& chain : chains_) chain.tables.reset();
  const Lattice& lattice = shape_.lattice();
  const Update most = most_of(chains);
  if (most.cluster > 0) {
    parents_.resize(chains.size() * (lattice.volume + 1));
    directions_.resize(chains.size() * max_components);
  }
  if (most.hmc == 0) return;
  if (!transform_) transform_.emplace(lattice.sides());
  hmc_ = hmc_constants(chains, lattice, shape_.precision);
  waves_ = lowest_waves(lattice);
  modes_.resize(chains.size() * half_spectrum(lattice).values());
  for (auto* array : {&phi_, &momentum_, &velocity_})
    array->resize(chains.size() * lattice.values());
  rises_.resize(chains.size());
}

template <class Real>
void NonlocalUpdates<Real>::make_step(const Team& team, const ChainConstants<Real>* constants,
                                      Real* fields, uint64_t step,
                                      uint64_t* accepted_trajectories) {
  const Lattice& lattice = shape_.lattice();
  const Update most = most_of(std::span(chains_).subspan(team.first_chain, team.chains));
  for (int number = 0; number < most.cluster; ++number) {
    update_clusters<Real>(team, {lattice, Bonds(lattice, shape_.stencil()), constants, fields,
                                 parents_.data(), directions_.data(), step, number});
  }
  for (int number = 0; number < most.hmc; ++number) {
    const Trajectory<Real> trajectory{lattice,
                                      half_spectrum(lattice),
                                      shape_.stencil(),
                                      hmc_.data(),
                                      constants,
                                      waves_.data(),
                                      fields,
                                      phi_.data(),
                                      momentum_.data(),
                                      velocity_.data(),
                                      modes_.data(),
                                      rises_.data(),
                                      accepted_trajectories,
                                      step,
                                      number};
    run_trajectory(HmcMachine{team, lattice, trajectory.spectrum, *transform_,
                              reinterpret_cast<std::complex<double>*>(modes_.data())},
                   trajectory, most.hmc_steps);
  }
}

template class NonlocalUpdates<float>;
template class NonlocalUpdates<double>;

}  // namespace phisweep::cpu
