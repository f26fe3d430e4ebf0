// What all back ends have in common: above all, how much memory chains need.
#include "chain/field_lens.hpp"
#include "chain/modulation_sums.hpp"
#include "chain/tasks.hpp"
#include "chain/updater.hpp"

namespace phisweep {

int64_t transform_plan_bytes(const Lattice& lattice, int transforms) {
  const auto has_large_factor = [](int side) {
    for (int factor = 2; factor <= 127; ++factor) {
      while (side % factor == 0) side /= factor;
    }
    return side > 1;
  };
  return (std::ranges::any_of(lattice.side, has_large_factor) ? 8 : 1) * 16 * lattice.volume *
         transforms;
}

int64_t sample_bytes(const Shape& shape) {
  const bool copied = SweepOrder::is_whole(shape.lattice(), shape.precision) ||
                      (RowOrder::applies_to(shape) && shape.field_bytes() <= max_on_chip_bytes);
  // One copy is measured while the next is made.
  return (copied ? 2 * shape.field_bytes() : 0) +
         shape.sums.accumulators() * int64_t{sizeof(ExactSum) + sizeof(double)} +
         shape.sums.size() * int64_t{sizeof(double)};
}

int64_t ensemble_bytes(const Shape& shape, int chains) {
  const Lattice& lattice = shape.lattice();
  int64_t shared =
      SweepOrder::tile_count(lattice, shape.stencil(), shape.precision) * int64_t{sizeof(Tile)};
  for (const int side : lattice.sides()) shared += side * int64_t{sizeof(portable::Phase)};
  int64_t each = shape.field_bytes() + sample_bytes(shape) + int64_t{8} * shape.sums.references;
  // Chains of different points may each have tables of their own, and a GPU may hold links twice.
  each += (shape.sums.tables.links ? 2 : 1) * lattice.volume * bytes_of(shape.precision) *
          shape.sums.tables.values_per_site(lattice);
  if (shape.weighted) each += shape.field_bytes();
  if (RowOrder::applies_to(shape))  // A GPU may sweep a copy that lies in groups.
    each += shape.field_bytes() / lattice.side[0] * 4 * RowLayout(shape, lattice).groups;
  if (has_sums<ShellPower>(shape.sums)) {
    // A CPU transforms one component of each chain at a time. A GPU transforms a batch of them, and
    // needs a second array of modes in 4D, and work space for its plan.
    const int64_t modes = half_spectrum(lattice).volume;
    each += 8 * lattice.volume + 16 * modes;
    shared += spectra_at_once(lattice) * (8 * lattice.volume + 32 * modes) + 4 * modes +
              transform_plan_bytes(lattice, spectra_at_once(lattice));
  }
  if (has_sums<ModulationSums>(shape.sums)) {
    // Likewise, but with all components of a field together.
    const int64_t modes = half_spectrum(lattice).volume;
    const int64_t tensor = DirectionTensor::entries * int64_t{sizeof(ExactSum)};
    each += lattice.components * (8 * lattice.volume + 16 * modes) + tensor;
    shared += (spectra_at_once(lattice) + lattice.components - 1) *
                  (8 * lattice.volume + 32 * modes + tensor) +
              4 * modes + transform_plan_bytes(lattice, spectra_at_once(lattice));
  }
  if (has_sums<LensSums>(shape.sums)) {
    // Two maps and their modes: a CPU has them for each chain, and a GPU for a batch of transforms.
    const Lattice sky = sky_of(lattice);
    each += 32 * sky.volume;
    shared += 32 * sky.volume * transforms_at_once(sky) +
              2 * transform_plan_bytes(sky, transforms_at_once(sky));
  }
  for (const Updater& updater : updaters()) {
    if (updater.equation != shape.equation || updater.memory == nullptr) continue;
    const MemoryNeed need = updater.memory(shape);
    each += need.each_chain;
    shared += need.shared;
  }
  return shared + chains * each;
}

int chains_that_fit(const Shape& shape, int64_t free_bytes, int most) {
  const int64_t shared = ensemble_bytes(shape, 0);
  const int64_t room = free_bytes - sample_buffer_bytes - shared;
  return static_cast<int>(std::clamp<int64_t>(room / (ensemble_bytes(shape, 1) - shared), 1,
                                              std::min(most, max_chains_together)));
}

int Backend::chains_at_once(const Shape& shape) const {
  return chains_that_fit(shape, free_bytes(), chains_to_fill(shape));
}

void Backend::perform(const Task& /*task*/) const {
  throw std::runtime_error(name() + " runs only chains");
}

void Backend::lens_maps(std::span<const Halo> halos, const LensGrid& grid,
                        std::span<double> maps) const {
  perform({LensMaps{halos, grid, maps}});
}

double Backend::transform_pair_seconds(const Shape& shape) const {
  double seconds = 0;
  perform({TimeTransforms{shape.lattice(), &seconds}});
  return seconds;
}

}  // namespace phisweep
