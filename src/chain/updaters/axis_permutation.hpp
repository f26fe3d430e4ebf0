// Permutes equal axes at random. That leaves H as it is, so it needs no accept test.
// A sweep has an order, which favours one direction while stripes form, and stripes never turn by
// local updates.
#pragma once

#include "chain/updater.hpp"
#include "model/soft_waves.hpp"

namespace phisweep {

class AxisPermutation {
 public:
  // Each permutation among equal axes is equally likely: Fisher and Yates's shuffle.
  PHISWEEP_INLINE void choose(const Lattice& lattice, const Coordinates& first_equal,
                              const PhiloxWords& words) {
    Coordinates target{0, 1, 2, 3};
    for (int axis = 1; axis < lattice.dimensions; ++axis) {
      Coordinates equal{};
      uint64_t count = 0;
      for (int other = 0; other <= axis; ++other) {
        if (first_equal[other] == first_equal[axis]) equal[count++] = other;
      }
      const int other = equal[words[axis] * count >> 32];
      target[axis] = target[other];
      target[other] = axis;
    }
    Coordinates reached = target;
    for (auto& strides : strides_) {
      for (int axis = 0; axis < max_dimensions; ++axis) {
        strides[axis] = lattice.stride[reached[axis]];
        reached[axis] = target[reached[axis]];
      }
    }
  }

  // Sites move in cycles of at most four. The lowest site of each moves all of it, in place.
  template <class Real>
  PHISWEEP_INLINE void move_cycle(const Lattice& lattice, int64_t site, Real* field) const {
    const Coordinates x = lattice.coordinates(site);
    std::array<int64_t, most_moves> images{};
    PHISWEEP_UNROLL
    for (int move = 0; move < most_moves; ++move) {
      const auto& strides = strides_[move];
      images[move] = x[0] * strides[0] + x[1] * strides[1] + x[2] * strides[2] + x[3] * strides[3];
      if (images[move] < site || images[0] == site) return;
    }
    for (int component = 0; component < lattice.components; ++component, field += lattice.volume) {
      Real carried = field[site];
      PHISWEEP_UNROLL
      for (int move = 0; move < most_moves; ++move) {
        if (images[move] == site) break;
        const Real displaced = field[images[move]];
        field[images[move]] = carried;
        carried = displaced;
      }
      field[site] = carried;
    }
  }

 private:
  static constexpr int most_moves = max_dimensions - 1;
  // The stride that each coordinate has after the permutation is applied once, twice and so on.
  std::array<std::array<int64_t, max_dimensions>, most_moves> strides_;
};

struct AxisPermutationUpdater {
  static Updater describe();

  template <class Device, class Real>
  struct On : Stepper<Device, Real> {
    On(const Shape& shape, int most_chains) : lattice(shape.lattice()) {
      permutations.zero(most_chains);
      equal_axes.zero(most_chains);
    }

    void set_chains(std::span<const Chain> chains) override {
      std::vector<Coordinates> all;
      all.reserve(chains.size());
      for (const Chain& chain : chains) all.push_back(first_equal_axes(chain.action, lattice));
      equal_axes.write(0, all);
    }

    void run(const typename Device::Loop& loop, const EnsembleView<Real>& view,
             uint64_t passes) override {
      if (passes == 0) return;  // There is at most one, since a second would add nothing.
      AxisPermutation* const chosen = permutations.data();
      const Coordinates* const equal = equal_axes.data();
      loop.for_each(1, [view, chosen, equal] PHISWEEP_WORK(int64_t chain, int64_t) {
        const PhiloxWords counter = counter_at(0, {view.step, Purpose::axes, 0}, 0);
        chosen[chain].choose(view.lattice, equal[chain], philox(counter, view.chains[chain].key));
      });
      loop.for_each(view.lattice.volume, [view, chosen] PHISWEEP_WORK(int64_t chain, int64_t site) {
        if (view.updates[chain].axis_permutation == 0) return;
        chosen[chain].move_cycle(view.lattice, site, view.fields + chain * view.lattice.values());
      });
    }

    Lattice lattice;
    typename Device::template Array<AxisPermutation> permutations;
    typename Device::template Array<Coordinates> equal_axes;
  };
};

}  // namespace phisweep
