// Steps that follow an equation instead of sampling: descent to a minimum of H, and real time.
// They are always in double.
#pragma once

#include "phisweep/detail/base/exact_sum.hpp"
#include "phisweep/detail/chain/chain.hpp"
#include "phisweep/detail/model/force.hpp"

namespace phisweep {

struct MotionConstants {
  Action action;
  Motion motion;
  double stiffest;  // the largest |stiffness K + lambda K^2|
  CurvatureBound bound{action};
};

inline std::vector<MotionConstants> motion_constants(std::span<const Chain> chains,
                                                     const Lattice& lattice) {
  std::vector<MotionConstants> all;
  for (const Chain& chain : chains) {
    all.push_back({chain.action, chain.motion, stiffest_mode(chain.action, lattice)});
  }
  return all;
}

// Plane waves diagonalise the kinetic term only without links and boundaries, and cuFFT stops at
// three dimensions.
inline bool evolves_by_transforms(Equation equation, const Lattice& lattice, TableKinds tables) {
  return equation == Equation::schroedinger && !tables.links && lattice.is_periodic() &&
         lattice.dimensions < 4;
}

// All chains of an ensemble. Arrays hold chain after chain.
struct MotionArrays {
  enum Sum { phi_force, phi_phi, velocity_force, velocity_phi, moved_phi_phi, sum_count };
  // A thread adds the terms of this many sites before it uses the slower exact sum.
  static constexpr int terms_in_turn = 16;

  Lattice lattice;
  AnyStencil stencil;
  const ChainConstants<double>* chains;
  const MotionConstants* constants;
  const portable::Phase* waves;
  double* fields;
  double* velocities;
  double* work;  // scratch space as large as the fields; horner() uses `velocities` so too
  ExactSum* sums;
  double* totals;  // the values of the sums

  [[nodiscard]] PHISWEEP_INLINE int64_t first(int64_t chain) const {
    return chain * lattice.values();
  }
  [[nodiscard]] PHISWEEP_INLINE double dt(int64_t chain) const {
    return constants[chain].motion.dt;
  }
  [[nodiscard]] PHISWEEP_INLINE double unit(int64_t chain) const {
    return constants[chain].action.energy_unit();
  }
  [[nodiscard]] PHISWEEP_INLINE Force<double> force(int64_t chain) const {
    return {lattice, stencil, chains[chain].couplings, chains[chain].tables};
  }
  [[nodiscard]] PHISWEEP_INLINE double mass2_at(int64_t chain, int64_t site) const {
    const double* table = chains[chain].tables.mass2;
    return constants[chain].action.mass2 + (table != nullptr ? table[site] : 0);
  }

  // ---- d2phi/dt2 = -dH/dphi, by leapfrog. ----

  PHISWEEP_INLINE void half_kick(int64_t chain, int64_t site) const {
    force(chain).at(fields + first(chain), site, [&](int64_t index, const SiteEnergy& energy) {
      velocities[first(chain) + index] -= dt(chain) / 2 * unit(chain) * energy.slope();
    });
  }
  PHISWEEP_INLINE void drift(int64_t chain, int64_t index) const {
    fields[first(chain) + index] += dt(chain) * velocities[first(chain) + index];
  }

  // ---- i dpsi/dt = (kinetic + mass2 + gamma/6 |psi|^2) psi, split into half a step of the local
  // terms, a step of the kinetic ones, and another half step. ----

  [[nodiscard]] PHISWEEP_INLINE Complex<double> turned(int64_t chain, int64_t site,
                                                       const Complex<double>& psi) const {
    double frequency = mass2_at(chain, site) + constants[chain].action.gamma / 6 * psi.norm();
    if (const ExtraTerms<double>* terms = chains[chain].tables.terms; terms && psi.norm() > 0) {
      // The potential depends on |psi| alone.
      const double size = std::sqrt(psi.norm());
      const std::array<double, max_components> along_first{size};
      const Polynomial<double> higher =
          terms->potential.in_component(0, SiteVector<double>{along_first.data(), 1, 1});
      frequency += unit(chain) * slope_of(higher, size) / size;
    }
    return psi * turn_back(frequency * dt(chain) / 2);
  }
  [[nodiscard]] PHISWEEP_INLINE Complex<double> load(const double* array, int64_t chain,
                                                     int64_t site) const {
    return psi_at(lattice, array + first(chain), site);
  }
  PHISWEEP_INLINE void store(double* array, int64_t chain, int64_t site,
                             const Complex<double>& psi) const {
    array[first(chain) + site] = psi.re;
    array[first(chain) + lattice.volume + site] = psi.im;
  }
  // psi with its two parts side by side, as the FFT needs them.
  [[nodiscard]] PHISWEEP_INLINE Complex<double>& packed(int64_t chain, int64_t site) const {
    return reinterpret_cast<Complex<double>*>(work)[chain * lattice.volume + site];
  }

  PHISWEEP_INLINE void turn_mode(int64_t chain, int64_t mode) const {
    const double kinetic =
        kinetic_of_wave(constants[chain].action, lattice, waves, lattice.coordinates(mode));
    packed(chain, mode) = packed(chain, mode) * turn_back(kinetic * dt(chain)) *
                          (1 / static_cast<double>(lattice.volume));
  }

  // One term of exp(-i dt kinetic) psi in Horner's form: psi - i dt/order kinetic(from).
  [[nodiscard]] PHISWEEP_INLINE Complex<double> horner(int64_t chain, int64_t site,
                                                       const double* from, int order) const {
    Complex<double> kinetic{};
    const ChainConstants<double>& own = chains[chain];
    const double a = own.tables.terms == nullptr
                         ? own.couplings.a
                         : BoundedSite<double>{lattice, own.couplings, *own.tables.terms,
                                               lattice.coordinates(site)}
                               .a();
    const double diagonal = 2 * a * unit(chain) - constants[chain].action.mass2;
    force(chain).at(from + first(chain), site, [&](int64_t index, const SiteEnergy& energy) {
      (index == site ? kinetic.re : kinetic.im) =
          diagonal * energy.phi - unit(chain) * energy.neighbours;
    });
    return load(fields, chain, site).plus(Complex<double>{0, -dt(chain) / order}, kinetic);
  }

  // ---- Descent: damped dynamics, with the velocity reset to 0 whenever it points uphill. At
  // a fixed norm, the force along the field is taken off. ----

  [[nodiscard]] PHISWEEP_INLINE int64_t jobs() const {
    return ceil_div<int64_t>(lattice.volume, terms_in_turn);
  }

  PHISWEEP_INLINE void find_slopes(int64_t chain, int64_t job) const {
    std::array<double, moved_phi_phi> own{};
    for (int64_t site = job; site < lattice.volume; site += jobs()) {
      force(chain).at(fields + first(chain), site, [&](int64_t index, const SiteEnergy& energy) {
        const double slope = work[first(chain) + index] = unit(chain) * energy.slope();
        const double velocity = velocities[first(chain) + index];
        own[phi_force] += energy.phi * slope;
        own[phi_phi] += energy.phi * energy.phi;
        own[velocity_force] += velocity * slope;
        own[velocity_phi] += velocity * energy.phi;
      });
    }
    for (int sum = 0; sum < moved_phi_phi; ++sum) sums[chain * sum_count + sum].add(own[sum]);
  }

  PHISWEEP_INLINE void take_total(int64_t chain, int64_t sum) const {
    totals[chain * sum_count + sum] = sums[chain * sum_count + sum].value();
    sums[chain * sum_count + sum] = {};
  }

  [[nodiscard]] PHISWEEP_INLINE double curvature(int64_t chain, double length2) const {
    if (chains[chain].tables.terms == nullptr) return constants[chain].action.gamma / 2 * length2;
    return constants[chain].bound.at(std::sqrt(length2));
  }

  PHISWEEP_INLINE void descend(int64_t chain, int64_t job) const {
    const double* total = totals + chain * sum_count;
    const double mu = constants[chain].motion.sum_phi2 > 0 ? total[phi_force] / total[phi_phi] : 0;
    const double memory = total[velocity_force] - mu * total[velocity_phi] < 0 ? 1 : 0;
    double sum = 0;
    for (int64_t site = job; site < lattice.volume; site += jobs()) {
      double length2 = 0;
      for (int64_t at = first(chain) + site; at < first(chain + 1); at += lattice.volume) {
        length2 += fields[at] * fields[at];
      }
      // An inertia above the site's greatest curvature keeps it stable, however steep a trap is.
      const double inertia = constants[chain].stiffest + std::abs(mass2_at(chain, site) - mu) +
                             curvature(chain, length2);
      for (int64_t at = first(chain) + site; at < first(chain + 1); at += lattice.volume) {
        velocities[at] = memory * velocities[at] - (work[at] - mu * fields[at]) / inertia;
        fields[at] += velocities[at];
        sum += fields[at] * fields[at];
      }
    }
    sums[chain * sum_count + moved_phi_phi].add(sum);
  }

  PHISWEEP_INLINE void normalise(int64_t chain, int64_t index) const {
    const double wanted = constants[chain].motion.sum_phi2;
    if (wanted > 0)
      fields[first(chain) + index] *= std::sqrt(wanted / totals[chain * sum_count + moved_phi_phi]);
  }
};

// A `Loop` is as in hmc.hpp, but its transform(forward) works in place on the packed fields.
template <class Loop>
void descend(const Loop& loop, const MotionArrays& m) {
  const auto take_totals = [m] PHISWEEP_WORK(int64_t chain, int64_t sum) {
    m.take_total(chain, sum);
  };
  loop.for_each(m.jobs(),
                [m] PHISWEEP_WORK(int64_t chain, int64_t job) { m.find_slopes(chain, job); });
  loop.for_each(MotionArrays::sum_count, take_totals);
  loop.for_each(m.jobs(), [m] PHISWEEP_WORK(int64_t chain, int64_t job) { m.descend(chain, job); });
  loop.for_each(MotionArrays::sum_count, take_totals);
  loop.for_each(m.lattice.values(),
                [m] PHISWEEP_WORK(int64_t chain, int64_t index) { m.normalise(chain, index); });
}

template <class Loop>
void leapfrog(const Loop& loop, const MotionArrays& m) {
  const auto half_kick = [m] PHISWEEP_WORK(int64_t chain, int64_t site) {
    m.half_kick(chain, site);
  };
  loop.for_each(m.lattice.volume, half_kick);
  loop.for_each(m.lattice.values(),
                [m] PHISWEEP_WORK(int64_t chain, int64_t index) { m.drift(chain, index); });
  loop.for_each(m.lattice.volume, half_kick);
}

// The last half step and the next first one share a loop. They stay two multiplications, so that
// stopping between them changes no bit.
template <class Loop>
void split_steps(const Loop& loop, const MotionArrays& m, uint64_t steps) {
  for (uint64_t step = 0; step < steps; ++step) {
    loop.for_each(m.lattice.volume, [m, step] PHISWEEP_WORK(int64_t chain, int64_t site) {
      const Complex<double> psi =
          step == 0 ? m.load(m.fields, chain, site) : m.turned(chain, site, m.packed(chain, site));
      m.packed(chain, site) = m.turned(chain, site, psi);
    });
    loop.transform(true);
    loop.for_each(m.lattice.volume,
                  [m] PHISWEEP_WORK(int64_t chain, int64_t mode) { m.turn_mode(chain, mode); });
    loop.transform(false);
  }
  loop.for_each(m.lattice.volume, [m] PHISWEEP_WORK(int64_t chain, int64_t site) {
    m.store(m.fields, chain, site, m.turned(chain, site, m.packed(chain, site)));
  });
}

// Enough terms for rounding to be the only error, up to dt stiffest = 1.
inline constexpr int series_terms = 18;

template <class Loop>
void split_step_by_series(const Loop& loop, const MotionArrays& m) {
  loop.for_each(m.lattice.volume, [m] PHISWEEP_WORK(int64_t chain, int64_t site) {
    m.store(m.fields, chain, site, m.turned(chain, site, m.load(m.fields, chain, site)));
  });
  const double* from = m.fields;
  for (int order = series_terms; order > 0; --order) {
    double* to = order == 1 ? m.fields : (order % 2 == 0 ? m.work : m.velocities);
    loop.for_each(m.lattice.volume,
                  [m, from, to, order] PHISWEEP_WORK(int64_t chain, int64_t site) {
                    const Complex<double> psi = m.horner(chain, site, from, order);
                    m.store(to, chain, site, order == 1 ? m.turned(chain, site, psi) : psi);
                  });
    from = to;
  }
}

}  // namespace phisweep
