// The kernel that runs any reduction of chain/reductions.hpp, with a warp to each bundle of lanes.
#include "measurer.cuh"
#include "warp_sums.cuh"

namespace phisweep::gpu {
namespace {

// A block holds whole partials.
template <class Reduction>
__global__ __launch_bounds__(max_bundles* warp_lanes,
                             3) void reduction_kernel(const __grid_constant__ Reduction reduction,
                                                      int64_t frames) {
  constexpr size_t count = std::tuple_size_v<typename Reduction::Sums>;
  constexpr size_t padded_count = std::bit_ceil(count);
  __shared__ double bundle_sums[max_bundles][padded_count];
  const unsigned warp = threadIdx.x / warp_lanes;
  const unsigned lane = threadIdx.x % warp_lanes;
  const unsigned bundles = reduction.bundles;
  const int64_t among_all =
      int64_t{blockIdx.x} * (blockDim.x / warp_lanes / bundles) + warp / bundles;
  const int64_t frame = among_all / reduction.partials;
  const auto partial = static_cast<int>(among_all - frame * reduction.partials);

  std::array<double, padded_count> padded{};
  if (frame < frames) {
    const typename Reduction::Sums sums = reduction.lane(frame, partial, warp % bundles, lane);
#pragma unroll
    for (size_t number = 0; number < count; ++number) padded[number] = sums[number];
  }
  const double own = warp_sums(padded);
  constexpr int lanes_each = warp_lanes / padded_count;
  if (lane % lanes_each == 0) bundle_sums[warp][lane / lanes_each] = own;
  __syncthreads();

  // Each sum has a lane of its own, so that the atomic additions go out together.
  if (frame >= frames || warp % bundles != 0 || lane >= count) return;
  double total = 0;
  for (unsigned bundle = 0; bundle < bundles; ++bundle) total += bundle_sums[warp + bundle][lane];
  reduction.total(frame, partial, lane).add(total);
}

template <class Reduction>
void reduce(const Reduction& reduction, int64_t frames) {
  const int in_block = std::max(1, max_bundles / 2 / reduction.bundles);
  launch(reduction_kernel<Reduction>,
         {ceil_div<int64_t>(frames * reduction.partials, in_block),
          in_block * reduction.bundles * warp_lanes},
         reduction, frames);
}

// For a measurer that has room for the transforms of `at_once` frames.
template <class Batched, class Real>
void measure_in_batches(Batched& measurer, const MeasuredFields<Real>& in, int64_t frames,
                        int at_once) {
  for (int64_t first = 0; first < frames; first += at_once) {
    const auto count = static_cast<int>(std::min<int64_t>(at_once, frames - first));
    measurer.measure({count}, in, first, [&](const auto& reduction) { reduce(reduction, count); });
  }
}

// Copies `count` values, and fills the rest of the `room` with zeros.
template <class Real>
void to_double(const Real* from, int64_t count, double* to, int64_t room) {
  constexpr int each = 4;
  const int64_t threads = ceil_div<int64_t>(room, each);
  ChainLoop{1}.for_each(threads, [=] __device__(int64_t, int64_t thread) {
    Real values[each];
#pragma unroll
    for (int number = 0; number < each; ++number) {
      const int64_t index = thread + number * threads;
      values[number] = index < count ? from[index] : 0;
    }
#pragma unroll
    for (int number = 0; number < each; ++number) {
      if (const int64_t index = thread + number * threads; index < room) to[index] = values[number];
    }
  });
}

Lattice one_component(const Lattice& lattice) { return {lattice.sides(), 1}; }

}  // namespace

template <class Real>
Measurer<Real>::Shells::Shells(const Lattice& lattice, const ShellTable& table)
    : at_once(spectra_at_once(lattice)),
      partial_count(static_cast<int>(table.partials.size())),
      fft(one_component(lattice), at_once, at_once),
      values(fft.padded_values()),
      modes(table.modes),
      partials(table.partials) {}

template <class Real>
Measurer<Real>::Measurer(const Shape& shape, int most_chains)
    : shape_(shape), by_rows_(RowOrder::applies_to(shape)), actions_(most_chains) {
  if (has_sums<ShellPower>(shape.sums))
    shells_.emplace(shape.lattice(), shell_table_of(shape.sums));
  if (has_sums<LensSums>(shape.sums))
    lens_.emplace(shape.lattice(), transforms_at_once(sky_of(shape.lattice())));
  if (has_sums<ModulationSums>(shape.sums))
    modulation_.emplace(shape.lattice(), fields_at_once(shape.lattice()));
  references.zero(sizeof(double) * most_chains * shape.sums.references);
}

template <class Real>
void Measurer<Real>::set_chains(std::span<const Chain> chains) {
  if (shape_.sums.extra_count > 0) actions_.write(0, actions_of(chains));
}

template <class Real>
void Measurer<Real>::measure(const Frames<Real>& frames, const Chains<Real>& chains,
                             const TileRange& all_tiles, const Real* velocities,
                             const portable::Phase* waves) {
  const SumsLayout& layout = shape_.sums;
  const Lattice& lattice = layout.lattice;
  const MeasuredFields<Real> in{layout,
                                shape_.stencil(),
                                frames.fields,
                                velocities,
                                frames.accumulators,
                                chains.count,
                                actions_.data(),
                                chains.constants,
                                waves,
                                reinterpret_cast<const double*>(references.data())};
  const auto run = [&](const auto& reduction) { reduce(reduction, frames.count); };
  if (by_rows_) {
    with_standard_reduction(in, run);
  } else {
    sum_sites(layout, frames, all_tiles, waves);
  }
  sum_coupled(layout, frames, all_tiles, chains);
  for (int axis = 0; layout.correlations && axis < lattice.dimensions; ++axis)
    sum_lines(layout, axis, Lines(lattice, axis), frames);
  for_each_extra_reduction(in, run);

  if (lens_) measure_in_batches(*lens_, in, frames.count, transforms_at_once(sky_of(lattice)));
  if (modulation_) measure_in_batches(*modulation_, in, frames.count, fields_at_once(lattice));

  const int64_t spectra = shells_ ? frames.count * lattice.components : 0;
  for (int64_t first = 0; first < spectra; first += shells_->at_once) {
    const int64_t count = std::min<int64_t>(shells_->at_once, spectra - first);
    to_double(frames.fields + first * lattice.volume, count * lattice.volume,
              shells_->values.data(), shells_->fft.padded_values());
    shells_->fft.forward({shells_->at_once}, shells_->values.data());
    reduce(ShellReduction<Real>{in, shells_->fft.modes(), first, shells_->modes.data(),
                                shells_->partials.data(), shells_->partial_count},
           count);
  }
}

template class Measurer<float>;
template class Measurer<double>;

}  // namespace phisweep::gpu
