// Makes the ModulationSums. A transform's last bits depend on the device, so it only names the
// strongest mode. That mode's amplitude is then summed directly, with the same bits everywhere.
#pragma once

#include "chain/reductions.hpp"
#include "chain/strongest_mode.hpp"

namespace phisweep {

// The frames of these reductions count from `first_frame`.
template <class Real>
struct StrongestAmplitude {
  using Sums = std::array<double, 2>;

  MeasuredFields<Real> in;
  Spectra spectra;
  int64_t first_frame;
  int64_t first_place = in.layout.extra(kind_of<ModulationSums>) + ModulationSums::amplitudes;
  StretchOrder order{in.layout.lattice};
  int partials = order.partials * in.layout.lattice.components;
  int bundles = order.bundles;

  [[nodiscard]] PHISWEEP_INLINE Sums lane(int64_t frame, int partial, int bundle, int lane) const {
    const Lattice& lattice = in.layout.lattice;
    const Stretch<1> stretch(lattice, order, partial % order.partials, bundle, lane);
    if (!stretch.exists) return {};
    const Coordinates n = spectra.waves(spectra.strongest(frame));
    const Coordinates x = lattice.coordinates(stretch.place + stretch.begin * order.layer);
    // Along the last axis the wave moves on by `stride` entries of its table at each site.
    const portable::Phase* waves = in.waves;
    Complex<double> across{1, 0};
    int turn = 0;
    int stride = 0;
    PHISWEEP_UNROLL
    for (int axis = 0; axis < max_dimensions; ++axis) {
      stride = lattice.wrap(axis, n[axis]);
      turn = static_cast<int>(int64_t{stride} * x[axis] % lattice.side[axis]);
      if (axis == lattice.dimensions - 1) break;
      across = across * Complex<double>{waves[turn].cos, waves[turn].sin};
      waves += lattice.side[axis];
    }
    const Real* const line =
        in.values(first_frame + frame, partial / order.partials) + stretch.place;
    Complex<double> sum{};
    for (int t = stretch.begin; t < stretch.end; ++t) {
      const double phi = line[t * order.layer];
      sum = {fma(phi, waves[turn].cos, sum.re), fma(phi, waves[turn].sin, sum.im)};
      turn += turn < order.length - stride ? stride : stride - order.length;
    }
    sum = sum * across;
    return {sum.re, sum.im};
  }

  [[nodiscard]] PHISWEEP_INLINE ExactSum& total(int64_t frame, int partial, int number) const {
    return in.total(first_frame + frame, first_place + 2 * (partial / order.partials) + number);
  }
};

// The tensor Q = sum of power(k) k k/|k|^2, over a shell around the strongest mode's |k|.
struct DirectionTensor {
  static constexpr int entries = max_dimensions * (max_dimensions + 1) / 2;
  using Sums = std::array<double, entries>;
  static constexpr int bundles = 4;
  static constexpr int bundle_modes = 32 * partial_lanes;
  static constexpr float half_width = 1.5;  // in units of the least wave number

  Spectra spectra;
  const float* lengths;  // of each mode, in those units
  ExactSum* tensors;
  int modes = static_cast<int>(spectra.half.volume);
  int partials = ceil_div(modes, bundles* bundle_modes);

  [[nodiscard]] PHISWEEP_INLINE Sums lane(int64_t frame, int partial, int bundle, int lane) const {
    const float centre = lengths[spectra.strongest(frame)];
    const int first = (partial * bundles + bundle) * bundle_modes;
    Sums sums{};
    for (int mode = first + lane; mode < first + bundle_modes && mode < modes;
         mode += partial_lanes) {
      if (mode > 0 && std::abs(lengths[mode] - centre) < half_width) add(frame, mode, sums);
    }
    return sums;
  }

  [[nodiscard]] PHISWEEP_INLINE ExactSum& total(int64_t frame, int /*partial*/, int number) const {
    return tensors[frame * entries + number];
  }

  // sqrt((d tr Q^2/(tr Q)^2 - 1)/(d - 1)), which is 0 for Q = 1 and 1 for Q = k k.
  [[nodiscard]] PHISWEEP_INLINE double alignment(int64_t frame) const {
    const int d = spectra.lattice.dimensions;
    double trace = 0;
    double squares = 0;
    for (int axis = 0, entry = 0; axis < d; ++axis) {
      for (int other = 0; other <= axis; ++other) {
        const double value = total(frame, 0, entry++).value();
        if (other == axis) trace += value;
        squares += (other == axis ? 1 : 2) * value * value;
      }
    }
    if (d == 1 || trace == 0) return d == 1 ? 1 : 0;
    const double excess = (d * squares / (trace * trace) - 1) / (d - 1);
    return excess < 0 ? 0 : std::sqrt(excess);
  }

 private:
  PHISWEEP_INLINE void add(int64_t frame, int mode, Sums& sums) const {
    const Coordinates n = spectra.waves(mode);
    std::array<double, max_dimensions> k{};
    double length2 = 0;
    PHISWEEP_UNROLL
    for (int axis = 0; axis < max_dimensions; ++axis) {
      k[axis] = static_cast<double>(n[axis]) / spectra.lattice.side[axis];
      length2 += k[axis] * k[axis];
    }
    const double weight = copies_of_mode(spectra.lattice, n) * spectra.power(frame, mode) / length2;
    PHISWEEP_UNROLL
    for (int axis = 0; axis < max_dimensions; ++axis) {
      PHISWEEP_UNROLL
      for (int other = 0; other <= axis; ++other)
        sums[axis * (axis + 1) / 2 + other] += weight * k[axis] * k[other];
    }
  }
};

// Stores the mode numbers and the alignment, and clears the tensor for the next frame.
template <class Real>
struct StoreDirection {
  MeasuredFields<Real> in;
  DirectionTensor tensor;
  int64_t first_frame;
  int64_t first_place = in.layout.extra(kind_of<ModulationSums>);

  PHISWEEP_INLINE void operator()(int64_t frame, int64_t /*index*/) const {
    const auto store = [&](int sum, double value) {
      in.total(first_frame + frame, first_place + sum).add(value);
    };
    const Coordinates n = tensor.spectra.waves(tensor.spectra.strongest(frame));
    PHISWEEP_UNROLL
    for (int axis = 0; axis < max_dimensions; ++axis) store(ModulationSums::waves + axis, n[axis]);
    // Rounding hides the transform's last bits.
    constexpr double steps = 1 << 16;
    store(ModulationSums::alignment, std::rint(tensor.alignment(frame) * steps) / steps);
    for (int entry = 0; entry < DirectionTensor::entries; ++entry)
      tensor.total(frame, 0, entry) = {};
  }
};

// On either device, for up to `frames` frames at a time.
template <class Device>
class ModulationMeasurer {
 public:
  ModulationMeasurer(const Lattice& lattice, int frames) : finder_(lattice, frames) {
    const Lattice half = half_spectrum(lattice);
    std::vector<float> lengths(half.volume);
    for (int64_t mode = 0; mode < half.volume; ++mode)
      lengths[mode] = static_cast<float>(length_of_mode(lattice, half.coordinates(mode)));
    lengths_.zero(lengths.size());
    lengths_.write(0, lengths);
    tensors_.zero(int64_t{frames} * DirectionTensor::entries);
  }

  // The loop's chains, and the frames of reduce(reduction), count from `first_frame`.
  template <class Real, class Reduce>
  void measure(const typename Device::Loop& loop, const MeasuredFields<Real>& in,
               int64_t first_frame, const Reduce& reduce) {
    const Spectra spectra = finder_.find(loop, in.values(first_frame, 0));
    reduce(StrongestAmplitude<Real>{in, spectra, first_frame});
    const DirectionTensor tensor{spectra, lengths_.data(), tensors_.data()};
    reduce(tensor);
    loop.for_each(1, StoreDirection<Real>{in, tensor, first_frame});
  }

 private:
  ModeFinder<Device> finder_;
  typename Device::template Array<float> lengths_;
  typename Device::template Array<ExactSum> tensors_;
};

}  // namespace phisweep
