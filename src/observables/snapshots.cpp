// Stores fields for the user, and computes nothing from them.
#include <fmt/format.h>

#include "observables/kept_fields.hpp"

namespace phisweep {
namespace {

class Snapshots final : public FieldArchiver {
 public:
  using FieldArchiver::FieldArchiver;

  [[nodiscard]] bool needs_whole_field() const override { return false; }
  [[nodiscard]] std::vector<std::string> remarks(const Point& point,
                                                 const Summary& summary) const override {
    const double tau = summary.slowest.tau;
    // An estimate of tau is never below 0.5, so noise alone would put every = 1 under 2 tau.
    if (!point.is_stationary() || !(static_cast<double>(every_) + 0.2 < 2 * tau)) return {};
    return {fmt::format(
        "snapshots are under 2 tau apart, and so are correlated; raise their \"every\" to {}",
        std::ceil(2 * tau))};
  }
};

}  // namespace

ObservablePointer make_snapshots(const Section& options, const Point& point) {
  if (point.schedule().bin > 1) {
    options.fail(
        "snapshots belong to single rows, which schedule.bin averages; remove one of them");
  }
  return std::make_shared<Snapshots>("snapshots.npy", options["every"].count());
}

}  // namespace phisweep
