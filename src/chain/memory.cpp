// How much memory chains need, and how many fit.
#include "phisweep/backend.hpp"
#include "phisweep/detail/chain/hmc.hpp"

namespace phisweep {

int64_t sample_bytes(const Shape& shape) {
  const bool copied = SweepOrder::is_whole(shape.lattice(), shape.precision);
  return (copied ? shape.field_bytes() : 0) +
         shape.sums.accumulators() * int64_t{sizeof(ExactSum) + sizeof(double)} +
         shape.sums.size() * int64_t{sizeof(double)};
}

int64_t ensemble_bytes(const Shape& shape, int chains) {
  const Lattice& lattice = shape.lattice();
  int64_t tables =
      SweepOrder::tile_count(lattice, shape.stencil(), shape.precision) * int64_t{sizeof(Tile)};
  for (const int side : lattice.sides()) tables += side * int64_t{sizeof(portable::Phase)};
  int64_t each = shape.field_bytes() + sample_bytes(shape);
  // Chains of different points may each have tables of their own, and a GPU may hold links twice.
  each += (shape.sums.tables.links ? 2 : 1) * lattice.volume * bytes_of(shape.precision) *
          shape.sums.tables.values_per_site(lattice);
  if (shape.equation != Equation::sampling) {
    each += 2 * shape.field_bytes();
    tables += 2 * shape.field_bytes() * transforms_at_once(lattice);
  }
  if (shape.clusters) each += 8 * lattice.volume;
  if (shape.hmc) {
    // Three arrays of doubles and up to two of modes; the transforms' padding and work space.
    const int64_t component = 24 * lattice.volume + 32 * half_spectrum(lattice).volume;
    each += component * lattice.components;
    tables += 2 * component * transforms_at_once(lattice);
  }
  return tables + chains * each;
}

int chains_that_fit(const Shape& shape, int64_t free_bytes, int most) {
  const int64_t tables = ensemble_bytes(shape, 0);
  const int64_t room = free_bytes - sample_buffer_bytes - tables;
  return static_cast<int>(std::clamp<int64_t>(room / (ensemble_bytes(shape, 1) - tables), 1, most));
}

int Backend::chains_at_once(const Shape& shape) const {
  return chains_that_fit(shape, free_bytes(), chains_to_fill(shape));
}

}  // namespace phisweep
