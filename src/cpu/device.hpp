// What an updater or a task may ask of a device. gpu::Device has the same members.
#pragma once

#include <cstring>
#include <numeric>

#include "base/fourier.hpp"
#include "chain/chain_store.hpp"
#include "cpu/team.hpp"
#include "phisweep/detail/chain/cluster.hpp"
#include "phisweep/detail/chain/hmc.hpp"

namespace phisweep::cpu {

struct Device {
  // loop.for_each(count, work) calls work(chain, index) for each of its chains and each index below
  // `count`, in any order and at the same time. The next call sees all that this one has written.
  using Loop = Team;
  // Whether it pays to compile a loop again for values that can be loaded four at a time.
  static constexpr bool has_wide_loads = false;

  // Memory that a loop's work can reach.
  template <class T>
  struct Array : std::vector<T> {
    void zero(size_t count) { this->assign(count, T{}); }
    void write(size_t offset, std::span<const T> values) {
      std::copy(values.begin(), values.end(), this->begin() + offset);
    }
  };

  // Stands for host memory that a loop fills, and which has the values after finish().
  struct Output : std::span<double> {
    explicit Output(std::span<double> host) : span(host) {}
    void finish() const {}
  };

  // Unnormalised transforms of each component of each chain, to and from modes().
  class RealFft {
   public:
    // A GPU that is given `at_once` makes only forward transforms, so many at a time.
    RealFft(const Lattice& lattice, int chains, int /*at_once*/ = 0)
        : lattice_(lattice),
          modes_each_(half_spectrum(lattice).volume),
          transform_(lattice.sides()),
          modes_(chains * lattice.components * modes_each_) {}

    // The size that `from` and `to` must have.
    [[nodiscard]] int64_t padded_values() const {
      return std::ssize(modes_) / modes_each_ * lattice_.volume;
    }
    portable::Phase* modes() { return modes_.data(); }
    void forward(const Loop& loop, double* from) {
      for_each_component(loop, [&](int64_t at, auto* own) { transform_.forward(from + at, own); });
    }
    void backward(const Loop& loop, double* to) {
      for_each_component(loop, [&](int64_t at, auto* own) { transform_.backward(own, to + at); });
    }

   private:
    template <class Work>
    void for_each_component(const Loop& loop, const Work& work) {
      loop.share(lattice_.components, [&](int64_t chain, int64_t component) {
        const int64_t number = chain * lattice_.components + component;
        work(number * lattice_.volume,
             reinterpret_cast<std::complex<double>*>(&modes_[number * modes_each_]));
      });
    }

    Lattice lattice_;
    int64_t modes_each_;
    RealTransform transform_;
    std::vector<portable::Phase> modes_;
  };

  // The same in place, for one complex number at each site of each chain.
  class ComplexFft {
   public:
    ComplexFft(const Lattice& lattice, int chains)
        : volume_(lattice.volume), transform_(lattice.sides()), values_(chains * volume_) {}

    double* values() { return &values_[0].re; }
    void in_place(const Loop& loop, bool forward) {
      loop.share(1, [&](int64_t chain, int64_t) {
        transform_.in_place(reinterpret_cast<std::complex<double>*>(&values_[chain * volume_]),
                            forward);
      });
    }

   private:
    int64_t volume_;
    ComplexTransform transform_;
    std::vector<Complex<double>> values_;
  };

  // run() calls work(part) for parts of a loop's chains, whose own loops may then overlap.
  struct LoopParts {
    template <class Work>
    void run(const Loop& loop, int64_t /*values_each*/, const Work& work) const {
      work(loop);
    }
  };

  // Sets the bonds of a cluster update, joins their ends in its forest, and flips its clusters.
  struct ClusterLabeller {
    template <class Real>
    void label_and_flip(const Loop& loop, const ClusterUpdate<Real>& update) const {
      const int64_t volume = update.lattice.volume;
      loop.for_each(1, [&](int64_t chain, int64_t) {
        std::iota(update.forest(chain).parents, update.forest(chain).parents + volume + 1, 0);
      });
      with_dimensions(update.lattice, [&]<int Dimensions>(std::integral_constant<int, Dimensions>) {
        loop.for_each(volume, [&](int64_t chain, int64_t site) {
          if (!update.takes_part(chain)) return;
          const Coordinates x = update.lattice.coordinates(site);
          update.join_bonds(chain, x, update.template bonds_at<Dimensions>(chain, x));
        });
      });
      loop.for_each(volume, [&](int64_t chain, int64_t site) {
        if (update.takes_part(chain)) update.flip(chain, site);
      });
    }
  };

  // Aligned, since JAX shares no other memory.
  static std::shared_ptr<void> allocate(int64_t bytes) {
    constexpr std::align_val_t alignment{64};
    return {::operator new(bytes, alignment),
            [](void* data) { ::operator delete(data, alignment); }};
  }
  // Either end may be in the host's memory. It returns once the copy is complete.
  static void copy(void* to, const void* from, int64_t bytes) { std::memcpy(to, from, bytes); }

  // Returns once all loops so far have ended. The GPU's run behind the host.
  static void wait() {}
};

template <class Real>
using HostChainStore = ChainStore<Real, Device::Array, HostArray>;

std::unique_ptr<Subdomain> make_subdomain(const SubdomainPlan& plan, int threads,
                                          InstructionSet instructions);

}  // namespace phisweep::cpu
