// Which kernel runs a shape, and the constants that it needs on the device.
#pragma once

#include "chain/chain_store.hpp"
#include "coupled_tiles.cuh"
#include "phisweep/detail/chain/regions.hpp"

namespace phisweep::gpu {

enum class Kernel { tiled, resident, general, coupled_tiles, motion, rows };

// The fields lie in `memory`, which is the shape's lattice or a padded subdomain of it.
inline Kernel choose_kernel(const Shape& shape, const Lattice& memory, GpuKernels allowed) {
  const bool whole = SweepOrder::is_whole(shape.lattice(), shape.precision);
  if (shape.equation != Equation::sampling) return Kernel::motion;
  if (RowOrder::applies_to(shape)) return Kernel::rows;
  if (shape.extended || shape.weighted) return Kernel::general;
  if (shape.sums.tables.any()) {
    const bool tuned =
        allowed == GpuKernels::tuned && !whole && has_coupled_tile_kernel(shape, memory);
    return tuned ? Kernel::coupled_tiles : Kernel::general;
  }
  const int64_t shared_bytes =
      whole ? shape.field_bytes() : with_real(shape.precision, [&]<class Real>(Real) {
        return with_tiling<Real>(shape.stencil(), [&]<class Stencil>(Stencil) {
          return BufferedTile<Stencil, Real>::buffer_size(shape.lattice().components) *
                 int64_t{sizeof(Real)};
        });
      });
  if (allowed == GpuKernels::general ||
      shared_bytes > device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)) {
    return Kernel::general;
  }
  return whole ? Kernel::resident : Kernel::tiled;
}

// Holds chains' fields and constants, and sweeps their tiles.
template <class Real>
class Sweeper {
 public:
  Sweeper(const Shape& shape, const Lattice& memory, int chains, GpuKernels allowed)
      : kernel(choose_kernel(shape, memory, allowed)),
        shape_(shape),
        memory_(memory),
        constants_(chains) {
    fields.zero(chains * memory.values() * sizeof(Real));
  }

  void set_chains(std::span<const Chain> chains) {
    host_constants_ = store_.constants_for(shape_, chains);
    constants_.write(0, host_constants_);
    if constexpr (std::is_same_v<Real, float>) {
      const bool sorted = kernel == Kernel::coupled_tiles && shape_.sums.tables.links;
      coupled_constants_ =
          sorted ? links_by_colour_.sort(chains, host_constants_, memory_) : constants_.data();
    }
  }

  int count() const { return static_cast<int>(host_constants_.size()); }
  const ChainConstants<Real>& first_constants() const { return host_constants_[0]; }

  Chains<Real> view() const {
    return {memory_,
            shape_.stencil(),
            shape_.generator,
            count(),
            constants_.data(),
            reinterpret_cast<Real*>(fields.data()),
            shape_.sums.tables,
            shape_.extended};
  }

  TileRange range(const Tile* tiles, int first, int count,
                  const Coordinates& largest_extent) const {
    return {tiles, first, count, largest_extent,
            tiles_are_full(shape_.lattice(), shape_.stencil(), sizeof(Real))};
  }

  void fill(int chain, const Fill& fill, const SubdomainLayout& layout) const {
    fill_field(layout, view().fields + chain * memory_.values(), fill, host_constants_[chain].key);
  }

  // `rounds` is that of a whole lattice, or empty.
  void sweep(const TileRange& tiles, const Rounds& rounds, const Pass& pass,
             uint64_t* accepted) const {
    if (kernel == Kernel::general) return sweep_general(view(), tiles, rounds, pass, accepted);
    if constexpr (std::is_same_v<Real, float>) {
      Chains<float> chains = view();
      chains.constants = coupled_constants_;
      if (kernel == Kernel::coupled_tiles)
        return sweep_coupled_tiles(chains, tiles, pass, accepted);
    }
    sweep_tiles(view(), tiles, pass, accepted, nullptr);
  }

  const Kernel kernel;
  DeviceArray<std::byte> fields;

 private:
  Shape shape_;
  Lattice memory_;
  std::vector<ChainConstants<Real>> host_constants_;
  DeviceArray<ChainConstants<Real>> constants_;
  ChainStore<Real, DeviceArray> store_;
  LinksByColour links_by_colour_;
  const ChainConstants<float>* coupled_constants_ = nullptr;
};

std::unique_ptr<Subdomain> make_subdomain(const SubdomainPlan& plan, GpuKernels allowed);

}  // namespace phisweep::gpu
