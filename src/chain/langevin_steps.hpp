// The work of langevin.hpp. Include it only to instantiate that. A job is a group of four sites
// along x, which share their loads and one block of random words.
#pragma once

#include "chain/langevin.hpp"
#include "chain/row_terms.hpp"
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

// The groups of a subdomain. They begin at multiples of four in the whole lattice.
struct SiteGroups {
  Lattice memory;
  Coordinates origin, whole_side;
  int length;     // of the subdomain along x
  Lattice grid;   // of the groups
  Lattice cells;  // of those of the whole lattice

  explicit SiteGroups(const SubdomainLayout& layout)
      : memory(layout.padded),
        origin(layout.box.origin),
        whole_side(layout.whole.side),
        length(layout.box.extent[0]),
        grid(in_fours(layout.box.extent, origin[0] % 4)),
        cells(in_fours(whole_side, 0)) {}

  [[nodiscard]] bool are_aligned() const {
    return origin[0] % 4 == 0 && length % 4 == 0 && memory.side[0] % 4 == 0 &&
           memory.volume <= INT32_MAX && memory.is_periodic();
  }

 private:
  [[nodiscard]] Lattice in_fours(const Coordinates& extent, int skipped) const {
    std::vector<int> sides(extent.begin(), extent.begin() + memory.dimensions);
    sides[0] = ceil_div(sides[0] + skipped, 4);
    return {sides, 1};
  }
};

// An offset from a group's first site. Offsets are constants once the loops are unrolled, so the
// compiler merges the loads that several sites share.
struct Offset {
  Coordinates along{};

  constexpr Offset operator+(const Offset& other) const {
    return {{along[0] + other.along[0], along[1] + other.along[1], along[2] + other.along[2],
             along[3] + other.along[3]}};
  }
};

// Left to itself, a GPU's compiler loads the values that are used one by one.
template <class Real>
PHISWEEP_INLINE Group<Real> load_together(const Real* first) {
#ifdef __CUDA_ARCH__
  Group<Real> four;
  auto& [a, b, c, d] = four.sites;
  if constexpr (sizeof(Real) == 4) {
    asm("ld.global.v4.f32 {%0, %1, %2, %3}, [%4];"
        : "=f"(a), "=f"(b), "=f"(c), "=f"(d)
        : "l"(first));
  } else {
    asm("ld.global.v2.f64 {%0, %1}, [%4]; ld.global.v2.f64 {%2, %3}, [%4 + 16];"
        : "=d"(a), "=d"(b), "=d"(c), "=d"(d)
        : "l"(first));
  }
  return four;
#else
  return {{first[0], first[1], first[2], first[3]}};
#endif
}

// One group. If it is `Aligned`, the lattice is periodic, and all four sites exist and are loaded
// together.
template <int Dimensions, bool Aligned, class Real>
class SiteGroup {
 public:
  using Index = std::conditional_t<Aligned, int, int64_t>;

  PHISWEEP_INLINE SiteGroup(const SiteGroups& groups, int64_t number) : groups_(groups) {
    auto rest = static_cast<std::make_unsigned_t<Index>>(number);
    PHISWEEP_UNROLL
    for (int axis = 0; axis < Dimensions; ++axis) {
      const auto next = axis + 1 < Dimensions ? rest / groups.grid.side[axis] : 0;
      x[axis] = static_cast<int>(rest - next * groups.grid.side[axis]);
      rest = next;
    }
    x[0] = 4 * x[0] - (Aligned ? 0 : groups.origin[0] % 4);
    PHISWEEP_UNROLL
    for (int axis = 0; axis < Dimensions; ++axis) {
      const int side = groups.memory.side[axis];
      const auto stride = static_cast<Index>(axis == 0 ? 1 : groups.memory.stride[axis]);
      PHISWEEP_UNROLL
      for (int distance = -2; distance < 6; ++distance) {
        int at = x[axis] + distance;
        if (distance < 0 || !Aligned) at += at < 0 ? side : 0;
        if (distance > 0) at -= at >= side ? side : 0;
        starts_[axis][2 + distance] = at * stride;
      }
    }
  }

  Coordinates x{};  // of its first site, in memory

  [[nodiscard]] PHISWEEP_INLINE bool has(int j) const {
    return Aligned || (x[0] + j >= 0 && x[0] + j < groups_.length);
  }
  [[nodiscard]] PHISWEEP_INLINE Index index(const Offset& offset) const {
    Index index = starts_[0][2 + offset.along[0]];
    PHISWEEP_UNROLL
    for (int axis = 1; axis < Dimensions; ++axis) index += starts_[axis][2 + offset.along[axis]];
    return index;
  }
  [[nodiscard]] PHISWEEP_INLINE Real load(const Real* values, Offset offset) const {
    const int j = offset.along[0];
    if (!Aligned || j < 0 || j > 3) return values[index(offset)];
    offset.along[0] = 0;
    return load_together(values + index(offset)).sites[j];
  }
  [[nodiscard]] PHISWEEP_INLINE Group<Real> load(const Real* values) const {
    Group<Real> four{};
    PHISWEEP_UNROLL
    for (int j = 0; j < 4; ++j) {
      if (has(j)) four.sites[j] = load(values, {{j}});
    }
    return four;
  }
  PHISWEEP_INLINE void store(Real* values, const Group<Real>& four) const {
    if constexpr (Aligned) {
      *reinterpret_cast<Group<Real>*>(values + index({})) = four;
    } else {
      PHISWEEP_UNROLL
      for (int j = 0; j < 4; ++j) {
        if (has(j)) values[index({{j}})] = four.sites[j];
      }
    }
  }

  // The coordinates in the whole lattice of the first site, or of the one behind it along an axis.
  [[nodiscard]] PHISWEEP_INLINE Coordinates in_whole(int behind = -1) const {
    Coordinates at{};
    PHISWEEP_UNROLL
    for (int axis = 0; axis < Dimensions; ++axis) {
      at[axis] = groups_.origin[axis] + x[axis];
      if (axis == behind) at[axis] = (at[axis] == 0 ? groups_.whole_side[axis] : at[axis]) - 1;
    }
    return at;
  }

 private:
  const SiteGroups& groups_;
  // What each axis adds to the index of a site, from two steps behind on.
  std::array<std::array<Index, 8>, Dimensions> starts_{};
};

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
    const Real* const values = field + component * memory.volume;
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
      const int64_t site = sites.index({{j}});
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
  template <int Dimensions, bool Aligned>
  PHISWEEP_INLINE void flow(int64_t chain, const SiteGroup<Dimensions, Aligned, Real>& sites,
                            int component) const {
    const Lattice& memory = groups.memory;
    const int64_t first = (chain * memory.components + component) * memory.volume;
    const LangevinConstants<Real> own = constants[chain];
    const auto along_link = [&](Real start, Real end, Real kick) {
      return (fma(own.drift, end - start, own.noise * kick) + own.rounder) - own.rounder;
    };
    const Group<Real> force = sites.load(from + first);
    Group<Real> gain{};
    PHISWEEP_EACH_LANE
    for (int axis = 0; axis < Dimensions; ++axis) {
      const Coordinates behind = sites.in_whole(axis);
      const Group<Real> ahead_kick = noise(chain, sites.in_whole(), component, axis, true);
      Group<Real> behind_kick = noise(chain, behind, component, axis, true);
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
        const Real next = sites.load(from + first, {moved({j}, axis, 1)});
        const Real before = sites.load(from + first, {moved({j}, axis, -1)});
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
    const SiteGroup<Stencil::dimensions, Aligned, Real> sites(step.groups, number);
    PHISWEEP_ROLLED
    for (int component = 0; component < step.groups.memory.components; ++component)
      step.move(chain, sites, component,
                step.template plain_force<Stencil>(chain, sites, component));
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
    const SiteGroup<Dimensions, Aligned, Real> sites(step.groups, number);
    PHISWEEP_ROLLED
    for (int component = 0; component < step.groups.memory.components; ++component)
      step.flow(chain, sites, component);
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
}

template <class Device, class Real>
void Langevin<Device, Real>::apply_force(const typename Device::Loop& loop, const State& state,
                                         uint64_t step, const Real* from, Real* to) const {
  const LangevinStep<Real> own{SiteGroups(layout_),
                               shape_.stencil(),
                               shape_.equation,
                               state.chains,
                               constants_.data(),
                               from,
                               to,
                               state.velocities,
                               step};
  const int64_t count = own.groups.grid.volume;
  if (shape_.extended) return loop.for_each(count, AnyForceWork<Real>{own});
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
  const LangevinStep<Real> own{SiteGroups(layout_),
                               shape_.stencil(),
                               shape_.equation,
                               state.chains,
                               constants_.data(),
                               from,
                               to,
                               nullptr,
                               step};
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
  Real* present = state.fields;
  Real* spare = work_.data();
  for (const uint64_t end = step + steps; step < end; ++step) {
    apply_force(loop, state, step, present, spare);
    if (shape_.equation == Equation::model_b) {
      add_flows(loop, state, step, spare, present);
    } else {
      std::swap(present, spare);
    }
  }
  const int64_t values = layout_.padded.values();
  if (present != state.fields) loop.for_each(values, SwapWork<Real>{present, spare, values});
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
