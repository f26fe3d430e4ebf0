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
constexpr double prior_visits = 32;  // They damp the first corrections.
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
  const double kept = 1 - 2.0 * steps_for_a_correction / static_cast<double>(steps_);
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
    // Where the visits have long been lopsided, the slope is not known, however many they are.
    double trust = 4 * evidence_[knot - 1] * evidence_[knot] / (visits * visits);
    for (int squaring = 0; squaring < 4; ++squaring) trust *= trust;
    const double trusted = std::max(trust * visits, 4 * (counts_[knot] + counts_[knot - 1]));
    slopes[knot] -= 2 * (counts_[knot] - counts_[knot - 1]) / (trusted + prior_visits) / spacing;
    known.push_back(knot);
  }
  extrapolate(slopes, known);
  weight_ = {range_.from, range_.to, std::move(slopes)};
  std::ranges::fill(counts_, 0);
}

bool WeightSearch::has_converged() const {
  const double mean = std::accumulate(recent_counts_.begin(), recent_counts_.end(), 0.0) /
                      static_cast<double>(recent_counts_.size());
  // The very ends of a range may be out of reach.
  const auto thin =
      std::ranges::count_if(recent_counts_, [&](double count) { return count < 0.3 * mean; });
  return crossings_.count >= enough_crossings && 20 * thin < std::ssize(recent_counts_);
}

}  // namespace phisweep
