// Reductions, as in reductions.hpp, that resolve the field in space: by slices, and by modes.
// `Fields` is a MeasuredFields.
#pragma once

#include "chain/site_functions.hpp"
#include "chain/stretch_order.hpp"
#include "phisweep/detail/model/site_terms.hpp"

namespace phisweep {

// A partial is one component of up to 1024 sites of one slice, dealt to the lanes in turn.
template <class Fields>
struct SliceReduction {
  enum Sum { phi, phi2, energy };
  using Sums = std::array<double, 3>;
  static constexpr int bundles = 1;

  Fields in;
  int64_t first_place = in.layout.extra(kind_of<SliceSums>);
  int axis = static_cast<int>(in.layout.extras[kind_of<SliceSums>].options[0]);
  Lines lines{in.layout.lattice, axis};
  int bins = in.layout.lattice.components * lines.length;
  int partials = bins * static_cast<int>(ceil_div<int64_t>(lines.count, partial_sites));

  [[nodiscard]] PHISWEEP_INLINE Sums lane(int64_t frame, int partial, int /*bundle*/,
                                          int lane) const {
    using Real = std::remove_cvref_t<decltype(*in.fields)>;
    const Lattice& lattice = in.layout.lattice;
    const int64_t chain = frame % in.chains;
    const int component = partial % bins / lines.length;
    const int64_t first = int64_t{partial / bins} * partial_sites;
    Sums sums{};
    PHISWEEP_ROLLED
    for (int64_t line = first + lane; line < std::min(first + partial_sites, lines.count);
         line += partial_lanes) {
      const int64_t site = lines.start(line) + partial % lines.length * lines.stride;
      const double value = in.values(frame, component)[site];
      sums[phi] += value;
      sums[phi2] += value * value;
      if (component != 0) continue;
      sums[energy] += SiteTerms<Real>{lattice, in.constants[chain].tables, in.values(frame, 0),
                                      lattice.coordinates(site), site}
                          .energy(in.actions[chain]);
    }
    return sums;
  }

  [[nodiscard]] PHISWEEP_INLINE ExactSum& total(int64_t frame, int partial, int number) const {
    const int place = number == phi
                          ? partial % bins
                          : bins + (number - phi2) * lines.length + partial % lines.length;
    return in.total(frame, first_place + place);
  }
};

// The conjugate of one of an axis's own modes, as it goes from site to site. Its mean square is 1.
class AxisWave {
 public:
  PHISWEEP_INLINE AxisWave(const Lattice& lattice, int axis, int mode, int x)
      : boundary_(lattice.ends[axis].boundary), size_(mode == 0 ? 1 : std::numbers::sqrt2) {
    const AxisModes modes(lattice, axis);
    const double k = 2 * std::numbers::pi * (mode + modes.shift) / modes.period;
    // A standing wave is even or odd about its wall.
    double from_wall = boundary_ == Boundary::neumann ? 0.5 : 0;
    if (boundary_ == Boundary::dirichlet) {
      from_wall = 1;
      size_ = -std::sqrt(4 * lattice.side[axis] / modes.period);
    }
    turn_ = turn_back(k);
    phase_ = turn_back(k * (x + from_wall));
  }

  [[nodiscard]] PHISWEEP_INLINE Complex<double> value() const {
    if (boundary_ < Boundary::neumann) return phase_;
    return {size_ * (boundary_ == Boundary::neumann ? phase_.re : phase_.im), 0};
  }
  PHISWEEP_INLINE void advance() { phase_ = phase_ * turn_; }

 private:
  Boundary boundary_;
  double size_;
  Complex<double> phase_{}, turn_{};
};

// Each component of each wave has the partials of a StretchOrder.
template <class Fields>
struct ModeReduction {
  using Sums = std::array<double, 2>;

  Fields in;
  int64_t first_place = in.layout.extra(kind_of<ModeSums>);
  StretchOrder order{in.layout.lattice};
  int partials = order.partials * (in.layout.extras[kind_of<ModeSums>].count / 2);
  int bundles = order.bundles;

  [[nodiscard]] PHISWEEP_INLINE Sums lane(int64_t frame, int partial, int bundle, int lane) const {
    const Lattice& lattice = in.layout.lattice;
    const int amplitude = partial / order.partials;
    const Coordinates& wave = in.layout.waves[amplitude / lattice.components];
    const Stretch<1> stretch(lattice, order, partial % order.partials, bundle, lane);
    if (!stretch.exists) return {};
    const auto* const line = in.values(frame, amplitude % lattice.components) + stretch.place;
    const int last = lattice.dimensions - 1;
    AxisWave along(lattice, last, wave[last], stretch.begin);
    Complex<double> sum{};
    for (int t = stretch.begin; t < stretch.end; ++t, along.advance())
      sum = sum.plus(line[t * order.layer], along.value());
    PHISWEEP_ROLLED
    for (int axis = 0, rest = stretch.place; axis < last; rest /= lattice.side[axis++])
      sum = sum * AxisWave(lattice, axis, wave[axis], rest % lattice.side[axis]).value();
    return {sum.re, sum.im};
  }

  [[nodiscard]] PHISWEEP_INLINE ExactSum& total(int64_t frame, int partial, int number) const {
    return in.total(frame, first_place + 2 * (partial / order.partials) + number);
  }
};

}  // namespace phisweep
