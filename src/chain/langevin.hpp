// Stochastic dynamics: models A and B, and the damped wave equation. docs/dynamics.md has the
// equations, and why they are integrated in this way.
#pragma once

#include "phisweep/backend.hpp"

namespace phisweep {

// With `force` in the units of SiteCouplings:
//
//   model A   phi += drift force + noise (R(n) + R(n + 1))
//   model B   the same flows along each link, with the difference of the force across it
//   damped    v += drift force; half a move; v = memory v + noise R(n); half a move
template <class Real>
struct LangevinConstants {
  Real drift, noise;
  Real memory, half_dt;
  Real grain, per_grain;  // see Motion
  Real rounder;  // adding it and taking it off again rounds a small number to a multiple of the
                 // grain

  LangevinConstants() = default;
  LangevinConstants(const Chain& chain, Equation equation) {
    const Motion& motion = chain.motion;
    const double temperature = chain.action.temperature;
    const bool damped = equation == Equation::damped;
    const double time = motion.dt * (damped ? 1 : motion.mobility);
    // With this in place of exp(-friction dt), an overdamped wave decays at exactly its own rate.
    const double kept = (2 - motion.friction * motion.dt) / (2 + motion.friction * motion.dt);
    drift = static_cast<Real>(time * chain.action.energy_unit());
    noise = static_cast<Real>(std::sqrt(temperature * (damped ? 1 - kept * kept : time / 2)));
    memory = static_cast<Real>(kept);
    half_dt = static_cast<Real>(motion.dt / 2);
    grain = static_cast<Real>(motion.grain);
    per_grain = 1 / grain;
    rounder = static_cast<Real>(1.5 * motion.grain / std::numeric_limits<Real>::epsilon());
  }
};

template <class Real>
struct LangevinStep;

// Steps the chains of an ensemble or of a subdomain. Its work is in langevin_steps.hpp.
template <class Device, class Real>
class Langevin {
 public:
  Langevin(const Shape& shape, const SubdomainLayout& layout, int most_chains);

  void set_chains(std::span<const Chain> chains);

  // The arrays are those of all chains.
  struct State {
    const ChainConstants<Real>* chains;
    Real *fields, *velocities;
  };
  // For a whole lattice.
  void run(const typename Device::Loop& loop, const State& state, uint64_t step, uint64_t steps);
  // For a subdomain, whose ghosts must be brought up to date after each of a step's stages. Between
  // two stages the fields hold the force.
  void run_stage(const typename Device::Loop& loop, const State& state, const Pass& stage);

 private:
  LangevinStep<Real> step_of(const State& state, uint64_t step, const Real* from, Real* to) const;
  // Each reads `from`, and writes only the subdomain's own sites of `to`.
  void apply_force(const typename Device::Loop& loop, const State& state, uint64_t step,
                   const Real* from, Real* to) const;
  void add_flows(const typename Device::Loop& loop, const State& state, uint64_t step,
                 const Real* from, Real* to) const;

  Shape shape_;
  SubdomainLayout layout_;
  typename Device::template Array<LangevinConstants<Real>> constants_;
  typename Device::template Array<Real> work_;
  typename Device::LoopParts parts_;
  int depth_ = 1;  // of the jobs, as in SiteGroups
};

constexpr int stages_in_step(Equation equation) { return equation == Equation::model_b ? 2 : 1; }

}  // namespace phisweep
