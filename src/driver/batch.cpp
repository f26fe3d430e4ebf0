#include "driver/batch.hpp"

#include <utility>

#include "base/threads.hpp"
#include "driver/exchange.hpp"
#include "driver/start.hpp"
#include "driver/stopping.hpp"

namespace phisweep {
namespace {

// Of sums in one segment, which bounds the host's memory.
constexpr int64_t segment_bytes = 32 << 20;
constexpr size_t values_worth_a_thread = 1 << 12;
// Of the field values that threads measure on the host at one time.
constexpr int64_t host_values = 1 << 27;

}  // namespace

Batch::Batch(std::vector<ReplicaRange> members, const EnsembleFactory& factory, int threads)
    : members_(std::move(members)), threads_(threads), position_(members_[0].position()) {
  list_chains();
  ensemble_ = factory.create(first_point().shape, chains_);
  for (size_t member = 0; member < members_.size(); ++member) {
    start(members_[member], first_chain_[member]);
  }
  const auto on_ladder = [](const ReplicaRange& member) {
    return member.store->point().rung.count > 1;
  };
  if (std::any_of(members_.begin(), members_.end(), on_ladder)) {
    last_row_ = ensemble_->sample(position_.steps, 1, 0).sums;
  }
}

void Batch::list_chains() {
  // Held meanwhile, so that their tables are not made again.
  const std::vector<Chain> before = std::exchange(chains_, {});
  first_chain_ = {0};
  stop_ = UINT64_MAX;
  for (const auto& [store, first_replica, replicas] : members_) {
    const std::vector<Chain> own =
        chains_of(store->point(), store->state.update, first_replica, replicas);
    chains_.insert(chains_.end(), own.begin(), own.end());
    first_chain_.push_back(static_cast<int>(chains_.size()));
    stop_ = std::min(stop_, next_stop(*store));
  }
}

void Batch::start(const ReplicaRange& member, int first_chain) {
  const Point& point = member.store->point();
  member.store->prepare();
  for (int offset = 0; offset < member.replicas; ++offset) {
    const int replica = member.first_replica + offset;
    const int chain = first_chain + offset;
    if (position_.rows > 0) {
      for_each_piece(point.shape, [&](int64_t at, std::span<std::byte> bytes) {
        member.store->read_saved_field(replica, at, bytes);
        ensemble_->write_field(chain, at, bytes);
      });
    } else {
      start_chain(point, replica, member.store->start_file(), *ensemble_, chain);
    }
  }
}

bool Batch::stops(const ReplicaRange& member) const {
  return next_stop(*member.store) == position_.rows;
}

void Batch::drop_stopped_members() {
  settle();
  std::vector<ReplicaRange> staying;
  std::vector<int> kept;
  for (size_t number = 0; number < members_.size(); ++number) {
    if (stops(members_[number])) continue;
    staying.push_back(members_[number]);
    for (int chain = first_chain_[number]; chain < first_chain_[number + 1]; ++chain)
      kept.push_back(chain);
  }
  const bool fewer = staying.size() < members_.size();
  members_ = std::move(staying);
  list_chains();
  if (!fewer || members_.empty()) return;
  ensemble_->keep(kept);
  ensemble_->set_chains(chains_);
  if (!last_row_.empty()) last_row_ = ensemble_->sample(position_.steps, 1, 0).sums;
}

Segment Batch::next_segment(uint64_t steps) const {
  const MeasurementSchedule& schedule = this->schedule();
  const uint64_t row = position_.rows;
  const uint64_t gap = schedule.step_of(row) - position_.steps;
  if (gap > steps) return {position_, 1, steps, false};
  if (gap != schedule.interval || !last_row_.empty()) return {position_, 1, gap, true};
  const int64_t row_bytes = first_chain_.back() * first_point().shape.sums.size() * 8;
  const uint64_t most = std::min(
      {steps / gap, stop_ - row, static_cast<uint64_t>(ceil_div(segment_bytes, row_bytes))});
  uint64_t rows = 1;
  while (rows < most && schedule.step_of(row + rows) == position_.steps + (rows + 1) * gap) ++rows;
  return {position_, static_cast<int>(rows), gap, true};
}

bool Batch::end_at_fields(Segment& segment) const {
  bool needed = false;
  for (const ReplicaRange& member : members_) {
    const uint64_t rows = Recorder::rows_to_field(*member.store, position_.rows, segment.rows);
    if (rows == 0) continue;
    segment.rows = static_cast<int>(rows);
    needed = true;
  }
  return needed;
}

double Batch::swap_gain_of(size_t member, int offset, const double* row) const {
  const Point& point = members_[member].store->point();
  const size_t other = point.rung.number + 1 < point.rung.count ? member + 1 : member - 1;
  const auto sums = [&](size_t of) {
    return row + (first_chain_[of] + offset) * point.shape.sums.size();
  };
  return swap_gain(point, sums(member), members_[other].store->point(), sums(other));
}

// Even and odd pairs take turns. Swapping before the steps that follow a row, rather than after the
// row, keeps a stored field the one that its last row measured.
void Batch::exchange_replicas() {
  if (position_.rows == 0 || position_.steps != schedule().step_of(position_.rows - 1)) return;
  std::vector<std::array<int, 2>> pairs;
  for (size_t member = 0; member < members_.size(); ++member) {
    const Rung& rung = members_[member].store->point().rung;
    if (rung.number + 1 == rung.count || (rung.number + position_.rows) % 2 == 0) continue;
    for (int offset = 0; offset < members_[member].replicas; ++offset) {
      const int chain = first_chain_[member] + offset;
      if (swaps(swap_gain_of(member, offset, last_row_.data()), chains_[chain].key,
                position_.steps)) {
        pairs.push_back({chain, first_chain_[member + 1] + offset});
      }
    }
  }
  if (!pairs.empty()) ensemble_->swap_fields(pairs);
}

bool Batch::is_driven() const {
  return std::any_of(members_.begin(), members_.end(), [](const ReplicaRange& member) {
    const Point& point = member.store->point();
    return !point.samples() && point.couplings && point.couplings->depends_on_time;
  });
}

void Batch::set_tables_at(double step) {
  settle();
  for (size_t member = 0; member < members_.size(); ++member) {
    const Point& point = members_[member].store->point();
    if (!point.couplings->depends_on_time) continue;
    const auto tables =
        std::make_shared<const Tables>(point.couplings->make(step * point.motion.dt));
    for (int chain = first_chain_[member]; chain < first_chain_[member + 1]; ++chain)
      chains_[chain].tables = tables;
  }
  ensemble_->set_chains(chains_);
}

uint64_t Batch::advance(uint64_t steps) {
  if (!last_row_.empty()) exchange_replicas();
  const bool driven = is_driven();
  Segment segment = next_segment(driven ? 1 : steps);
  const bool needs_fields = segment.recorded && end_at_fields(segment);
  const auto step = static_cast<double>(position_.steps);
  if (driven) set_tables_at(step + static_cast<double>(segment.interval) / 2);
  Samples samples = segment.recorded && !driven
                        ? ensemble_->sample(position_.steps, segment.rows, segment.interval)
                        : ensemble_->advance(position_.steps, segment.interval);
  if (driven && segment.recorded) {
    set_tables_at(step + static_cast<double>(segment.interval));
    samples = ensemble_->sample(position_.steps + segment.interval, 1, 0);
  }
  unmeasured_ = !segment.recorded;
  if (segment.recorded && !last_row_.empty()) last_row_ = samples.sums;
  settle();
  if (needs_fields) {
    const int64_t fit = host_values / first_point().lattice().values();
    store(segment, samples, static_cast<int>(std::clamp<int64_t>(fit, 1, threads_)));
  } else if (samples.sums.size() < values_worth_a_thread) {
    store(segment, samples, 1);
  } else {
    storing_ = std::async(std::launch::async, [this, segment, samples = std::move(samples)] {
      store(segment, samples, 1);
    });
  }
  position_.steps += segment.rows * segment.interval;
  position_.rows += segment.recorded ? segment.rows : 0;
  return segment.rows * segment.interval;
}

void Batch::settle() {
  if (storing_.valid()) storing_.get();
}

void Batch::require_finite_fields() {
  if (!std::exchange(unmeasured_, false)) return;
  const std::vector<double> sums = ensemble_->sample(position_.steps, 1, 0).sums;
  for (size_t member = 0; member < members_.size(); ++member) {
    const auto& [store, first_replica, replicas] = members_[member];
    for (int offset = 0; offset < replicas; ++offset) {
      require_finite(&sums[(first_chain_[member] + offset) * store->point().shape.sums.size()],
                     store->point(), first_replica + offset, position_.steps);
    }
  }
}

void Batch::store(const Segment& segment, const Samples& samples, int threads) const {
  std::vector<Recorder> recorders;
  recorders.reserve(members_.size());
  for (size_t number = 0; number < members_.size(); ++number) {
    recorders.emplace_back(members_[number], segment, fields_of(number),
                           chains_[first_chain_[number]].tables.get());
  }
  const int64_t sample_size = first_point().shape.sums.size();
  try_in_parallel(threads, chains_.size(), [&](size_t chain) {
    const size_t member = std::upper_bound(first_chain_.begin(), first_chain_.end(), chain) -
                          first_chain_.begin() - 1;
    const int offset = static_cast<int>(chain) - first_chain_[member];
    if (!segment.recorded) return recorders[member].pass(offset, samples.accepted[chain]);
    const bool on_ladder = members_[member].store->point().rung.count > 1;
    const double swap =
        on_ladder ? swap_probability(swap_gain_of(member, offset, samples.sums.data())) : 0;
    for (size_t frame = chain; frame < samples.accepted.size(); frame += chains_.size()) {
      recorders[member].take(offset, &samples.sums[frame * sample_size], samples.accepted[frame],
                             swap);
    }
  });
  for (const Recorder& recorder : recorders) recorder.store();
}

FieldSource Batch::fields_of(size_t member) const {
  return [this, member](int replica, int64_t offset, std::span<std::byte> bytes) {
    const auto& [store, first_replica, replicas] = members_[member];
    if (replica >= first_replica && replica < first_replica + replicas) {
      ensemble_->read_field(first_chain_[member] + replica - first_replica, offset, bytes);
    } else {
      store->read_saved_field(replica, offset, bytes);
    }
  };
}

}  // namespace phisweep
