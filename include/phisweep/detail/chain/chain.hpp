// What defines a Markov chain, and what one of its steps consists of.
#pragma once

#include <span>

#include "phisweep/detail/chain/local_updates.hpp"
#include "phisweep/detail/chain/sweep_order.hpp"
#include "phisweep/detail/model/tables.hpp"

namespace phisweep {

inline constexpr int max_hits = 1024;

// The reflection sweeps of one step: `mean`, plus an even number of size at most `spread`. A fixed
// count can turn a slow wave through a whole period, and so leave it as it was. Multiples of the
// golden ratio visit all counts evenly, and chains at the same step vary theirs together.
PHISWEEP_INLINE int reflections_at(uint64_t step, int mean, int spread) {
  const uint64_t fraction = step * 0x9E3779B97F4A7C15 >> 32;
  const int pairs = spread / 2;
  return mean + 2 * (static_cast<int>(fraction * (2 * pairs + 1) >> 32) - pairs);
}

// The options of all Monte Carlo updaters, under their keys in a run file's `update`.
struct Update {
  int hits = 4;
  int local_sweeps = 1;
  double step = 0;  // the proposal's half-width; 0 until it is tuned
  int overrelaxation = 0;
  int cluster = 0;
  int hmc = 0;
  int hmc_steps = 0;     // leapfrog steps of a trajectory; 0 until it is tuned
  double hmc_mass2 = 0;  // the kinetic mass of the softest wave; 0 until it is tuned
  int overrelaxation_spread = 0;
  int axis_permutation = 0;
  // Whether a step's sweeps take all their sites in the opposite order. It is no option, and needs
  // a Shape that is `weighted`. From most_of(), it says that some chain does so.
  bool backward = false;

  // For the result of most_of(), no chain makes more.
  [[nodiscard]] int reflections_in(uint64_t step_number) const {
    return reflections_at(step_number, overrelaxation, overrelaxation_spread);
  }

  // Each for one component of one site.
  [[nodiscard]] int hits_per_step() const { return hits * local_sweeps; }
  [[nodiscard]] int updates_per_step() const;

  bool operator==(const Update&) const = default;
};

// Whether a step makes Monte Carlo updates, or follows one of the equations in motion.hpp and
// chain/langevin.hpp.
enum class Equation { sampling, descent, schroedinger, wave, model_a, model_b, damped };

// What a run is for, which decides how its series is read.
enum class Goal { equilibrium, minimum, real_time };

struct Motion {
  double dt = 0;
  double sum_phi2 = 0;  // the value at which a descent holds it; 0 for no constraint
  double mobility = 0, friction = 0;
  double grain = 0;  // model B moves phi by multiples of this power of 2, so that no sum is rounded
};

struct Chain {
  Action action;
  Update update;
  Key key;
  std::shared_ptr<const Tables> tables{};
  Motion motion{};
};

template <class Real>
struct RowWeights;
template <class Real>
struct GroupTerms;

// What a sweep by rows needs of an extended model: see chain/row_terms.hpp.
template <class Real>
struct RowTerms {
  QuarticWell<Real> well{};  // of a site in the bulk, if the field has one component
  Real sextic = 0;
  bool isotropic = true;
  const RowWeights<Real>* rows = nullptr;
  const GroupTerms<Real>* groups = nullptr;
};

// A chain as kernels need it.
template <class Real>
struct ChainConstants {
  SiteCouplings<Real> couplings;
  Proposal<Real> proposal;
  Key key;
  int hits, local_sweeps, overrelaxation, cluster;
  TableView<Real> tables;
  int overrelaxation_spread;
  bool backward;
  RowTerms<Real> row_terms;

  ChainConstants() = default;
  ChainConstants(const Chain& chain, const Lattice& lattice)
      : couplings(site_couplings<Real>(chain.action, lattice)),
        proposal(chain.update.step),
        key(chain.key),
        hits(chain.update.hits),
        local_sweeps(chain.update.local_sweeps),
        overrelaxation(chain.update.overrelaxation),
        cluster(chain.update.cluster),
        overrelaxation_spread(chain.update.overrelaxation_spread),
        backward(chain.update.backward),
        row_terms{{couplings.a, couplings.quartic}} {}

  [[nodiscard]] PHISWEEP_INLINE int reflections_in(uint64_t step) const {
    return reflections_at(step, overrelaxation, overrelaxation_spread);
  }

  // How often a pass sweeps each component of each tile. Reflections do not repeat inside a tile,
  // because the tile's fixed halo would hold back the long waves that they are meant to move.
  [[nodiscard]] PHISWEEP_INLINE int sweeps_in(const Pass& pass, bool whole) const {
    if (pass.purpose == Purpose::reflection)
      return static_cast<int>(pass.index < reflections_in(pass.step));
    return whole ? static_cast<int>(pass.index < local_sweeps) : local_sweeps;
  }

  [[nodiscard]] PHISWEEP_INLINE bool follows(const Pass& pass) const {
    return pass.backward == backward;
  }

  [[nodiscard]] PHISWEEP_INLINE Metropolis<Real> metropolis() const {
    return {couplings.quartic, proposal, hits};
  }
  [[nodiscard]] PHISWEEP_INLINE Reflection<Real> reflection() const { return {couplings.quartic}; }
};

template <class Real, template <class> class Array>
std::vector<ChainConstants<Real>> constants_of(std::span<const Chain> chains,
                                               const Lattice& lattice,
                                               TableCopies<Real, Array>& copies) {
  copies.drop_unused();
  std::vector<ChainConstants<Real>> constants;
  constants.reserve(chains.size());
  for (const Chain& chain : chains) {
    constants.emplace_back(chain, lattice).tables = copies.view(chain.tables, chain.action);
  }
  return constants;
}

// The largest value of each option among the chains. If their spreads differ, `overrelaxation` may
// be larger still, so that reflections_in() covers every chain at every step.
Update most_of(std::span<const Chain> chains);

// Calls visit(pass) for the local passes of a step, in order.
template <class Visit>
constexpr void for_each_pass(uint64_t step, bool whole, int local_sweeps, int reflections,
                             Visit&& visit, bool backward = false) {
  const int metropolis = whole ? local_sweeps : std::min(local_sweeps, 1);
  for (int turn = 0; turn < metropolis + reflections; ++turn) {
    const int index = backward ? metropolis + reflections - 1 - turn : turn;
    visit(index < metropolis ? Pass{step, Purpose::metropolis, index, backward}
                             : Pass{step, Purpose::reflection, index - metropolis, backward});
  }
}

// Calls visit(pass, phase) for all that some chains need in a step, `most` being their most_of().
template <class Visit>
void for_each_phase(int phases, bool whole, const Update& most, uint64_t step, Visit&& visit) {
  const auto all_phases = [&](const Pass& pass) {
    for (int turn = 0; turn < phases; ++turn) visit(pass, pass.in_turn(turn, phases));
  };
  for (int backward = 0; backward <= static_cast<int>(most.backward); ++backward)
    for_each_pass(step, whole, most.local_sweeps, most.reflections_in(step), all_phases, backward);
}

// Calls visit(pass, phase) for each set of tiles that a step updates together.
template <class Visit>
void for_each_phase(const SweepOrder& order, const Update& update, uint64_t step, Visit&& visit) {
  for_each_phase(order.phases(), order.whole(), update, step, visit);
}

// A starting field: independent Gaussians, plus a uniform value in the first component.
struct Fill {
  double uniform = 0;
  double deviation = 0;

  [[nodiscard]] PHISWEEP_INLINE double at(Key key, int64_t site, int component) const {
    const double mean = component == 0 ? uniform : 0;
    if (deviation == 0) return mean;
    return fma(deviation,
               gaussian(philox(counter_at(site, {0, Purpose::start, 0}, component), key)), mean);
  }
};

}  // namespace phisweep
