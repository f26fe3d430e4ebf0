// S(k, omega) for k along x, from the history of the field's profile along x.
#include "base/fourier.hpp"
#include "observables/extra_sums.hpp"
#include "observables/kept_fields.hpp"
#include "observables/series_row.hpp"

namespace phisweep {
namespace {

class DynamicStructure final : public FixedColumns {
 public:
  DynamicStructure(const Shape& shape, int64_t bins)
      : FixedColumns(back_end_can_sum(shape, bins) ? Reads::sums : Reads::whole_field,
                     {{"profile_x", bins}}) {}

  void request(SumsLayout& layout) const override {
    if (!reads_field())
      request_sums<ProfileSums>(layout, layout.lattice.components * layout.lattice.side[0]);
  }

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const Lattice& lattice = point.lattice();
    const int side = lattice.side[0];
    if (!reads_field()) {
      for (const double sum : requested_sums<ProfileSums>(point, sample))
        row.push_back(sum * side / static_cast<double>(lattice.volume));
      return;
    }
    const size_t first = row.size();
    row.resize(first + int64_t{lattice.components} * side);
    for (int64_t index = 0; index < lattice.values(); ++index) {
      row[first + index / lattice.volume * side + index % side] +=
          sample.field[index] * side / static_cast<double>(lattice.volume);
    }
  }

  [[nodiscard]] std::vector<Result> digest(const Point& point,
                                           const FinishedChains& chains) const override {
    const int side = point.lattice().side[0];
    const auto times = static_cast<int64_t>(chains.series.rows);
    const double resolution =
        2 * std::numbers::pi / (point.motion.dt * static_cast<double>(point.schedule().steps()));
    const std::vector<Column> all = series_columns(point);
    const int64_t profile = place_of(all, "profile_x");
    std::vector<std::vector<double>> histories(point.replicas);  // each as [time][component][x]
    chains.series.for_each_row(0, times, row_width(all), [&](uint64_t, int replica, auto* row) {
      std::copy_n(row + profile, point.lattice().components * side,
                  std::back_inserter(histories[replica]));
    });
    std::vector<double> mean(times * side);
    const int modes = side / 2 + 1;
    BlockMeans peaks;  // of each k at omega >= 0, and then of each at omega <= 0
    for (const std::vector<double>& history : histories) {
      const std::vector<double> power = power_of(point, history, times);
      for (size_t place = 0; place < mean.size(); ++place)
        mean[place] += power[place] / point.replicas;
      std::vector<double> centres;
      for (const int sign : {1, -1}) {
        for (int k = 0; k < modes; ++k)
          centres.push_back(resolution * peak_of(power, times, side, k, sign).centre);
      }
      peaks.add(centres);
    }
    // The power of a real field is even in omega. That of psi is not, and all replicas together
    // decide on which side its peak lies.
    std::vector<Estimate> strongest;
    for (int k = 0; k < modes; ++k) {
      const bool negative =
          point.shape.equation == Equation::schroedinger &&
          peak_of(mean, times, side, k, -1).power > peak_of(mean, times, side, k, 1).power;
      strongest.push_back(peaks.at(negative ? modes + k : k));
    }
    std::vector<double> omega(times);
    const int64_t zero = times / 2;
    for (int64_t place = 0; place < times; ++place)
      omega[place] = resolution * static_cast<double>(place - zero);
    chains.save("dynamic_structure_factor", {times, side}, mean);
    chains.save("omega", {times}, omega);
    return {{"peak_frequency", strongest, true}};
  }

 private:
  // S as [omega, rising][k], for waves exp(i k x - i omega t). Its sum over omega is the time mean
  // of |sum phi exp(-ikx)|^2 / V, weighted by the square of Hann's window.
  static std::vector<double> power_of(const Point& point, const std::vector<double>& history,
                                      int64_t times) {
    const Lattice& lattice = point.lattice();
    const int side = lattice.side[0];
    const int parts = point.shape.equation == Equation::schroedinger ? 2 : 1;
    const ComplexTransform transform({side, static_cast<int>(times)});
    constexpr double hann_mean_square = 0.375;
    const double weight = static_cast<double>(lattice.volume) /
                          std::pow(static_cast<double>(side * times), 2) / hann_mean_square;
    std::vector<double> power(times * side);
    std::vector<std::complex<double>> values(power.size());
    for (int component = 0; component < lattice.components; component += parts) {
      for (int64_t time = 0; time < times; ++time) {
        const double window =
            std::pow(std::sin(std::numbers::pi * (static_cast<double>(time) + 0.5) /
                              static_cast<double>(times)),
                     2);
        const double* profile = &history[(time * lattice.components + component) * side];
        for (int x = 0; x < side; ++x)
          values[time * side + x] =
              window * std::complex(profile[x], parts == 2 ? profile[side + x] : 0);
      }
      transform.in_place(values.data(), true);
      for (int64_t place = 0; place < times; ++place) {
        const int64_t mode = (times + times / 2 - place) % times;
        for (int k = 0; k < side; ++k)
          power[place * side + k] += weight * std::norm(values[mode * side + k]);
      }
    }
    return power;
  }

  struct Peak {
    double centre, power;  // the centre is in units of the resolution
  };

  // The highest peak among the omega of this sign, over k and -k.
  static Peak peak_of(const std::vector<double>& power, int64_t times, int side, int k, int sign) {
    const int64_t zero = times / 2;
    const auto at = [&](int64_t place) {
      return power[place * side + k] + power[place * side + (side - k) % side];
    };
    int64_t highest = zero;
    for (int64_t place = zero; place >= 0 && place < times; place += sign)
      highest = at(place) > at(highest) ? place : highest;
    double total = 0;
    double moment = 0;
    for (int64_t place = std::max<int64_t>(highest - 2, 0);
         place <= std::min(highest + 2, times - 1); ++place) {
      total += at(place);
      moment += at(place) * static_cast<double>(place - zero);
    }
    return {total > 0 ? moment / total : 0, total};
  }
};

}  // namespace

ObservablePointer make_dynamic_structure_factor(const Section& options, const Point& point) {
  if (point.shape.goal() != Goal::real_time)
    options.fail("needs real time; use it with phisweep evolve");
  const Lattice& lattice = point.lattice();
  if (!lattice.ends[0].is_periodic())
    options.fail(R"(is of plane waves along x, which must be periodic; use "modes")");
  return std::make_shared<DynamicStructure>(point.shape,
                                            int64_t{lattice.components} * lattice.side[0]);
}

}  // namespace phisweep
