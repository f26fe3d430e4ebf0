// Fourier-accelerated hybrid Monte Carlo. The kinetic mass of a plane wave follows its dispersion,
// so that long and short waves turn at about the same rate. A trajectory is always in double.
#pragma once

#include "phisweep/detail/base/exact_sum.hpp"
#include "phisweep/detail/chain/chain.hpp"
#include "phisweep/detail/model/force.hpp"

namespace phisweep {

struct HmcConstants {
  SiteCouplings<double> couplings;  // rounded as for the local updates, to sample the same H
  Action kinetic;                   // its dispersion is the kinetic mass
  Key key;
  int trajectories, steps;
};

std::vector<HmcConstants> hmc_constants(std::span<const Chain> chains, const Lattice& lattice,
                                        Precision precision);

// The modes that the transform of one real component holds: half of those along x.
inline Lattice half_spectrum(const Lattice& lattice) {
  std::vector<int> sides = lattice.sides();
  sides[0] = sides[0] / 2 + 1;
  return {sides, lattice.components};
}

// One trajectory of each chain of an ensemble. Arrays hold chain after chain.
template <class Real>
struct Trajectory {
  // A thread adds the energies of this many sites before it uses the slower exact sum.
  static constexpr int terms_in_turn = 64;

  Lattice lattice, spectrum;
  AnyStencil stencil;
  const HmcConstants* chains;
  const ChainConstants<Real>* local_constants;  // for their tables
  const portable::Phase* waves;
  Real* fields;
  double *phi, *momentum, *velocity;
  portable::Phase* modes;  // complex numbers
  ExactSum* rises;         // of H/temperature plus the kinetic energy
  uint64_t* accepted;
  uint64_t step;
  int number;  // within the step

  // The random numbers of the trajectory itself: for its length, between 1 and 2, and its accept
  // test.
  [[nodiscard]] PHISWEEP_INLINE PhiloxWords draw(int64_t chain) const {
    return philox(counter_at(0, {step, Purpose::trajectory, number}, 0), chains[chain].key);
  }
  [[nodiscard]] PHISWEEP_INLINE double time_step(int64_t chain) const {
    return (1 + draw(chain)[0] * 0x1p-32) / chains[chain].steps;
  }

  PHISWEEP_INLINE void begin(int64_t chain, int64_t index) const {
    const int64_t at = chain * lattice.values() + index;
    phi[at] = fields[at];
    momentum[at] =
        gaussian(philox(counter_at(index % lattice.volume, {step, Purpose::momentum, number},
                                   static_cast<int>(index / lattice.volume)),
                        chains[chain].key));
    if (index == 0) rises[chain] = {};
  }

  // Multiplies a mode by the root of its mass, or divides it by the mass, and normalises it.
  PHISWEEP_INLINE void weigh(int64_t chain, int64_t index, bool by_root) const {
    const Action& kinetic = chains[chain].kinetic;
    const double mass =
        (kinetic.mass2 + kinetic_of_wave(kinetic, lattice, waves, spectrum.coordinates(index))) /
        kinetic.temperature;
    const double factor =
        (by_root ? std::sqrt(mass) : 1 / mass) / static_cast<double>(lattice.volume);
    portable::Phase& mode = modes[chain * spectrum.values() + index];
    mode = {mode.cos * factor, mode.sin * factor};
  }

  // Leapfrog: kicks 0 to `steps`, the first and last being halves, with a drift between each two.
  PHISWEEP_INLINE void kick(int64_t chain, int64_t site, int kick_number) const {
    const int steps = chains[chain].steps;
    if (kick_number > steps) return;
    const double time = time_step(chain) * (kick_number == 0 || kick_number == steps ? 0.5 : 1);
    for_each_component(chain, site, [&](int64_t at, const SiteEnergy& own) {
      momentum[at] -= time * std::numbers::ln2 * own.slope();
    });
  }
  PHISWEEP_INLINE void drift(int64_t chain, int64_t index, int kick_number) const {
    const int64_t at = chain * lattice.values() + index;
    if (kick_number < chains[chain].steps) phi[at] += time_step(chain) * velocity[at];
  }

  [[nodiscard]] PHISWEEP_INLINE int64_t energy_jobs() const {
    return ceil_div<int64_t>(lattice.volume, terms_in_turn);
  }
  PHISWEEP_INLINE void add_energy(int64_t chain, int64_t job, double sign) const {
    double energy = 0;
    for (int64_t site = job; site < lattice.volume; site += energy_jobs()) {
      for_each_component(chain, site, [&](int64_t at, const SiteEnergy& own) {
        energy += std::numbers::ln2 * own.share() + momentum[at] * velocity[at] / 2;
      });
    }
    rises[chain].add(sign * energy);
  }

  // A trajectory that diverged has a rise of NaN, and is rejected.
  PHISWEEP_INLINE void end(int64_t chain, int64_t job) const {
    const PhiloxWords words = draw(chain);
    const double threshold = -portable::log(uniform(words[1], words[2]));
    if (number >= chains[chain].trajectories || !(rises[chain].value() < threshold)) return;
    for (int64_t index = job; index < lattice.values(); index += energy_jobs()) {
      fields[chain * lattice.values() + index] =
          static_cast<Real>(phi[chain * lattice.values() + index]);
    }
    if (job == 0) ++accepted[chain];
  }

 private:
  // Calls visit(index in the arrays, SiteEnergy) for the components of a site.
  template <class Visit>
  PHISWEEP_INLINE void for_each_component(int64_t chain, int64_t site, const Visit& visit) const {
    const int64_t first = chain * lattice.values();
    const Force<Real> force{lattice, stencil, chains[chain].couplings,
                            local_constants[chain].tables};
    force.at(phi + first, site,
             [&](int64_t index, const SiteEnergy& own) { visit(first + index, own); });
  }
};

// These functions run on either device, through a `Loop` over its chains that has:
//   for_each(count, work)      calls work(chain, index) for each index below count
//   forward(from), backward(to)  transform each component to and from the trajectory's `modes`
template <class Loop, class Real>
void filter_momentum(const Loop& loop, const Trajectory<Real>& t, double* to, bool by_root) {
  loop.forward(t.momentum);
  loop.for_each(t.spectrum.values(), [t, by_root] PHISWEEP_WORK(int64_t chain, int64_t index) {
    t.weigh(chain, index, by_root);
  });
  loop.backward(to);
}

template <class Loop, class Real>
void add_to_rises(const Loop& loop, const Trajectory<Real>& t, double sign) {
  loop.for_each(t.energy_jobs(), [t, sign] PHISWEEP_WORK(int64_t chain, int64_t job) {
    t.add_energy(chain, job, sign);
  });
}

template <class Loop, class Real>
void run_trajectory(const Loop& loop, const Trajectory<Real>& t, int most_steps) {
  loop.for_each(t.lattice.values(),
                [t] PHISWEEP_WORK(int64_t chain, int64_t index) { t.begin(chain, index); });
  filter_momentum(loop, t, t.momentum, true);
  filter_momentum(loop, t, t.velocity, false);
  add_to_rises(loop, t, -1);
  for (int kick = 0; kick <= most_steps; ++kick) {
    loop.for_each(t.lattice.volume, [t, kick] PHISWEEP_WORK(int64_t chain, int64_t site) {
      t.kick(chain, site, kick);
    });
    filter_momentum(loop, t, t.velocity, false);
    loop.for_each(t.lattice.values(), [t, kick] PHISWEEP_WORK(int64_t chain, int64_t index) {
      t.drift(chain, index, kick);
    });
  }
  add_to_rises(loop, t, 1);
  loop.for_each(t.energy_jobs(),
                [t] PHISWEEP_WORK(int64_t chain, int64_t job) { t.end(chain, job); });
}

}  // namespace phisweep
