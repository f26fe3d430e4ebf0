// The field, and the velocity, that a chain has at step 0.
#include <numeric>

#include "base/npy.hpp"
#include "chain/start_wave.hpp"
#include "driver/batch.hpp"

namespace phisweep {
namespace {

// The vortices' phase factor exp(i sum of q arg(x - x0)). It avoids libm, whose last bits vary.
Complex<double> winding(const Point& point, int64_t site) {
  const auto x = centred(point.lattice(), site, point.spacing);
  Complex<double> phase{1, 0};
  for (const auto& [centre, charge] : point.start.vortices) {
    const Complex<double> away{x[0] - centre[0], (x[1] - centre[1]) * (charge < 0 ? -1 : 1)};
    const Complex<double> turn = away * (away.norm() > 0 ? 1 / std::sqrt(away.norm()) : 0);
    for (int count = 0; count < std::abs(charge); ++count) phase = phase * turn;
  }
  return phase;
}

constexpr int64_t at_once = 1 << 18;

// write(first, values) changes the field.
template <class Write>
void shift_to(const std::vector<double>& mean, const Point& point, const FieldSource& fields,
              int chain, const Write& write) {
  const int64_t volume = point.lattice().volume;
  for (int64_t component = 0; component < std::ssize(mean); ++component) {
    const auto each_piece = [&](const auto& visit) {
      in_pieces<double>(volume, at_once, [&](int64_t first, std::span<double> values) {
        read_in_double(point.shape.precision, fields, chain, component * volume + first, values);
        visit(component * volume + first, values);
      });
    };
    double sum = 0;
    each_piece(
        [&](int64_t, auto values) { sum = std::accumulate(values.begin(), values.end(), sum); });
    each_piece([&](int64_t first, std::span<double> values) {
      for (double& value : values) value += mean[component] - sum / static_cast<double>(volume);
      write(first, values);
    });
  }
}

template <class Write>
void plant(const StartWave& wave, int64_t volume, const Write& write) {
  for (int component = 0; component < wave.components(); ++component) {
    in_pieces<double>(volume, at_once, [&](int64_t first, std::span<double> values) {
      for (int64_t site = first; double& value : values) value = wave.at(component, site++);
      write(component * volume + first, values);
    });
  }
}

}  // namespace

void start_chain(const PointStore& store, int replica, Ensemble& ensemble, int chain) {
  const Point& point = store.point();
  const int64_t count = point.lattice().values();
  const auto write = [&](int64_t first, std::span<const double> values) {
    with_real(point.shape.precision, [&]<class Real>(Real) {
      const std::vector<Real> rounded(values.begin(), values.end());
      ensemble.write_field(chain, first * int64_t{sizeof(Real)}, std::as_bytes(std::span(rounded)));
    });
  };

  if (store.start_file().empty()) {
    ensemble.fill(chain, point.start.fill(replica));
  } else {
    // The file holds one field for all replicas, or one for each.
    const NpyFile file(store.start_file(), point.lattice().dimensions);
    in_pieces<double>(count, at_once, [&](int64_t first, std::span<double> values) {
      file.read((file.count() == count ? 0 : replica * count) + first, values);
      write(first, values);
    });
  }

  const bool is_modulated = point.start.is_modulated(replica);
  if (is_modulated) plant(StartWave(point, replica), point.lattice().volume, write);

  const FieldSource fields = std::bind_front(&Ensemble::read_field, &ensemble);
  const bool is_cold =
      store.start_file().empty() && !is_modulated && point.start.fill(replica).deviation == 0;
  if (is_cold && point.start.is_cold_at_minimum())
    shift_to(point.start.minimum_off_axis, point, fields, chain, write);
  if (!point.start.vortices.empty()) {
    const int64_t volume = point.lattice().volume;
    in_pieces<double>(volume, at_once, [&](int64_t first, std::span<double> re) {
      std::vector<double> im(re.size());
      read_in_double(point.shape.precision, fields, chain, first, re);
      read_in_double(point.shape.precision, fields, chain, volume + first, im);
      for (int64_t at = 0; at < std::ssize(re); ++at) {
        const Complex<double> psi = Complex<double>{re[at], im[at]} * winding(point, first + at);
        re[at] = psi.re;
        im[at] = psi.im;
      }
      write(first, re);
      write(volume + first, im);
    });
  }

  shift_to(point.start.mean, point, fields, chain, write);

  if (point.start.thermal_velocities) {
    const Key key = chain_key(point, replica);
    in_pieces<double>(count, at_once, [&](int64_t first, std::span<double> velocities) {
      for (int64_t index = first; double& velocity : velocities) {
        velocity = std::sqrt(point.action.temperature) *
                   gaussian(philox(counter_at(index++, {0, Purpose::velocity, 0}, 0), key));
      }
      write(count + first, velocities);
    });
  }
}

}  // namespace phisweep
