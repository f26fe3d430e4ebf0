#include "cpu/reducer.hpp"

#include <cstring>

namespace phisweep::cpu {
namespace {

template <class T>
using PerLane = std::array<T, partial_lanes>;

// The sums of a bundle's lanes, each sum's side by side as a vector holds them.
template <class Sums>
struct LaneSums {
  struct Lane {
    LaneSums& all;
    int lane;
    double& operator[](int number) const { return all.values[number][lane]; }
  };

  alignas(64) std::array<PerLane<double>, std::tuple_size_v<Sums>> values{};

  void add_to(Sums& totals) {
    for (int number = 0; number < std::ssize(values); ++number) {
      PerLane<double>& lanes = values[number];
      PHISWEEP_UNROLL
      for (int level = 1; level <= 5; ++level) {
        const int distance = partial_lanes >> level;
        for (int lane = 0; lane < distance; ++lane) lanes[lane] += lanes[lane + distance];
      }
      totals[number] += lanes[0];
    }
  }
};

template <class Reduction>
void add_lane_by_lane(const Reduction& reduction, int64_t frame, int partial, int bundle,
                      typename Reduction::Sums& totals) {
  LaneSums<typename Reduction::Sums> sums;
  for (int lane = 0; lane < partial_lanes; ++lane) {
    const typename Reduction::Sums own = reduction.lane(frame, partial, bundle, lane);
    for (size_t number = 0; number < own.size(); ++number) sums.values[number][lane] = own[number];
  }
  sums.add_to(totals);
}

// The values that a bundle's lanes find at the same place in each of some layers.
template <class Real>
struct StagedLayers {
  alignas(64) std::array<PerLane<Real>, StretchOrder::most_sites + 2> layers;

  // Most lanes' places are consecutive, so a layer is copied as one run, and the few lanes that
  // wrap around the lattice are mended afterwards.
  void load(const Real* values, StretchOrder order, int begin, int end, const PerLane<int>& places,
            int lanes) {
    const int first = places[lanes / 2] - lanes / 2;
    std::array<int, StretchOrder::most_sites + 2> starts;
    for (int number = 0; number < end - begin; ++number) {
      const int start = starts[number] = order.layer_at(begin + number);
      if (start + first >= 0 && start + first + partial_lanes <= order.layer * order.length) {
        std::memcpy(layers[number].data(), values + start + first, sizeof layers[number]);
      } else {
        for (int lane = 0; lane < partial_lanes; ++lane)
          layers[number][lane] = values[start + places[lane]];
      }
    }
    for (int lane = 0; lane < lanes; ++lane) {
      if (places[lane] == first + lane) continue;
      for (int number = 0; number < end - begin; ++number)
        layers[number][lane] = values[starts[number] + places[lane]];
    }
  }
};

// What add_lane_by_lane() makes of the standard sums, with the lanes in the CPU's vectors.
template <int Dimensions, class Real>
void add_in_vectors(const StandardReduction<Dimensions, Real>& reduction, int64_t frame,
                    int partial, int bundle, SiteSums<Dimensions>& totals) {
  using Sums = LaneSums<SiteSums<Dimensions>>;
  constexpr int last_axis = Dimensions - 1;
  const StretchOrder& order = reduction.order;
  PerLane<int> own_places;
  std::array<PerLane<int>, last_axis> x;
  std::array<std::array<PerLane<int>, 2>, last_axis> places;
  Stretch<Dimensions> stretch = reduction.stretch_of(partial, bundle, 0);
  if (!stretch.exists) return;
  int lanes = 0;
  for (int lane = 0; lane < partial_lanes; ++lane) {
    own_places[lane] = stretch.place;
    PHISWEEP_UNROLL
    for (int axis = 0; axis < last_axis; ++axis) {
      x[axis][lane] = stretch.x[axis];
      places[axis][0][lane] = stretch.place + stretch.hops[axis][0];
      places[axis][1][lane] = stretch.place + stretch.hops[axis][1];
    }
    lanes += static_cast<int>(stretch.exists);
    stretch.go_to_next_lane(reduction.in.layout.lattice, order);
  }
  const int begin = stretch.begin;
  const int end = stretch.end;
  const int component = reduction.component_of(partial);
  const Real* const values = reduction.in.values(frame, component);

  StagedLayers<Real> own;
  std::array<std::array<StagedLayers<Real>, 2>, last_axis> across;
  own.load(values, order, begin - 1, end + 1, own_places, lanes);
  for (int axis = 0; axis < last_axis; ++axis) {
    for (const int way : {0, 1})
      across[axis][way].load(values, order, begin, end, places[axis][way], lanes);
  }

  Sums sums;
  for (int t = 0; t < end - begin; ++t) {
    const portable::Phase wave = reduction.waves(last_axis)[begin + t];
#pragma omp simd
    for (int lane = 0; lane < partial_lanes; ++lane) {
      [&] {
        std::array<std::array<Real, 2>, Dimensions> beside;
        PHISWEEP_UNROLL
        for (int axis = 0; axis < last_axis; ++axis)
          beside[axis] = {across[axis][0].layers[t][lane], across[axis][1].layers[t][lane]};
        beside[last_axis] = {own.layers[t + 2][lane], own.layers[t][lane]};
        const typename Sums::Lane mine{sums, lane};
        reduction.add_site(mine, own.layers[t + 1][lane], beside, wave);
      }();
    }
  }
  PHISWEEP_UNROLL
  for (int axis = 0; axis < last_axis; ++axis) {
    for (int lane = 0; lane < partial_lanes; ++lane) {
      const typename Sums::Lane mine{sums, lane};
      reduction.add_other_mode(mine, axis, x[axis][lane]);
    }
  }

  const int components = reduction.in.layout.lattice.components;
  if (components > 1) sums.values[SumsLayout::phi2] = sums.values[SumsLayout::phi4] = {};
  if (components > 1 && component == 0) {
    std::array<PerLane<double>, StretchOrder::most_sites> length2{};
    for (int other = 0; other < components; ++other) {
      own.load(reduction.in.values(frame, other), order, begin, end, own_places, lanes);
      for (int t = 0; t < end - begin; ++t) {
        for (int lane = 0; lane < partial_lanes; ++lane) {
          const double value = own.layers[t][lane];
          length2[t][lane] = fma(value, value, length2[t][lane]);
        }
      }
    }
    for (int t = 0; t < end - begin; ++t) {
      for (int lane = 0; lane < partial_lanes; ++lane) {
        const typename Sums::Lane mine{sums, lane};
        add_powers(mine, length2[t][lane]);
      }
    }
  }
  for (int lane = lanes; lane < partial_lanes; ++lane) {
    for (PerLane<double>& sum : sums.values) sum[lane] = 0;
  }
  sums.add_to(totals);
}

// add_bundle(chain, partial, bundle, totals) adds a bundle's sums to those of its partial.
template <class Reduction, class AddBundle>
void reduce(Team team, const Reduction& reduction, const AddBundle& add_bundle) {
  team.share(reduction.partials, [&](int64_t chain, int64_t job) {
    const auto partial = static_cast<int>(job);
    typename Reduction::Sums totals{};
    for (int bundle = 0; bundle < reduction.bundles; ++bundle)
      add_bundle(chain, partial, bundle, totals);
    for (int number = 0; number < std::ssize(totals); ++number)
      reduction.total(chain, partial, number).add(totals[number]);
  });
}

template <class Reduction>
void reduce(Team team, const Reduction& reduction) {
  reduce(team, reduction, [&](int64_t chain, int partial, int bundle, auto& totals) {
    scalar(team.instructions, [&] { add_lane_by_lane(reduction, chain, partial, bundle, totals); });
  });
}

}  // namespace

Reducer::Reducer(const Shape& shape, int most_chains)
    : references(int64_t{most_chains} * shape.sums.references),
      shape_(shape),
      by_rows_(RowOrder::applies_to(shape)) {
  if (has_sums<ModulationSums>(shape.sums)) modulation_.emplace(shape.lattice(), most_chains);
  if (by_rows_ || modulation_) waves_ = lowest_waves(shape.lattice());
  if (has_sums<LensSums>(shape.sums)) lens_.emplace(shape.lattice(), most_chains);
  if (!has_sums<ShellPower>(shape.sums)) return;
  shells_ = shell_table_of(shape.sums);
  transform_.emplace(shape.lattice().sides());
}

void Reducer::set_chains(std::span<const Chain> chains) { actions_ = actions_of(chains); }

template <class Real>
void Reducer::run(Team team, const Real* fields, const Real* velocities,
                  const ChainConstants<Real>* constants, ExactSum* accumulators) {
  const MeasuredFields<Real> in{shape_.sums,     shape_.stencil(),
                                fields,          velocities,
                                accumulators,    static_cast<int>(actions_.size()),
                                actions_.data(), constants,
                                waves_.data(),   references.data()};
  if (by_rows_) {
    with_standard_reduction(in, [&](const auto& reduction) {
      reduce(team, reduction, [&](int64_t chain, int partial, int bundle, auto& totals) {
        // Portable code takes the GPU's way, so that a machine without a GPU can test that too.
        if (team.instructions == InstructionSet::portable)
          return add_lane_by_lane(reduction, chain, partial, bundle, totals);
        vectorised(team.instructions,
                   [&] { add_in_vectors(reduction, chain, partial, bundle, totals); });
      });
    });
  }
  const auto run = [&](const auto& reduction) { reduce(team, reduction); };
  for_each_extra_reduction(in, run);
  if (lens_) lens_->measure(team, in, 0, run);
  if (modulation_) modulation_->measure(team, in, 0, run);
  if (!shells_) return;

  const Lattice& lattice = shape_.lattice();
  team.share(1, [&](int64_t chain, int64_t) {
    std::vector<double> values(lattice.volume);
    std::vector<portable::Phase> spectrum(half_spectrum(lattice).volume);
    for (int component = 0; component < lattice.components; ++component) {
      std::copy_n(in.values(chain, component), lattice.volume, values.begin());
      transform_->forward(values.data(), reinterpret_cast<std::complex<double>*>(spectrum.data()));
      reduce({0, 1, 1, team.instructions},
             ShellReduction<Real>{in, spectrum.data(), chain * lattice.components + component,
                                  shells_->modes.data(), shells_->partials.data(),
                                  static_cast<int>(shells_->partials.size())});
    }
  });
}

template void Reducer::run(Team, const float*, const float*, const ChainConstants<float>*,
                           ExactSum*);
template void Reducer::run(Team, const double*, const double*, const ChainConstants<double>*,
                           ExactSum*);

}  // namespace phisweep::cpu
