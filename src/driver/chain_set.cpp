#include "driver/chain_set.hpp"

#include <utility>

#include "driver/weighted_ensemble.hpp"

namespace phisweep {
namespace {

std::vector<WeightedEnsemble::Target> targets_of(const std::vector<ChainSet::Range>& ranges) {
  std::vector<WeightedEnsemble::Target> targets;
  for (const ChainSet::Range& range : ranges) {
    targets.insert(targets.end(), range.replicas,
                   {range.point, range.point->multicanonical->weight.get()});
  }
  return targets;
}

// Whether its couplings change while an equation of motion runs.
bool has_drive(const ChainSet::Range& range) {
  const Point& point = *range.point;
  return !point.samples() && point.couplings && point.couplings->depends_on_time;
}

}  // namespace

ChainSet::ChainSet(std::vector<Range> ranges, uint64_t step, const EnsembleFactory& factory)
    : ranges_(std::move(ranges)) {
  list_chains(step);
  ensemble_ = shape().weighted
                  ? std::make_unique<WeightedEnsemble>(factory, chains_, targets_of(ranges_))
                  : factory.create(shape(), chains_);
}

void ChainSet::list_chains(uint64_t step) {
  // The old chains keep their tables alive meanwhile, so that those are not computed again.
  const std::vector<Chain> before = std::exchange(chains_, {});
  for (const Range& range : ranges_) {
    const Action action = action_at(step, *range.point, range.schedule());
    for (Chain& chain :
         chains_of(*range.point, range.state->update, range.first_replica, range.replicas)) {
      chain.action = action;
      chains_.push_back(std::move(chain));
    }
  }
}

void ChainSet::set_ranges(std::vector<Range> ranges, uint64_t step) {
  ranges_ = std::move(ranges);
  list_chains(step);
  forget_sums();
  ensemble_->set_chains(chains_);
}

void ChainSet::set_references(
    const Observable& observable, int chain, uint64_t first_kept, uint64_t end_kept,
    const std::function<std::vector<double>(uint64_t)>& kept_field) const {
  const auto write = [&](int64_t place, std::span<const double> values) {
    ensemble_->write_field(chain, shape().state_bytes() + 8 * place, std::as_bytes(values));
  };
  observable.set_references(shape().sums, {first_kept, end_kept, kept_field, write});
}

void ChainSet::set_references(const Point& point) const {
  for (const auto& observable : point.observables) {
    for (int chain = 0; chain < point.replicas; ++chain)
      set_references(*observable, chain, 0, 0, {});
  }
}

bool ChainSet::is_driven() const { return std::ranges::any_of(ranges_, has_drive); }

void ChainSet::set_tables_at(double step) {
  for (auto chain = chains_.begin(); const Range& range : ranges_) {
    const auto end = chain + range.replicas;
    if (has_drive(range)) {
      const auto tables = std::make_shared<const Tables>(
          range.point->couplings->make(step * range.point->motion.dt));
      for (Chain& each : std::span(chain, end)) each.tables = tables;
    }
    chain = end;
  }
  ensemble_->set_chains(chains_);
}

uint64_t ChainSet::steps_before_ramp(uint64_t step) const {
  uint64_t steps = UINT64_MAX;
  for (const Range& range : ranges_) {
    if (!range.point->ramp || step >= range.schedule().steps()) continue;
    const uint64_t start = range.schedule().thermalisation;
    steps = std::min(steps, start - std::min(start, step));
  }
  return steps;
}

// Sets the couplings of the next step. The work is what that does to H/temperature, in units of the
// first temperature.
void ChainSet::move_ramps(uint64_t step) {
  if (ramp_sums_.empty()) ramp_sums_ = ensemble_->sample(step, 1, 0).sums;
  for (int64_t end = 0; const Range& range : ranges_) {
    const int64_t first_chain = std::exchange(end, end + range.replicas);
    const Point& point = *range.point;
    if (!point.ramp) continue;
    const Action before = action_at(step, point, range.schedule());
    const Action after = action_at(step + 1, point, range.schedule());
    for (int index = 0; index < range.replicas; ++index) {
      const double* sums = &ramp_sums_[(first_chain + index) * shape().sums.size()];
      const auto reduced = [&](const Action& action) {
        return Energies(action, shape().sums, sums).total() / action.temperature;
      };
      range.state->chains[range.first_replica + index].work +=
          point.volume() * point.action.temperature * (reduced(after) - reduced(before));
      chains_[first_chain + index].action = after;
    }
  }
  ensemble_->set_chains(chains_);
}

Samples ChainSet::advance(uint64_t step, int rows, uint64_t interval, bool measured) {
  if (is_driven()) {
    // A driven step uses the tables of its midpoint, and is measured with those of its end.
    set_tables_at(static_cast<double>(step) + static_cast<double>(interval) / 2);
    Samples counts = ensemble_->advance(step, interval);
    if (!measured) return counts;
    set_tables_at(static_cast<double>(step + interval));
    return ensemble_->sample(step + interval, 1, 0);
  }
  if (interval > 0 && steps_before_ramp(step) == 0) {
    move_ramps(step);
    Samples samples = ensemble_->sample(step, rows, interval);
    ramp_sums_ = samples.sums;
    return samples;
  }
  return measured ? ensemble_->sample(step, rows, interval) : ensemble_->advance(step, interval);
}

}  // namespace phisweep
