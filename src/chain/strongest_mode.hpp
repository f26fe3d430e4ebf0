// Finds the mode k != 0 of greatest power in each of some fields, on either device. It needs only a
// device's loop and its transforms, so an updater can use it as well as a measurer.
#pragma once

#include "chain/shells.hpp"

namespace phisweep {

// The mode numbers of a place in the half spectrum, each above -side/2 and at most side/2. Of k and
// -k, which are one wave, it is the one whose first number that has a sign is positive.
PHISWEEP_INLINE Coordinates signed_waves(const Lattice& lattice, Coordinates n) {
  int leading = 0;
  PHISWEEP_UNROLL
  for (int axis = 0; axis < max_dimensions; ++axis) {
    if (2 * n[axis] == lattice.side[axis]) continue;
    if (2 * n[axis] > lattice.side[axis]) n[axis] -= lattice.side[axis];
    if (leading == 0) leading = n[axis];
    if (leading < 0) n[axis] = -n[axis];
  }
  return n;
}

// The spectra of some fields, and the strongest mode of each. It points into the device's memory.
struct Spectra {
  // A rank holds a power in its upper bits and a mode in the lower ones, so the greatest rank names
  // the strongest mode. The power keeps 24 bits: modes that differ only by a transform's rounding
  // then tie, and every device picks the first.
  using Rank = unsigned long long;  // NOLINT(google-runtime-int): the type of CUDA's atomics
  static constexpr int mode_bits = 30;
  static constexpr Rank mode_mask = (Rank{1} << mode_bits) - 1;

  Lattice lattice, half;
  const portable::Phase* modes;  // as [field][component][mode]
  Rank* ranks;

  [[nodiscard]] PHISWEEP_INLINE double power(int64_t field, int mode) const {
    double sum = 0;
    for (int component = 0; component < lattice.components; ++component) {
      const auto [re, im] = modes[(field * lattice.components + component) * half.volume + mode];
      sum += fma(re, re, im * im);
    }
    return sum;
  }
  [[nodiscard]] PHISWEEP_INLINE Rank rank(int64_t field, int mode) const {
    constexpr int dropped = mode_bits - 1;  // The sign's bit makes up the rest.
    const Rank rounded = std::bit_cast<Rank>(power(field, mode)) + (Rank{1} << (dropped - 1));
    return rounded >> dropped << mode_bits | (mode_mask - mode);
  }
  [[nodiscard]] PHISWEEP_INLINE int strongest(int64_t field) const {
    return static_cast<int>(mode_mask - (ranks[field] & mode_mask));
  }
  [[nodiscard]] PHISWEEP_INLINE Coordinates waves(int mode) const {
    return signed_waves(lattice, half.coordinates(mode));
  }
};

// Copies a field for its transform, and clears its rank.
template <class Real>
struct StageField {
  static constexpr int each = 4;

  const Real* from;
  double* to;
  Spectra::Rank* ranks;
  int64_t values;
  int64_t threads = ceil_div<int64_t>(values, each);

  PHISWEEP_INLINE void operator()(int64_t field, int64_t thread) const {
    if (thread == 0) ranks[field] = 0;
    std::array<Real, each> own;
    PHISWEEP_UNROLL
    for (int number = 0; number < each; ++number)
      own[number] = from[field * values + std::min(thread + number * threads, values - 1)];
    PHISWEEP_UNROLL
    for (int number = 0; number < each; ++number) {
      if (const int64_t at = thread + number * threads; at < values)
        to[field * values + at] = own[number];
    }
  }
};

struct RankModes {
  static constexpr int each = 16;

  Spectra spectra;
  int last = static_cast<int>(spectra.half.volume) - 1;
  int threads = ceil_div(last, each);

  PHISWEEP_INLINE void operator()(int64_t field, int64_t thread) const {
    Spectra::Rank best = 0;
    PHISWEEP_UNROLL
    for (int number = 0; number < each; ++number) {
      const int mode = 1 + static_cast<int>(thread) + number * threads;
      const Spectra::Rank own = spectra.rank(field, mode < last ? mode : last);
      best = own > best ? own : best;
    }
    Spectra::Rank* const all = spectra.ranks + field;
#ifdef __CUDA_ARCH__
    if (best > *all) atomicMax(all, best);
#else
    Spectra::Rank seen = __atomic_load_n(all, __ATOMIC_RELAXED);
    while (best > seen && !__atomic_compare_exchange_n(all, &seen, best, true, __ATOMIC_RELAXED,
                                                       __ATOMIC_RELAXED)) {
    }
#endif
  }
};

// How many fields fill one batch of a GPU's transforms.
inline int fields_at_once(const Lattice& lattice) {
  return std::max(spectra_at_once(lattice) / lattice.components, 1);
}

// For a lattice of at most 2^30 sites.
template <class Device>
class ModeFinder {
 public:
  ModeFinder(const Lattice& lattice, int most_fields)
      : lattice_(lattice),
        half_(half_spectrum(lattice)),
        fft_(lattice, most_fields,
             std::min(fields_at_once(lattice) * lattice.components, spectra_at_once(lattice))) {
    values_.zero(fft_.padded_values());
    ranks_.zero(most_fields);
  }

  // The loop's chains number the fields. The result holds until the next call.
  template <class Real>
  Spectra find(const typename Device::Loop& loop, const Real* fields) {
    const StageField<Real> stage{fields, values_.data(), ranks_.data(), lattice_.values()};
    loop.for_each(stage.threads, stage);
    fft_.forward(loop, values_.data());
    const RankModes search{{lattice_, half_, fft_.modes(), ranks_.data()}};
    loop.for_each(search.threads, search);
    return search.spectra;
  }

 private:
  Lattice lattice_, half_;
  typename Device::RealFft fft_;
  typename Device::template Array<double> values_;
  typename Device::template Array<Spectra::Rank> ranks_;
};

}  // namespace phisweep
