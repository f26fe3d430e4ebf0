// The field as a gravitational lens. The sky is the x-y plane, and the convergence is a weighted
// sum of |phi|^2 along the line of sight.
#pragma once

#include "chain/reductions.hpp"

namespace phisweep {

inline Lattice sky_of(const Lattice& lattice) { return {{lattice.side[0], lattice.side[1]}, 1}; }

template <class Real>
PHISWEEP_INLINE double convergence_at(const Real* field, int64_t values, int64_t pixels,
                                      int64_t pixel, double weight) {
  double kappa = 0;
  for (int64_t index = pixel; index < values; index += pixels)
    kappa += weight * field[index] * field[index];
  return kappa;
}

// Solves Laplacian psi = 2 (kappa - its mean), with lengths in pixels, between two unnormalised
// transforms.
PHISWEEP_INLINE double potential_per_convergence(const Lattice& sky, const portable::Phase* waves,
                                                 const Coordinates& mode) {
  if (mode[0] == 0 && mode[1] == 0) return 0;
  return -2 / (wave_number2(sky, waves, mode) * static_cast<double>(sky.volume));
}

// The field's part of each Lensing::Quantity. gamma2 is taken at plaquette centres.
PHISWEEP_INLINE std::array<double, Lensing::count> lensing_of_potential(const Lattice& sky,
                                                                        const double* psi,
                                                                        int64_t pixel, double kappa,
                                                                        double spacing) {
  const Coordinates place = sky.coordinates(pixel);
  const auto at = [&](int x, int y) {
    return psi[pixel + sky.hop(0, place[0], x) + sky.hop(1, place[1], y)];
  };
  std::array<double, Lensing::count> values{};
  values[Lensing::psi] = at(0, 0) * spacing * spacing;
  values[Lensing::alpha_x] = (at(1, 0) - at(-1, 0)) / 2 * spacing;
  values[Lensing::alpha_y] = (at(0, 1) - at(0, -1)) / 2 * spacing;
  values[Lensing::kappa] = kappa;
  values[Lensing::gamma1] = (at(1, 0) + at(-1, 0) - at(0, 1) - at(0, -1)) / 2;
  values[Lensing::gamma2] = at(1, 1) - at(1, 0) - at(0, 1) + at(0, 0);
  return values;
}

// The maps of the frames that are being measured, the first of which is number `first_frame`. As a
// reduction it makes the LensSums before the shells.
template <class Real>
struct LensMapsOfFrames {
  using Sums = std::array<double, LensSums::shells>;
  static constexpr int bundles = 4;
  static constexpr int bundle_pixels = 8 * partial_lanes;

  MeasuredFields<Real> in;
  Lattice sky;
  int64_t first_frame;
  double* kappa;
  double* psi;
  int partials = static_cast<int>(ceil_div<int64_t>(sky.volume, bundles* bundle_pixels));
  SumOptions options = in.layout.extras[kind_of<LensSums>].options;

  [[nodiscard]] PHISWEEP_INLINE double of_halos(int64_t map, int quantity, int64_t pixel) const {
    return in.references_of(first_frame + map, kind_of<LensSums>)[quantity * sky.volume + pixel];
  }

  [[nodiscard]] PHISWEEP_INLINE Sums lane(int64_t map, int partial, int bundle, int lane) const {
    const int64_t first = (int64_t{partial} * bundles + bundle) * bundle_pixels;
    const int64_t end = std::min(first + bundle_pixels, sky.volume);
    Sums sums{};
    for (int64_t pixel = first + lane; pixel < end; pixel += partial_lanes) {
      const auto of_field =
          lensing_of_potential(sky, psi + map * sky.volume, pixel, kappa[map * sky.volume + pixel],
                               options[LensSums::spacing]);
      const auto both = [&](int which) { return of_field[which] + of_halos(map, which, pixel); };
      const auto square = [&](int which) { return both(which) * both(which); };
      sums[LensSums::convergence] += both(Lensing::kappa);
      sums[LensSums::convergence2] += square(Lensing::kappa);
      sums[LensSums::deflection2] += square(Lensing::alpha_x) + square(Lensing::alpha_y);
      sums[LensSums::shear2] += square(Lensing::gamma1) + square(Lensing::gamma2);
    }
    return sums;
  }

  [[nodiscard]] PHISWEEP_INLINE ExactSum& total(int64_t map, int /*partial*/, int number) const {
    return in.total(first_frame + map, in.layout.extra(kind_of<LensSums>) + number);
  }

  struct Project {
    LensMapsOfFrames maps;

    PHISWEEP_INLINE void operator()(int64_t map, int64_t pixel) const {
      maps.kappa[map * maps.sky.volume + pixel] =
          convergence_at(maps.in.values(maps.first_frame + map, 0), maps.in.layout.lattice.values(),
                         maps.sky.volume, pixel, maps.options[LensSums::weight]);
    }
  };

  struct AddHalos {
    LensMapsOfFrames maps;

    PHISWEEP_INLINE void operator()(int64_t map, int64_t pixel) const {
      maps.kappa[map * maps.sky.volume + pixel] += maps.of_halos(map, Lensing::kappa, pixel);
    }
  };
};

struct SolveForPotential {
  Lattice sky, half;
  const portable::Phase* waves;
  portable::Phase* modes;

  PHISWEEP_INLINE void operator()(int64_t map, int64_t number) const {
    const double factor = potential_per_convergence(sky, waves, half.coordinates(number));
    portable::Phase& mode = modes[map * half.volume + number];
    mode = {mode.cos * factor, mode.sin * factor};
  }
};

// Makes the LensSums on either device, for up to `maps` frames at a time.
template <class Device>
class LensMeasurer {
 public:
  LensMeasurer(const Lattice& lattice, int maps) : sky_(sky_of(lattice)), fft_(sky_, maps) {
    const auto upload = [](auto& array, const auto& values) {
      array.zero(values.size());
      array.write(0, values);
    };
    const ShellTable table(sky_);
    partial_count_ = static_cast<int>(table.partials.size());
    upload(modes_, table.modes);
    upload(partials_, table.partials);
    upload(waves_, lowest_waves(sky_));
    kappa_.zero(fft_.padded_values());
    psi_.zero(fft_.padded_values());
  }

  // The loop's chains, and the frames of reduce(reduction), count from `first_frame`.
  template <class Real, class Reduce>
  void measure(const typename Device::Loop& loop, const MeasuredFields<Real>& in,
               int64_t first_frame, const Reduce& reduce) {
    using Maps = LensMapsOfFrames<Real>;
    const Maps maps{in, sky_, first_frame, kappa_.data(), psi_.data()};
    const Lattice half = half_spectrum(sky_);
    loop.for_each(sky_.volume, typename Maps::Project{maps});
    fft_.forward(loop, kappa_.data());
    loop.for_each(half.volume, SolveForPotential{sky_, half, waves_.data(), fft_.modes()});
    fft_.backward(loop, psi_.data());
    reduce(maps);
    loop.for_each(sky_.volume, typename Maps::AddHalos{maps});
    fft_.forward(loop, kappa_.data());
    reduce(ShellReduction<Real>{in, fft_.modes(), first_frame, modes_.data(), partials_.data(),
                                partial_count_, half.volume,
                                in.layout.extra(kind_of<LensSums>) + LensSums::shells, 1});
  }

 private:
  template <class T>
  using Array = typename Device::template Array<T>;

  Lattice sky_;
  typename Device::RealFft fft_;
  Array<double> kappa_, psi_;
  Array<portable::Phase> waves_;
  Array<int> modes_;
  Array<ShellPartial> partials_;
  int partial_count_;
};

}  // namespace phisweep
