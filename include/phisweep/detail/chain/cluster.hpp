// Swendsen-Wang updates of the Ising spins embedded in the field (Brower and Tamayo, Phys. Rev.
// Lett. 62 (1989) 1087; Wolff, ibid. 361). A spin is the sign of s = phi . r, for a random
// direction r. A cluster is named by its lowest site, so the order in which bonds are joined
// changes nothing. Where the reflection is no symmetry of a site's own energy, the site may be
// bonded to a ghost spin that never flips.
#pragma once

#include "phisweep/detail/base/union_find.hpp"
#include "phisweep/detail/chain/chain.hpp"
#include "phisweep/detail/model/boundary.hpp"

namespace phisweep {

// Site n is node n + 1. Node 0 stands for the external field, and its cluster is never flipped.
inline constexpr int64_t max_cluster_volume = UINT32_MAX - 1;

// The pairs of sites that H couples, each once, as the offset from one to the other. The nearest
// come first, by axis.
struct Bonds {
  enum Kind { near, diagonal, two_step };  // two_step + axis
  static constexpr uint32_t to_field = 1U << 31;

  int count = 0;
  std::array<Coordinates, 20> steps{};
  std::array<int, 20> kinds{};

  Bonds(const Lattice& lattice, AnyStencil stencil) {
    const auto add = [&](int kind, int axis, int distance, int other = 0, int other_distance = 0) {
      steps[count][axis] += distance;
      steps[count][other] += other_distance;
      kinds[count++] = kind;
    };
    for (int axis = 0; axis < lattice.dimensions; ++axis) add(near, axis, 1);
    for (int axis = 0; stencil.wide && axis < lattice.dimensions; ++axis) {
      if (lattice.side[axis] > 2) add(two_step + axis, axis, 2);
      for (int other = 0; other < axis; ++other) {
        add(diagonal, axis, 1, other, 1);
        add(diagonal, axis, 1, other, -1);
      }
    }
  }
};

// Decides the bonds of one site, one after another.
class BondTests {
 public:
  PHISWEEP_INLINE BondTests(Key key, int64_t site, uint64_t step, int number)
      : stream_({key, counter_at(site, {step, Purpose::bond, number}, 0), 1}) {}

  // A bond is set when flipping one of its ends would fail the Metropolis test.
  template <class Real>
  PHISWEEP_INLINE bool is_set(Real spin, Real weight, Real other_spin) {
    return fails(2 * spin * weight * other_spin);
  }
  template <class Real>
  PHISWEEP_INLINE bool fails(Real change) {
    Words<1> word;
    stream_.draw(word);
    std::array<float, 1> excess{};
    test_moves(std::array{change}, word, stream_, excess);
    return excess[0] > 0;
  }

  // These come first, with a bit for each axis.
  template <class Real, size_t Dimensions>
  PHISWEEP_INLINE uint32_t nearest(Real spin, Real weight,
                                   const std::array<Real, Dimensions>& next_spins) {
    uint32_t set = 0;
    PHISWEEP_UNROLL
    for (size_t axis = 0; axis < Dimensions; ++axis) {
      if (is_set(spin, weight, next_spins[axis])) set |= 1U << axis;
    }
    return set;
  }

 private:
  Philox<1> stream_;
};

// One update of each chain of an ensemble.
template <class Real>
struct ClusterUpdate {
  Lattice lattice;
  Bonds bonds;
  const ChainConstants<Real>* chains;
  Real* fields;
  uint32_t* parents;  // volume + 1 for each chain
  Real* directions;   // max_components for each chain
  uint64_t step;
  int number;  // within the step
  // From chain version 2 on, each bit that Philox gives is the coin of one node.
  bool packed_coins = false;

  static constexpr uint32_t coins_in_block = 128;

  [[nodiscard]] PHISWEEP_INLINE bool takes_part(int64_t chain) const {
    return number < chains[chain].cluster;
  }
  [[nodiscard]] PHISWEEP_INLINE UnionFind forest(int64_t chain) const {
    return {parents + chain * (lattice.volume + 1)};
  }

  PHISWEEP_INLINE void choose_direction(int64_t chain) const {
    const ExtraTerms<Real>* const terms = chains[chain].tables.terms;
    if (terms != nullptr && !terms->rotates) return choose_mirror_of_cube(chain);
    const auto draw = [&](int component) {
      return gaussian(
          philox(counter_at(0, {step, Purpose::direction, number}, component), chains[chain].key));
    };
    double length2 = 0;
    for (int component = 0; component < lattice.components; ++component) {
      length2 = fma(draw(component), draw(component), length2);
    }
    for (int component = 0; component < lattice.components; ++component) {
      directions[chain * max_components + component] =
          static_cast<Real>(draw(component) / std::sqrt(length2));
    }
  }

  [[nodiscard]] PHISWEEP_INLINE int64_t end_of(const Coordinates& x, int bond) const {
    Coordinates end{};
    PHISWEEP_UNROLL
    for (int axis = 0; axis < max_dimensions; ++axis) {
      if (axis < lattice.dimensions)
        end[axis] = lattice.wrap(axis, x[axis] + bonds.steps[bond][axis]);
    }
    return lattice.index(end);
  }

  // Bit n says whether bond n of the site is set, and Bonds::to_field whether it is bonded to the
  // external field.
  template <int Dimensions>
  [[nodiscard]] PHISWEEP_INLINE uint32_t bonds_at(int64_t chain, const Coordinates& x) const {
    if (chains[chain].tables.terms != nullptr) return extended_bonds_at(chain, x);
    const SiteCouplings<Real>& couplings = chains[chain].couplings;
    const int64_t site = lattice.index(x);
    const Real own = spin(chain, site);
    // All are loaded before the first test, so that a GPU waits for them only once.
    std::array<Real, Dimensions> next{};
    PHISWEEP_UNROLL
    for (int axis = 0; axis < Dimensions; ++axis) {
      const bool last = x[axis] + 1 == lattice.side[axis];
      next[axis] = spin(chain, site + (last ? -x[axis] : 1) * lattice.stride[axis]);
    }
    BondTests tests(chains[chain].key, site, step, number);
    uint32_t set = tests.nearest(own, couplings.near, next);
    PHISWEEP_ROLLED
    for (int bond = Dimensions; bond < bonds.count; ++bond) {
      const int kind = bonds.kinds[bond];
      const Real weight =
          kind == Bonds::diagonal ? couplings.diagonal : couplings.two_step[kind - Bonds::two_step];
      if (tests.is_set(own, weight, spin(chain, end_of(x, bond)))) set |= 1U << bond;
    }
    const Real source = chains[chain].tables.b_at(site, 0, couplings.field);
    if (source != 0 && tests.is_set(own, source, direction(chain, 0))) {
      set |= Bonds::to_field;
    }
    return set;
  }

  PHISWEEP_INLINE void join_bonds(int64_t chain, const Coordinates& x, uint32_t set) const {
    const auto node = static_cast<uint32_t>(lattice.index(x) + 1);
    for (; set != 0; set &= set - 1) {
      const int bond = lowest_bit(set);
      forest(chain).join(node, bond == 31 ? 0 : static_cast<uint32_t>(end_of(x, bond) + 1));
    }
  }

  [[nodiscard]] PHISWEEP_INLINE PhiloxWords coins(int64_t chain, uint32_t block) const {
    return philox(counter_at(block, {step, Purpose::flip, number}, 0), chains[chain].key);
  }

  // Whether the cluster with this root is flipped.
  [[nodiscard]] PHISWEEP_INLINE bool flips(int64_t chain, uint32_t root) const {
    const PhiloxWords words = coins(chain, packed_coins ? root / coins_in_block : root);
    const uint32_t bit = packed_coins ? root % coins_in_block : 31;
    const uint32_t word =
        bit < 64 ? (bit < 32 ? words[0] : words[1]) : (bit < 96 ? words[2] : words[3]);
    return root != 0 && (word >> bit % 32 & 1) != 0;
  }

  // Once all bonds are joined: reflects the site if its cluster's coin says so.
  PHISWEEP_INLINE void flip(int64_t chain, int64_t site) const {
    if (flips(chain, forest(chain).settled_root(static_cast<uint32_t>(site + 1))))
      reflect(chain, site);
  }

  PHISWEEP_INLINE void reflect(int64_t chain, int64_t site) const {
    if (lattice.components == 1) {
      Real& phi = fields[chain * lattice.volume + site];
      phi = -2 * phi + phi;  // as below, even in the sign of a zero
      return;
    }
    const Real change = -2 * spin(chain, site);
    for (int component = 0; component < lattice.components; ++component) {
      Real& phi = fields[chain * lattice.values() + component * lattice.volume + site];
      phi = fma(change, direction(chain, component), phi);
    }
  }

 private:
  // The reflections that can be symmetries of anisotropy and monomials: that of one component, or
  // the exchange of two with either sign.
  PHISWEEP_INLINE void choose_mirror_of_cube(int64_t chain) const {
    const PhiloxWords words =
        philox(counter_at(0, {step, Purpose::direction, number}, 0), chains[chain].key);
    const auto one = static_cast<int>(words[0] % lattice.components);
    const int other = words[1] % 2 == 0 ? one : static_cast<int>(words[2] % lattice.components);
    Real* const own = directions + chain * max_components;
    for (int component = 0; component < lattice.components; ++component) own[component] = 0;
    const Real size = one == other ? 1 : std::numbers::sqrt2_v<Real> / 2;
    own[one] = size;
    own[other] = words[3] % 2 == 0 ? size : -size;
  }

  [[nodiscard]] PHISWEEP_APART uint32_t extended_bonds_at(int64_t chain, Coordinates x) const {
    const ChainConstants<Real>& constants = chains[chain];
    const SiteCouplings<Real>& couplings = constants.couplings;
    const BoundedSite<Real> here{lattice, couplings, *constants.tables.terms, x};
    const int64_t site = lattice.index(x);
    const Real own = spin(chain, site);
    BondTests tests(constants.key, site, step, number);
    uint32_t set = 0;
    PHISWEEP_ROLLED
    for (int bond = 0; bond < bonds.count; ++bond) {
      const int kind = bonds.kinds[bond];
      const Real weight = kind == Bonds::near       ? here.near(bond, 1)
                          : kind == Bonds::diagonal ? couplings.diagonal
                                                    : couplings.two_step[kind - Bonds::two_step];
      const auto factor = static_cast<Real>(here.factor(bonds.steps[bond]));
      if (tests.is_set(own, factor * weight, spin(chain, end_of(x, bond)))) set |= 1U << bond;
    }
    return tests.fails(own_change(chain, here, own)) ? set | Bonds::to_field : set;
  }

  // What reflecting a site does to the terms that involve no neighbour.
  [[nodiscard]] PHISWEEP_INLINE Real own_change(int64_t chain, const BoundedSite<Real>& here,
                                                Real own_spin) const {
    const int64_t site = lattice.index(here.x);
    const SiteVector<Real> phi{fields + chain * lattice.values() + site, lattice.volume,
                               lattice.components};
    const bool feels_wall = lattice.is_near_boundary(here.x, 2);
    Real pull = chains[chain].tables.b_at(site, 0, here.couplings.field) * direction(chain, 0);
    for (int component = 0; feels_wall && component < lattice.components; ++component)
      pull += here.source(component) * direction(chain, component);
    if (here.terms.rotates) return 2 * own_spin * pull;
    std::array<Real, max_components> reflected{};
    for (int component = 0; component < lattice.components; ++component)
      reflected[component] = fma(-2 * own_spin, direction(chain, component), phi(component));
    const HigherPotential<Real>& potential = here.terms.potential;
    return 2 * own_spin * pull +
           (potential.energy(SiteVector<Real>{reflected.data(), 1, lattice.components}) -
            potential.energy(phi));
  }

  [[nodiscard]] PHISWEEP_INLINE Real direction(int64_t chain, int component) const {
    return lattice.components == 1 ? 1 : directions[chain * max_components + component];
  }

  [[nodiscard]] PHISWEEP_INLINE Real spin(int64_t chain, int64_t site) const {
    const Real* phi = fields + chain * lattice.values() + site;
    if (lattice.components == 1) return *phi;
    Real s = 0;
    PHISWEEP_ROLLED
    for (int component = 0; component < lattice.components; ++component) {
      s = fma(phi[component * lattice.volume], direction(chain, component), s);
    }
    return s;
  }
};

}  // namespace phisweep
