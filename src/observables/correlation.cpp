// Two-point functions of sites and of slices along each axis, and their effective masses.
#include "observables/catalogue.hpp"
#include "observables/standard.hpp"

namespace phisweep {
namespace {

// arccosh((C(r-1) + C(r+1)) / 2C(r)) at index r. There is none at r = 0, nor at the last r unless
// periodicity gives C(r+1).
std::vector<Linearised> effective_masses(const std::vector<Linearised>& slices,
                                         const Lattice& lattice, int axis) {
  const auto last = static_cast<int>(slices.size()) - 1;
  std::vector<Linearised> masses{std::numeric_limits<double>::quiet_NaN()};
  for (int r = 1; r <= last; ++r) {
    const int next =
        lattice.ends[axis].is_periodic() ? std::min(r + 1, lattice.side[axis] - r - 1) : r + 1;
    if (next > last) break;
    masses.push_back(slices[r].value > 0 ? acosh((slices[r - 1] + slices[next]) / (2 * slices[r]))
                                         : masses[0]);
  }
  return masses;
}

class Correlation final : public Observable {
 public:
  explicit Correlation(int max_distance) : max_distance_(max_distance) {}

  void request(SumsLayout& layout) const override {
    layout.correlations = true;
    for (int axis = 0; axis < layout.lattice.dimensions; ++axis) {
      layout.max_distance[axis] = std::min(max_distance_, layout.lattice.side[axis] / 2);
    }
  }

  [[nodiscard]] std::vector<Column> columns(const Point& point) const override {
    std::vector<Column> columns;
    for (const char* name : {"correlation", "slice_correlation"}) {
      for (int axis = 0; axis < point.lattice().dimensions; ++axis) {
        columns.push_back({on_axis(name, axis), point.shape.sums.max_distance[axis] + 1});
      }
    }
    return columns;
  }

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const double* sums = sample.sums;
    const SumsLayout& layout = point.shape.sums;
    const auto volume = static_cast<double>(layout.lattice.volume);
    const auto pairs = [&](int axis, int r) {
      const int side = layout.lattice.side[axis];
      return layout.lattice.ends[axis].has_walls() ? volume / side * (side - r) : volume;
    };
    for (int axis = 0; axis < layout.lattice.dimensions; ++axis) {
      row.push_back(sums[SumsLayout::phi2] / volume);
      for (int r = 1; r <= layout.max_distance[axis]; ++r) {
        row.push_back(sums[layout.products(axis, r)] / pairs(axis, r));
      }
    }
    for (int axis = 0; axis < layout.lattice.dimensions; ++axis) {
      for (int r = 0; r <= layout.max_distance[axis]; ++r) {
        row.push_back(sums[layout.slice_products(axis, r)] / pairs(axis, r));
      }
    }
  }

  [[nodiscard]] std::vector<Derived> derive(const Point& point,
                                            const Averages& averages) const override {
    const std::string if_missing =
        "effective masses are null at r = 0, and where C(r) is not positive and convex";
    const Lattice& lattice = point.lattice();
    const Linearised disconnected = squared_order(point, averages);
    std::vector<Derived> derived;
    for (int axis = 0; axis < lattice.dimensions; ++axis) {
      const int side = lattice.side[axis];
      const double slice_sites = static_cast<double>(lattice.volume) / side;
      std::vector<Linearised> slices;
      std::vector<Linearised> connected_sites;
      std::vector<Linearised> connected_slices;
      for (int r = 0; r <= point.shape.sums.max_distance[axis]; ++r) {
        slices.push_back(averages.mean(on_axis("slice_correlation", axis), r));
        connected_sites.push_back(averages.mean(on_axis("correlation", axis), r) - disconnected);
        connected_slices.push_back(slices.back() - slice_sites * disconnected);
      }
      const auto add = [&](const char* name, const std::vector<Linearised>& values) {
        derived.push_back({on_axis(name, axis), values, true, if_missing});
      };
      add("effective_mass", effective_masses(slices, lattice, axis));
      add("connected_correlation", connected_sites);
      add("connected_slice_correlation", connected_slices);
      add("connected_effective_mass", effective_masses(connected_slices, lattice, axis));
    }
    return derived;
  }

  [[nodiscard]] std::vector<std::string> remarks(const Point& point,
                                                 const Summary& /*summary*/) const override {
    if (point.action.lambda <= 0) return {};
    return {"with lambda > 0, C(r) can oscillate, and effective masses need not reach a plateau"};
  }

 private:
  int max_distance_;
};

}  // namespace

ObservablePointer make_correlation(const Section& options, const Point& point) {
  const int longest = point.lattice().longest_side();
  return std::make_shared<Correlation>(options.get("max_distance", longest / 2).small_count());
}

}  // namespace phisweep
