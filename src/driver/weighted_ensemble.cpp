#include "driver/weighted_ensemble.hpp"

#include "driver/exchange.hpp"

namespace phisweep {
namespace {

// Where W bends sharply, or ends, its slope is a poor guide, and a chain could stick. So among this
// many trials one has no tilt, and two draw theirs more widely.
constexpr uint32_t kinds_of_trial = 16;
constexpr double wide_spread = 4;

// The trial that makes an updater's passes: its place in the list, but 0 for all sweeps.
int trial_of(const Updater& updater) {
  const bool is_sweep =
      updater.count == &Update::local_sweeps || updater.count == &Update::overrelaxation;
  return is_sweep ? 0 : static_cast<int>(&updater - updaters().data());
}

Update part_of(Update update, int trial) {
  for (const Updater& updater : updaters()) {
    if (updater.count != nullptr && trial_of(updater) != trial) update.*updater.count = 0;
  }
  if (trial != 0) update.overrelaxation_spread = 0;
  return update;
}

// A field along one component would leave the other directions of a long m unvisited.
bool has_conjugate_coupling(const Point& point) {
  const Variable variable = point.multicanonical->variable;
  return variable != Variable::modulation2 &&
         (variable != Variable::abs_m || point.lattice().components == 1);
}

// The slope that a tilt can have, when it is meant to have this one. A temperature stays positive.
double possible_slope(const Point& point, double slope) {
  if (point.multicanonical->variable != Variable::energy) return slope;
  return std::min(slope,
                  0.9 * static_cast<double>(point.lattice().volume) / point.action.temperature);
}

// Makes `action` give fields the weight exp(-H/temperature + slope x), x being State::tilted.
void tilt(Action& action, const Point& point, double slope) {
  const Action& own = point.action;
  const double per_site = own.temperature * slope / static_cast<double>(point.lattice().volume);
  switch (point.multicanonical->variable) {
    case Variable::m:
    case Variable::abs_m:
      action.field = own.field + per_site;
      break;
    case Variable::phi2:
      action.mass2 = own.mass2 - 2 * per_site;
      break;
    case Variable::energy:
      action.temperature = own.temperature / (1 - per_site);
      break;
    case Variable::modulation2:
      break;
  }
}

// W at a field, with its slope in what a tilt multiplies.
Weight::Local weight_at(const Weight& weight, double variable, double tilted) {
  Weight::Local local = weight.at(variable);
  if (tilted != variable) local.slope *= tilted / variable;
  return local;
}

// Whether any of the sums depends on the couplings, and so cannot be made during a tilt.
bool sums_feel_tilt(const Shape& shape) {
  return shape.extended || shape.sums.tables.any() || shape.sums.extra_count > 0;
}

}  // namespace

WeightedEnsemble::WeightedEnsemble(const EnsembleFactory& factory, std::span<const Chain> chains,
                                   std::vector<Target> targets)
    : shape_(targets[0].point->shape),
      targets_(std::move(targets)),
      plain_(factory.create(shape_, chains)) {
  set_chains(chains);
}

void WeightedEnsemble::set_chains(std::span<const Chain> chains) {
  chains_.assign(chains.begin(), chains.end());
  tilted_ = chains_;
  sums_.clear();
  const Update most = most_of(chains);
  trials_.clear();
  for (const Updater& updater : updaters()) {
    const int trial = trial_of(updater);
    if (updater.is_used(shape_, most) && std::ranges::count(trials_, trial) == 0)
      trials_.push_back(trial);
  }
  plain_->set_chains(chains);
}

void WeightedEnsemble::keep(std::span<const int> chains) {
  for (size_t place = 0; place < chains.size(); ++place) targets_[place] = targets_[chains[place]];
  targets_.resize(chains.size());
  plain_->keep(chains);
}

void WeightedEnsemble::fill(int chain, const Fill& fill) {
  sums_.clear();
  plain_->fill(chain, fill);
}

void WeightedEnsemble::write_field(int chain, int64_t offset, std::span<const std::byte> bytes) {
  sums_.clear();
  plain_->write_field(chain, offset, bytes);
}

void WeightedEnsemble::swap_fields(std::span<const std::array<int, 2>> pairs) {
  sums_.clear();
  plain_->swap_fields(pairs);
}

WeightedEnsemble::State WeightedEnsemble::state_of(int chain, const double* sums) const {
  const Point& point = *targets_[chain].point;
  const double variable = point.multicanonical->measure(point, sums);
  if (point.multicanonical->variable != Variable::abs_m) return {variable, variable};
  return {variable, sums[shape_.sums.total(0)] / static_cast<double>(shape_.lattice().volume)};
}

void WeightedEnsemble::measure(uint64_t step) {
  plain_->set_chains(chains_);
  sums_ = plain_->sample(step, 1, 0).sums;
  states_.clear();
  for (int chain = 0; chain < std::ssize(chains_); ++chain)
    states_.push_back(state_of(chain, &sums_[chain * shape_.sums.size()]));
}

// A sweep is not reversible, but one that goes either way with equal probability is.
WeightedEnsemble::Trial WeightedEnsemble::propose(int chain, const Pass& pass) {
  const auto [point, weight] = targets_[chain];
  const Key key = chains_[chain].key;
  const PhiloxWords words = philox(counter_at(0, pass, 0), key);
  Update& update = tilted_[chain].update;
  update = part_of(chains_[chain].update, pass.index);
  update.backward = pass.index == 0 && words[3] % 2 != 0;
  const uint32_t kind = words[2] % kinds_of_trial;
  Trial trial{std::nullopt, kind <= 2 ? wide_spread : 1, uniform(words[0], words[1])};
  const bool is_free = pass.step < free_steps && point->start.file.empty() && !point->start.before;
  if (is_free) trial.uniform = -1;
  const bool can_tilt = has_conjugate_coupling(*point) && update.axis_permutation == 0;
  if (can_tilt && !is_free && kind != 0) {
    const Weight::Local local = weight_at(*weight, states_[chain].variable, states_[chain].tilted);
    trial.slope =
        local.slope + trial.widening * local.spread * gaussian(philox(counter_at(1, pass, 0), key));
  }
  tilt(tilted_[chain].action, *point, possible_slope(*point, trial.slope.value_or(0)));
  return trial;
}

// The slope is a further variable, which is Gaussian for a given field.
bool WeightedEnsemble::accepts(int chain, const Trial& trial, const State& next) const {
  const Target& target = targets_[chain];
  const auto log_density = [&](const State& state) {
    const Weight::Local local = weight_at(*target.weight, state.variable, state.tilted);
    if (!trial.slope) return local.value;
    const double deviations = (*trial.slope - local.slope) / (trial.widening * local.spread);
    return local.value - possible_slope(*target.point, *trial.slope) * state.tilted -
           deviations * deviations / 2 - portable::log(local.spread);
  };
  return trial.uniform < swap_probability(log_density(next) - log_density(states_[chain]));
}

void WeightedEnsemble::make_trial(const Pass& pass, Accepted* accepted) {
  const auto count = static_cast<int>(chains_.size());
  std::vector<Trial> trials;
  trials.reserve(count);
  for (int chain = 0; chain < count; ++chain) trials.push_back(propose(chain, pass));
  plain_->set_chains(tilted_);
  const bool apart = sums_feel_tilt(shape_) &&
                     std::ranges::any_of(trials, [](const Trial& trial) { return !!trial.slope; });
  Samples samples = apart ? plain_->advance(pass.step, 1) : plain_->sample(pass.step, 1, 1);
  if (apart) {
    plain_->set_chains(chains_);
    samples.sums = plain_->sample(pass.step + 1, 1, 0).sums;
  }
  const int64_t size = shape_.sums.size();
  std::vector<int> undone;
  for (int chain = 0; chain < count; ++chain) {
    accepted[chain] += samples.accepted[chain];
    const double* sums = &samples.sums[chain * size];
    const State next = state_of(chain, sums);
    if (!accepts(chain, trials[chain], next)) {
      undone.push_back(chain);
      continue;
    }
    states_[chain] = next;
    std::copy_n(sums, size, &sums_[chain * size]);
  }
  plain_->undo_steps(undone);
}

Samples WeightedEnsemble::sample(uint64_t steps_done, int rows, uint64_t interval) {
  if (sums_.empty()) measure(steps_done);
  Samples samples{{}, std::vector<Accepted>(rows * chains_.size())};
  uint64_t step = steps_done;
  for (int row = 0; row < rows; ++row) {
    for (const uint64_t end = step + interval; step < end; ++step) {
      for (const int trial : trials_)
        make_trial({step, Purpose::weight, trial}, &samples.accepted[row * chains_.size()]);
    }
    samples.sums.insert(samples.sums.end(), sums_.begin(), sums_.end());
  }
  return samples;
}

}  // namespace phisweep
