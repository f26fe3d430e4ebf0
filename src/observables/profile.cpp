// The means of phi, |phi|^2 and the energy in each slice across an axis.
#include "observables/extra_sums.hpp"

namespace phisweep {
namespace {

class Profile final : public FixedColumns {
 public:
  Profile(const Lattice& lattice, int axis)
      : FixedColumns(Reads::sums,
                     {{"profile_phi", int64_t{lattice.components} * lattice.side[axis], false},
                      {"profile_phi2", lattice.side[axis]},
                      {"profile_energy", lattice.side[axis]}}),
        axis_(axis) {}

  static int64_t sums(const Lattice& lattice, int axis) {
    return int64_t{lattice.components + 2} * lattice.side[axis];
  }

  void request(SumsLayout& layout) const override {
    request_sums<SliceSums>(layout, static_cast<int>(sums(layout.lattice, axis_)),
                            {static_cast<double>(axis_), 0});
  }

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const auto slice_sites = static_cast<double>(Lines(point.lattice(), axis_).count);
    for (const double sum : requested_sums<SliceSums>(point, sample))
      row.push_back(sum / slice_sites);
  }

 private:
  int axis_;
};

}  // namespace

ObservablePointer make_profile(const Section& options, const Point& point) {
  const Lattice& lattice = point.lattice();
  const auto* bounded = std::ranges::find_if_not(lattice.ends, &AxisEnds::is_periodic);
  const auto usual = lattice.is_periodic() ? 0 : bounded - lattice.ends.begin();
  const int axis = read_axis(options.get("axis", std::string(1, axis_names[usual])), lattice);
  require_back_end_sums(options, lattice, Profile::sums(lattice, axis));
  return std::make_shared<Profile>(lattice, axis);
}

}  // namespace phisweep
