// The work of langevin.hpp. Include it only to instantiate that. The four sites of a group share
// one block of random words.
#pragma once

#include "chain/langevin.hpp"
#include "chain/site_groups.hpp"
#include "phisweep/detail/model/extended_site.hpp"

namespace phisweep {

// From 16 bits, a number with the first five moments of a Gaussian. A step of second order needs no
// more.
PHISWEEP_INLINE float noise_from(uint32_t word, bool upper) {
  const uint32_t bits = upper ? word >> 16 : word & 0xFFFF;
  const float u =
      fma(std::bit_cast<float>(0x4B000000 | bits) - 0x1.00FFFEp23F, 0x1p-15F, -0x1p-16F);
  return u * fma(u * u * (u * u), 1.40292493F, 1.07943812F);
}

// One step of each chain.
template <class Real>
struct LangevinStep {
  SiteGroups groups;
  AnyStencil stencil;
  Equation equation;
  const ChainConstants<Real>* chains;
  const LangevinConstants<Real>* constants;
  const Real* from;
  Real *to, *velocities;
  uint64_t step;

  // R(step), plus R(step + 1) if `both`, for the group that holds a site of the whole lattice. Each
  // random word serves two steps.
  [[nodiscard]] PHISWEEP_INLINE Group<Real> noise(int64_t chain, Coordinates x, int component,
                                                  int axis, bool both) const {
    x[0] /= 4;
    const auto words_at = [&](uint64_t when) {
      return philox(counter_at(groups.cells.index(x), {when / 2, Purpose::noise, axis}, component),
                    chains[chain].key);
    };
    const bool odd = step % 2 != 0;
    const PhiloxWords words = words_at(step);
    const PhiloxWords later = both && odd ? words_at(step + 1) : words;
    Group<Real> sum;
    PHISWEEP_UNROLL
    for (int j = 0; j < 4; ++j)
      sum.sites[j] = noise_from(words[j], odd) + (both ? noise_from(later[j], !odd) : 0);
    return sum;
  }

  // For a model without links that is not extended.
  template <class Stencil, class Sites>
  [[nodiscard]] PHISWEEP_INLINE Group<Real> plain_force(int64_t chain, const Sites& sites,
                                                        int component) const {
    struct Neighbours {
      const Sites& group;
      const Real* values;
      int j;
      PHISWEEP_INLINE Real operator[](const Offset& offset) const {
        return group.load(values, offset + Offset{{j}});
      }
    };
    const auto hop = [](int axis, int distance) { return Offset{moved({}, axis, distance)}; };
    const Lattice& memory = groups.memory;
    const Real* const field = from + chain * memory.values();
    const Real* const values = summed_once(field + component * memory.volume);
    const SiteCouplings<Real> couplings = chains[chain].couplings;
    const Group<Real> phi = sites.load(values);
    Group<Real> force{};
    PHISWEEP_EACH_LANE
    for (int j = 0; j < 4; ++j) {
      if (sites.has(j))
        force.sites[j] =
            local_field(Stencil{}, couplings, component, Neighbours{sites, values, j}, hop);
    }
    Group<Real> length2 = phi * phi;
    PHISWEEP_ROLLED
    for (int count = 1; count < memory.components; ++count) {
      const Group<Real> other =
          sites.load(field + (count > component ? count : count - 1) * memory.volume);
      length2 = length2 + other * other;
    }
    const TableView<Real>& tables = chains[chain].tables;
    const Group<Real> mass2 = tables.mass2 != nullptr ? sites.load(tables.mass2) : Group<Real>{};
    const Group<Real> source =
        tables.field != nullptr && component == 0 ? sites.load(tables.field) : Group<Real>{};
    PHISWEEP_UNROLL
    for (int j = 0; j < 4; ++j) {
      const Real a =
          fma(2 * couplings.quartic, length2.sites[j], tables.a_with(couplings.a, mass2.sites[j]));
      force.sites[j] = fma(-2 * a, phi.sites[j], tables.b_with(force.sites[j], source.sites[j]));
    }
    return force;
  }

  template <class Sites>
  [[nodiscard]] PHISWEEP_INLINE Group<Real> any_force(int64_t chain, const Sites& sites,
                                                      int component) const {
    const Lattice& memory = groups.memory;
    const Real* const field = from + chain * memory.values();
    const ExtendedModel<Real> model{memory, stencil, chains[chain].couplings, chains[chain].tables};
    Group<Real> force{};
    PHISWEEP_EACH_LANE
    for (int j = 0; j < 4; ++j) {
      if (!sites.has(j)) continue;
      const auto site = static_cast<int64_t>(sites.index({{j}}));
      force.sites[j] = -slope_of(model.polynomial(field, site, component),
                                 field[component * memory.volume + site]);
    }
    return force;
  }

  // Writes the next field; for model B, the force.
  template <class Sites>
  PHISWEEP_INLINE void move(int64_t chain, const Sites& sites, int component,
                            const Group<Real>& force) const {
    const int64_t first = (chain * groups.memory.components + component) * groups.memory.volume;
    if (equation == Equation::model_b) return sites.store(to + first, force);
    const LangevinConstants<Real> own = constants[chain];
    const bool damped = equation == Equation::damped;
    Group<Real> phi = sites.load(from + first);
    const Group<Real> kick = noise(chain, sites.in_whole(), component, 0, !damped);
    if (damped) {
      Group<Real> velocity = sites.load(velocities + first);
      PHISWEEP_UNROLL
      for (int j = 0; j < 4; ++j) {
        const Real before = fma(own.drift, force.sites[j], velocity.sites[j]);
        velocity.sites[j] = fma(own.noise, kick.sites[j], own.memory * before);
        phi.sites[j] = fma(own.half_dt, before + velocity.sites[j], phi.sites[j]);
      }
      sites.store(velocities + first, velocity);
    } else {
      PHISWEEP_UNROLL
      for (int j = 0; j < 4; ++j)
        phi.sites[j] += fma(own.drift, force.sites[j], own.noise * kick.sites[j]);
    }
    sites.store(to + first, phi);
  }

  // Model B, with the force in `from`. Both ends of a link find the same flow along it.
  // `below` is the noise of the links behind along the last axis, and becomes that of those ahead.
  template <int Dimensions, bool Aligned>
  PHISWEEP_INLINE void flow(int64_t chain, const SiteGroup<Dimensions, Aligned, Real>& sites,
                            int component, Group<Real>& below) const {
    const Lattice& memory = groups.memory;
    const int64_t first = (chain * memory.components + component) * memory.volume;
    const LangevinConstants<Real> own = constants[chain];
    const auto along_link = [&](Real start, Real end, Real kick) {
      return (fma(own.drift, end - start, own.noise * kick) + own.rounder) - own.rounder;
    };
    const Real* const forces = summed_once(from + first);
    const Group<Real> force = sites.load(forces);
    Group<Real> gain{};
    PHISWEEP_EACH_LANE
    for (int axis = 0; axis < Dimensions; ++axis) {
      const Coordinates behind = sites.in_whole(axis);
      const Group<Real> ahead_kick = noise(chain, sites.in_whole(), component, axis, true);
      Group<Real> behind_kick =
          axis + 1 < Dimensions ? noise(chain, behind, component, axis, true) : below;
      if (axis + 1 == Dimensions) below = ahead_kick;
      if (axis == 0) {
        const auto& [k0, k1, k2, k3] = behind_kick.sites;
        const int last = Aligned ? 3 : behind[0] % 4;
        const Real outer = last < 2 ? (last == 0 ? k0 : k1) : (last == 2 ? k2 : k3);
        behind_kick = {{outer, ahead_kick.sites[0], ahead_kick.sites[1], ahead_kick.sites[2]}};
      }
      PHISWEEP_EACH_LANE
      for (int j = 0; j < 4; ++j) {
        if (!sites.has(j)) continue;
        const int at = sites.x[axis] + (axis == 0 ? j : 0);
        const auto high = static_cast<Real>(Aligned ? 1 : memory.ends[axis].factor(at, 1));
        const auto low = static_cast<Real>(Aligned ? 1 : memory.ends[axis].factor(at, -1));
        const Real next = sites.load(forces, {moved({j}, axis, 1)});
        const Real before = sites.load(forces, {moved({j}, axis, -1)});
        gain.sites[j] += low * along_link(before, low * force.sites[j], behind_kick.sites[j]) -
                         high * high * along_link(force.sites[j], high * next, ahead_kick.sites[j]);
      }
    }
    // Only the field of step 0 is not made of whole grains already.
    Group<Real> phi = sites.load(to + first);
    PHISWEEP_UNROLL
    for (int j = 0; j < 4; ++j)
      phi.sites[j] = fma(std::rint(phi.sites[j] * own.per_grain), own.grain, gain.sites[j]);
    sites.store(to + first, phi);
  }
};

// Each has a name of its own, since nvcc takes no device lambda inside a generic one.
template <class Stencil, bool Aligned, class Real>
struct PlainForceWork {
  LangevinStep<Real> step;

  PHISWEEP_INLINE void operator()(int64_t chain, int64_t number) const {
    PHISWEEP_ROLLED
    for (int component = 0; component < step.groups.memory.components; ++component) {
      SiteGroup<Stencil::dimensions, Aligned, Real> sites(step.groups, number);
      PHISWEEP_ROLLED
      do {
        step.move(chain, sites, component,
                  step.template plain_force<Stencil>(chain, sites, component));
      } while (sites.advance());
    }
  }
};

template <class Real>
struct AnyForceWork {
  LangevinStep<Real> step;

  PHISWEEP_INLINE void operator()(int64_t chain, int64_t number) const {
    const SiteGroup<max_dimensions, false, Real> sites(step.groups, number);
    PHISWEEP_ROLLED
    for (int component = 0; component < step.groups.memory.components; ++component)
      step.move(chain, sites, component, step.any_force(chain, sites, component));
  }
};

template <int Dimensions, bool Aligned, class Real>
struct FlowWork {
  LangevinStep<Real> step;

  PHISWEEP_INLINE void operator()(int64_t chain, int64_t number) const {
    constexpr int last = Dimensions - 1;
    PHISWEEP_ROLLED
    for (int component = 0; component < step.groups.memory.components; ++component) {
      SiteGroup<Dimensions, Aligned, Real> sites(step.groups, number);
      Group<Real> below = step.noise(chain, sites.in_whole(last), component, last, true);
      PHISWEEP_ROLLED
      do {
        step.flow(chain, sites, component, below);
      } while (sites.advance());
    }
  }
};

template <class Device, class Real>
Langevin<Device, Real>::Langevin(const Shape& shape, const SubdomainLayout& layout, int most_chains)
    : shape_(shape), layout_(layout) {
  constants_.zero(most_chains);
  work_.zero(most_chains * layout.padded.values());
}

template <class Device, class Real>
void Langevin<Device, Real>::set_chains(std::span<const Chain> chains) {
  std::vector<LangevinConstants<Real>> all;
  all.reserve(chains.size());
  for (const Chain& chain : chains) all.emplace_back(chain, shape_.equation);
  constants_.write(0, all);
  depth_ = SiteGroups::depth_for(layout_, static_cast<int>(chains.size()));
}

template <class Device, class Real>
LangevinStep<Real> Langevin<Device, Real>::step_of(const State& state, uint64_t step,
                                                   const Real* from, Real* to) const {
  return {SiteGroups(layout_, depth_),
          shape_.stencil(),
          shape_.equation,
          state.chains,
          constants_.data(),
          from,
          to,
          state.velocities,
          step};
}

template <class Device, class Real>
void Langevin<Device, Real>::apply_force(const typename Device::Loop& loop, const State& state,
                                         uint64_t step, const Real* from, Real* to) const {
  LangevinStep<Real> own = step_of(state, step, from, to);
  if (shape_.extended) {
    own.groups = SiteGroups(layout_, 1);  // Its jobs do not know which axis is the last.
    return loop.for_each(own.groups.grid.volume, AnyForceWork<Real>{own});
  }
  const int64_t count = own.groups.grid.volume;
  with_stencil(shape_.stencil(), [&]<class Stencil>(Stencil) {
    if constexpr (Device::has_wide_loads) {
      if (own.groups.are_aligned())
        return loop.for_each(count, PlainForceWork<Stencil, true, Real>{own});
    }
    loop.for_each(count, PlainForceWork<Stencil, false, Real>{own});
  });
}

template <class Device, class Real>
void Langevin<Device, Real>::add_flows(const typename Device::Loop& loop, const State& state,
                                       uint64_t step, const Real* from, Real* to) const {
  const LangevinStep<Real> own = step_of(state, step, from, to);
  const int64_t count = own.groups.grid.volume;
  with_dimensions(shape_.lattice(), [&]<int Dimensions>(std::integral_constant<int, Dimensions>) {
    if constexpr (Device::has_wide_loads) {
      if (own.groups.are_aligned())
        return loop.for_each(count, FlowWork<Dimensions, true, Real>{own});
    }
    loop.for_each(count, FlowWork<Dimensions, false, Real>{own});
  });
}

template <class Real>
struct SwapWork {
  Real *one, *other;
  int64_t values;

  PHISWEEP_INLINE void operator()(int64_t chain, int64_t index) const {
    const Real kept = one[chain * values + index];
    one[chain * values + index] = other[chain * values + index];
    other[chain * values + index] = kept;
  }
};

template <class Device, class Real>
void Langevin<Device, Real>::run(const typename Device::Loop& loop, const State& state,
                                 uint64_t step, uint64_t steps) {
  const int64_t values = layout_.padded.values();
  // Short turns keep all parts supplied with work. They are even, so the fields end up in place.
  constexpr uint64_t steps_in_turn = 32;
  for (const uint64_t end = step + steps; step < end; step += steps_in_turn) {
    parts_.run(loop, values, [&](const typename Device::Loop& part) {
      Real* present = state.fields;
      Real* spare = work_.data();
      for (uint64_t now = step; now < std::min(end, step + steps_in_turn); ++now) {
        apply_force(part, state, now, present, spare);
        if (shape_.equation == Equation::model_b) {
          add_flows(part, state, now, spare, present);
        } else {
          std::swap(present, spare);
        }
      }
      if (present != state.fields) part.for_each(values, SwapWork<Real>{present, spare, values});
    });
  }
}

template <class Device, class Real>
void Langevin<Device, Real>::run_stage(const typename Device::Loop& loop, const State& state,
                                       const Pass& stage) {
  if (stage.index == 0) {
    apply_force(loop, state, stage.step, state.fields, work_.data());
  } else {
    add_flows(loop, state, stage.step, state.fields, work_.data());
  }
  const int64_t values = layout_.padded.values();
  loop.for_each(values, SwapWork<Real>{state.fields, work_.data(), values});
}

}  // namespace phisweep
