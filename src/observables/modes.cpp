// The amplitudes of chosen modes: sum phi(x) exp(-ikx)/sqrt(V), or with an axis's own standing
// waves.
#include <fmt/format.h>

#include "observables/extra_sums.hpp"

namespace phisweep {
namespace {

class Modes final : public FixedColumns {
 public:
  Modes(const Point& point, std::vector<Coordinates> waves)
      : FixedColumns(Reads::sums, names(point, waves)), waves_(std::move(waves)) {}

  void request(SumsLayout& layout) const override {
    std::ranges::copy(waves_, layout.waves.begin());
    request_sums<ModeSums>(layout, 2 * static_cast<int>(waves_.size()) * layout.lattice.components);
  }

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const std::span<const double> sums = requested_sums<ModeSums>(point, sample);
    const auto volume = static_cast<double>(point.lattice().volume);
    for (const size_t part : {0, 1}) {
      for (size_t at = part; at < sums.size(); at += 2) row.push_back(sums[at] / std::sqrt(volume));
    }
    const size_t each = sums.size() / waves_.size();
    for (size_t first = 0; first < sums.size(); first += each) {
      double power = 0;
      for (const double sum : sums.subspan(first, each)) power += sum * sum;
      row.push_back(power / volume);
    }
  }

 private:
  // An amplitude may turn as slowly as it likes, and a conserved one never does.
  static std::vector<Column> names(const Point& point, const std::vector<Coordinates>& waves) {
    const int64_t amplitudes = std::ssize(waves) * point.lattice().components;
    const bool conserved = point.conserves_m() && std::ranges::count(waves, Coordinates{}) > 0;
    return {{"mode_re", amplitudes, false},
            {"mode_im", amplitudes, false},
            {"mode_power", std::ssize(waves), !conserved}};
  }

  std::vector<Coordinates> waves_;
};

Json usual_waves(const Lattice& lattice) {
  Json waves = Json::array();
  for (int axis = 0; axis < lattice.dimensions; ++axis) {
    for (int mode = 1; mode <= std::min(2, lattice.side[axis] - 1); ++mode) {
      std::vector<int> wave(lattice.dimensions);
      wave[axis] = mode;
      waves.push_back(wave);
    }
  }
  return waves;
}

}  // namespace

Coordinates read_wave(const Value& list, const Lattice& lattice) {
  const std::vector<Value> numbers = list.list();
  if (std::ssize(numbers) != lattice.dimensions)
    list.expected(fmt::format("a mode number for each of the {} axes", lattice.dimensions));
  Coordinates wave{};
  for (int axis = 0; axis < lattice.dimensions; ++axis) {
    const int most = lattice.side[axis] - 1;
    const KeyRule range{
        .least = lattice.ends[axis].has_walls() ? 0 : -most, .most = most, .whole = true};
    wave[axis] =
        static_cast<int>(Value(numbers[axis].json(), numbers[axis].path(), range).number());
  }
  return wave;
}

ObservablePointer make_modes(const Section& options, const Point& point) {
  const Lattice& lattice = point.lattice();
  std::vector<Coordinates> waves;
  for (const Value& wave : options.get("waves", usual_waves(lattice)).list())
    waves.push_back(read_wave(wave, lattice));
  require_back_end_sums(options, lattice, 2 * std::ssize(waves) * lattice.components);
  return std::make_shared<Modes>(point, std::move(waves));
}

}  // namespace phisweep
