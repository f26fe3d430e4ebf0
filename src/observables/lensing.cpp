// The field as a gravitational lens, added to some fixed halos. Its convergence is `strength` times
// the integral of |phi|^2 along the line of sight; the sky is the x-y plane.
#include <numeric>

#include "chain/field_lens.hpp"
#include "couplings/halos.hpp"
#include "observables/extra_sums.hpp"
#include "observables/spectrum.hpp"

namespace phisweep {
namespace {

class FieldLens final : public FixedColumns {
 public:
  FieldLens(const Point& point, const Lattice& sky, double strength, HaloList list)
      : FixedColumns(back_end_can_sum(point.shape, shells_of(sky), Lensing::count * sky.volume)
                         ? Reads::sums
                         : Reads::whole_field,
                     {{"convergence"},
                      {"convergence2"},
                      {"deflection2"},
                      {"shear2"},
                      {"convergence_spectrum", shells_of(sky)}}),
        sky_(sky),
        spacing_(point.spacing),
        weight_(strength * std::pow(spacing_, point.lattice().dimensions - 2)),
        halos_(std::move(list.halos)),
        notes_(std::move(list.notes)),
        spectrum_(sky_) {}

  [[nodiscard]] bool needs_whole_field() const override { return true; }

  void request(SumsLayout& layout) const override {
    if (reads_field()) return;
    request_sums<LensSums>(layout, LensSums::shells + shells_of(sky_), {weight_, spacing_},
                           Lensing::count * sky_.volume);
  }

  void set_references(const SumsLayout& layout, const References& chain) const override {
    if (!reads_field()) chain.write(layout.extras[kind_of<LensSums>].first_reference, halo_maps());
  }

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const auto pixels = static_cast<double>(sky_.volume);
    if (!reads_field()) {
      const std::span sums = requested_sums<LensSums>(point, sample);
      for (const double sum : sums.first(LensSums::shells)) row.push_back(sum / pixels);
      row.insert(row.end(), sums.begin() + LensSums::shells, sums.end());
      return;
    }
    const std::vector<double> maps = maps_of(point.lattice(), sample.field);
    const auto map = [&](int quantity) {
      return std::span(maps).subspan(quantity * sky_.volume, sky_.volume);
    };
    const auto mean_square = [&](int quantity) {
      const std::span values = map(quantity);
      return std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / pixels;
    };
    const std::span kappa = map(Lensing::kappa);
    row.push_back(std::accumulate(kappa.begin(), kappa.end(), 0.0) / pixels);
    row.push_back(mean_square(Lensing::kappa));
    row.push_back(mean_square(Lensing::alpha_x) + mean_square(Lensing::alpha_y));
    row.push_back(mean_square(Lensing::gamma1) + mean_square(Lensing::gamma2));
    spectrum_.append_shell_power(kappa, row);
  }

  [[nodiscard]] std::vector<Derived> derive(const Point& /*point*/,
                                            const Averages& averages) const override {
    const Linearised mean = averages.mean("convergence");
    return {{"convergence_scatter2", {averages.mean("convergence2") - mean * mean}}};
  }

  [[nodiscard]] std::vector<Result> digest(const Point& point,
                                           const FinishedChains& chains) const override {
    if (!point.save_field) return {};
    std::vector<double> all;
    for (int replica = 0; replica < point.replicas; ++replica) {
      const std::vector<double> maps = maps_of(point.lattice(), chains.last_field(replica));
      all.insert(all.end(), maps.begin(), maps.end());
    }
    chains.save("lensing", site_shape(sky_, {point.replicas, Lensing::count}), all);
    return {};
  }

  [[nodiscard]] Names remarks(const Point& /*point*/, const Summary& /*summary*/) const override {
    return notes_;
  }

 private:
  // The halos' part of the maps, computed on first use. gamma2 is taken at plaquette centres.
  [[nodiscard]] const std::vector<double>& halo_maps() const {
    std::call_once(halos_mapped_, [&] {
      halo_maps_.resize(Lensing::count * sky_.volume);
      for (int64_t pixel = 0; pixel < sky_.volume; ++pixel) {
        const auto x = centred(sky_, pixel, spacing_);
        auto values = lensing_at(halos_, x[0], x[1]);
        values[Lensing::gamma2] =
            lensing_at(halos_, x[0] + spacing_ / 2, x[1] + spacing_ / 2)[Lensing::gamma2];
        for (int quantity = 0; quantity < Lensing::count; ++quantity)
          halo_maps_[quantity * sky_.volume + pixel] = values[quantity];
      }
    });
    return halo_maps_;
  }

  [[nodiscard]] std::vector<double> potential_from(std::vector<double> values) const {
    const Lattice half = half_spectrum(sky_);
    const std::vector<portable::Phase> waves = lowest_waves(sky_);
    std::vector<std::complex<double>> modes(half.volume);
    spectrum_.transform().forward(values.data(), modes.data());
    for (int64_t mode = 0; mode < half.volume; ++mode)
      modes[mode] *= potential_per_convergence(sky_, waves.data(), half.coordinates(mode));
    spectrum_.transform().backward(modes.data(), values.data());
    return values;
  }

  // The maps of the field and the halos together, as [quantity][pixel].
  [[nodiscard]] std::vector<double> maps_of(const Lattice& lattice,
                                            std::span<const double> field) const {
    std::vector<double> kappa(sky_.volume);
    for (int64_t pixel = 0; pixel < sky_.volume; ++pixel)
      kappa[pixel] = convergence_at(field.data(), lattice.values(), sky_.volume, pixel, weight_);
    const std::vector<double> psi = potential_from(kappa);
    std::vector<double> maps = halo_maps();
    for (int64_t pixel = 0; pixel < sky_.volume; ++pixel) {
      const auto values = lensing_of_potential(sky_, psi.data(), pixel, kappa[pixel], spacing_);
      for (int quantity = 0; quantity < Lensing::count; ++quantity)
        maps[quantity * sky_.volume + pixel] += values[quantity];
    }
    return maps;
  }

  Lattice sky_;
  double spacing_, weight_;
  std::vector<Halo> halos_;
  Names notes_;
  Spectrum spectrum_;
  mutable std::once_flag halos_mapped_;
  mutable std::vector<double> halo_maps_;
};

}  // namespace

ObservablePointer make_lensing(const Section& options, const Point& point) {
  if (point.lattice().dimensions < 2) options.fail("needs 2 dimensions or more");
  const double strength = options["strength"].number();
  HaloList all = read_halos(options, point.directory);
  for (const Halo& halo : all.halos) {
    // From the nearest pixel, in pixels.
    const auto offset = [&](int axis) {
      return std::abs(std::remainder(halo.centre[axis] / point.spacing, 1));
    };
    if (halo.rcore == 0 && offset(0) == offset(1) && (offset(0) == 0 || offset(0) == 0.5)) {
      options.fail(
          "halos",
          "an sis, like any halo without a core, is infinite at its centre, which lies on a pixel "
          "or its corner; move it a little, or give it a core");
    }
  }
  return std::make_shared<FieldLens>(point, sky_of(point.lattice()), strength, std::move(all));
}

}  // namespace phisweep
