#include "chain/weight.hpp"

#include <algorithm>
#include <cmath>

namespace phisweep {

Weight::Weight(double from, double to, std::vector<double> slopes)
    : from_(from),
      spacing_((to - from) / static_cast<double>(slopes.size() - 1)),
      slopes_(std::move(slopes)),
      values_(slopes_.size()),
      spreads_(slopes_.size()) {
  constexpr double least_bend = 0.02;  // of W, from one knot to the next
  for (size_t knot = 0; knot < slopes_.size(); ++knot) {
    if (knot > 0)
      values_[knot] = values_[knot - 1] + (slopes_[knot - 1] + slopes_[knot]) / 2 * spacing_;
    const size_t below = knot - std::min<size_t>(knot, 2);
    const size_t above = std::min(knot + 2, slopes_.size() - 1);
    const double bend =
        (slopes_[above] - slopes_[below]) * spacing_ / static_cast<double>(above - below);
    spreads_[knot] = std::sqrt(std::abs(bend) + least_bend) / spacing_;
  }
  const double least = std::ranges::min(values_);
  for (double& value : values_) value -= least;
}

Weight::Local Weight::at(double x) const {
  const auto last = static_cast<double>(slopes_.size() - 1);
  const double place = x > from_ ? std::min((x - from_) / spacing_, last) : 0;
  const auto knot = static_cast<size_t>(std::min(place, last - 1));
  const double part = place - static_cast<double>(knot);
  const auto between = [&](const std::vector<double>& all) {
    return all[knot] + part * (all[knot + 1] - all[knot]);
  };
  const double slope = between(slopes_);
  return {values_[knot] + (slopes_[knot] + slope) / 2 * part * spacing_, slope, between(spreads_)};
}

std::vector<double> Weight::table() const {
  std::vector<double> rows;
  for (size_t knot = 0; knot < slopes_.size(); ++knot)
    rows.insert(rows.end(),
                {from_ + static_cast<double>(knot) * spacing_, values_[knot], slopes_[knot]});
  return rows;
}

}  // namespace phisweep
