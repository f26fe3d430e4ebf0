#include "driver/weight_search.hpp"

#include <numeric>

#include "driver/weighted_ensemble.hpp"

namespace phisweep {
namespace {

// Between these two the walkers show how far a step moves them, which sets the knots' spacing.
constexpr uint64_t first_move = 2 * WeightedEnsemble::free_steps;
constexpr uint64_t last_move = 3 * WeightedEnsemble::free_steps;
constexpr double least_intervals = 16, most_intervals = 2048;
constexpr uint64_t steps_for_a_correction = 8;
constexpr uint64_t first_check = 1024;
constexpr uint64_t enough_crossings = 64;

// Gives each knot that is not `known` the slope of the nearest one that is.
void extrapolate(std::vector<double>& slopes, const std::vector<size_t>& known) {
  size_t nearest = 0;
  for (size_t knot = 0; knot < slopes.size() && !known.empty(); ++knot) {
    while (nearest + 1 < known.size() && known[nearest] + known[nearest + 1] < 2 * knot) ++nearest;
    slopes[knot] = slopes[known[nearest]];
  }
}

}  // namespace

WeightSearch::WeightSearch(const Multicanonical& range)
    : range_(range),
      weight_(range.from, range.to, {0, 0}),
      squared_moves_(range.pilot_replicas),
      crossings_(range, range.pilot_replicas) {}

void WeightSearch::take(std::span<const double> variables) {
  if (is_done_) return;
  if (++steps_ <= last_move) {
    for (size_t walker = 0; steps_ > first_move && walker < variables.size(); ++walker) {
      const double move = variables[walker] - last_variables_[walker];
      squared_moves_[walker] += move * move;
    }
    last_variables_.assign(variables.begin(), variables.end());
    if (steps_ == last_move) place_knots();
    return;
  }
  for (int walker = 0; const double variable : variables) {
    crossings_.take(walker++, variable);
    const double share = (variable - range_.from) / (range_.to - range_.from);
    if (share >= 0 && share < 1)
      ++counts_[static_cast<size_t>(share * static_cast<double>(counts_.size()))];
  }
  if (steps_ % steps_for_a_correction == 0) correct_slopes();
  is_done_ = steps_ >= range_.pilot_steps;
  if (!std::has_single_bit(steps_)) return;
  is_done_ |= steps_ >= first_check && has_converged();
  std::ranges::fill(recent_counts_, 0);
  crossings_.count = 0;
}

void WeightSearch::place_knots() {
  std::ranges::sort(squared_moves_);
  const double width =
      std::sqrt(squared_moves_[squared_moves_.size() / 2] / (2 * (last_move - first_move)));
  const double wanted = (range_.to - range_.from) / width;
  const auto intervals = static_cast<size_t>(
      wanted > least_intervals ? std::min(wanted, most_intervals) : least_intervals);
  counts_ = evidence_ = recent_counts_ = std::vector<double>(intervals);
  weight_ = {range_.from, range_.to, std::vector<double>(intervals + 1)};
}

void WeightSearch::correct_slopes() {
  const double prior_visits = getenv("PRIOR") ? atof(getenv("PRIOR")) : 16;
  const double kept = 1 - (getenv("FADE") ? atof(getenv("FADE")) : 2.0) * steps_for_a_correction /
                              static_cast<double>(steps_);
  for (size_t interval = 0; interval < counts_.size(); ++interval) {
    evidence_[interval] = kept * evidence_[interval] + counts_[interval];
    recent_counts_[interval] += counts_[interval];
  }
  const double spacing = (range_.to - range_.from) / static_cast<double>(counts_.size());
  std::vector<double> slopes = weight_.slopes();
  std::vector<size_t> known;
  for (size_t knot = 1; knot < counts_.size(); ++knot) {
    const double visits = evidence_[knot - 1] + evidence_[knot];
    if (visits == 0) continue;
    slopes[knot] -= 2 * (counts_[knot] - counts_[knot - 1]) / (visits + prior_visits) / spacing;
    known.push_back(knot);
  }
  extrapolate(slopes, known);
  weight_ = {range_.from, range_.to, std::move(slopes)};
  std::ranges::fill(counts_, 0);
}

bool WeightSearch::has_converged() const {
  const double mean = std::accumulate(recent_counts_.begin(), recent_counts_.end(), 0.0) /
                      static_cast<double>(recent_counts_.size());
  if (getenv("TRACE"))
    fprintf(stderr,
            "steps %lu knots %zu crossings %lu min/mean %.2f max/mean %.2f W(mid) %.2f W(from) "
            "%.2f W(to) %.2f\n",
            steps_, counts_.size(), crossings_.count, std::ranges::min(recent_counts_) / mean,
            std::ranges::max(recent_counts_) / mean,
            weight_.at((range_.from + range_.to) / 2).value, weight_.at(range_.from).value,
            weight_.at(range_.to).value);
  return crossings_.count >= enough_crossings && std::ranges::min(recent_counts_) > 0.3 * mean;
}

}  // namespace phisweep
