#include "driver/start.hpp"

#include "base/npy_file.hpp"

namespace phisweep {
namespace {

constexpr int64_t sites_at_once = 1 << 18;

// The file holds one field for all replicas, or one for each.
template <class Real>
void load_field(const NpyFile& file, int64_t count, int replica, Ensemble& ensemble, int chain) {
  const int64_t start = file.count() == count ? 0 : replica * count;
  for (int64_t first = 0; first < count; first += sites_at_once) {
    std::vector<double> values(std::min(sites_at_once, count - first));
    file.read(start + first, values);
    const std::vector<Real> rounded(values.begin(), values.end());
    ensemble.write_field(chain, first * int64_t{sizeof(Real)}, std::as_bytes(std::span(rounded)));
  }
}

// exp(i sum of q arg(x - x0)), without libm.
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

template <class Real>
void imprint_vortices(const Point& point, Ensemble& ensemble, int chain) {
  const int64_t volume = point.lattice().volume;
  for (int64_t first = 0; first < volume; first += sites_at_once) {
    std::array<std::vector<Real>, 2> parts;
    const auto offset = [&](int part) { return (part * volume + first) * int64_t{sizeof(Real)}; };
    for (int part = 0; part < 2; ++part) {
      parts[part].resize(std::min(sites_at_once, volume - first));
      ensemble.read_field(chain, offset(part), std::as_writable_bytes(std::span(parts[part])));
    }
    for (int64_t at = 0; at < std::ssize(parts[0]); ++at) {
      const Complex<double> psi =
          Complex<double>{parts[0][at], parts[1][at]} * winding(point, first + at);
      parts[0][at] = static_cast<Real>(psi.re);
      parts[1][at] = static_cast<Real>(psi.im);
    }
    for (int part = 0; part < 2; ++part)
      ensemble.write_field(chain, offset(part), std::as_bytes(std::span(parts[part])));
  }
}

void draw_velocities(const Point& point, Key key, Ensemble& ensemble, int chain) {
  const int64_t count = point.lattice().values();
  for (int64_t first = 0; first < count; first += sites_at_once) {
    std::vector<double> velocities;
    for (int64_t index = first; index < std::min(first + sites_at_once, count); ++index) {
      velocities.push_back(std::sqrt(point.action.temperature) *
                           gaussian(philox(counter_at(index, {0, Purpose::velocity, 0}, 0), key)));
    }
    ensemble.write_field(chain, (count + first) * int64_t{sizeof(double)},
                         std::as_bytes(std::span(velocities)));
  }
}

}  // namespace

void start_chain(const Point& point, int replica, const fs::path& file, Ensemble& ensemble,
                 int chain) {
  if (file.empty()) ensemble.fill(chain, point.start.fill(replica));
  with_real(point.shape.precision, [&]<class Real>(Real) {
    if (!file.empty())
      load_field<Real>(NpyFile(file), point.lattice().values(), replica, ensemble, chain);
    if (!point.start.vortices.empty()) imprint_vortices<Real>(point, ensemble, chain);
  });
  if (point.start.thermal_velocities)
    draw_velocities(point, chain_key(point, replica), ensemble, chain);
}

}  // namespace phisweep
