#include "sampling/batch.hpp"

#include <fmt/core.h>

#include <utility>

#include "sampling/exchange.hpp"
#include "sampling/start.hpp"

namespace phisweep {
namespace {

// Of sums in one leg, which bounds the host's memory.
constexpr int64_t leg_bytes = 32 << 20;

}  // namespace

double updates_per_step(const PointStore& store) {
  return static_cast<double>(store.point().lattice().values()) *
         store.state.update.updates_per_step();
}

Batch::Batch(std::vector<Member> members, const Backend& backend)
    : members_(std::move(members)), first_chain_{0}, position_(members_[0].position()) {
  for (const Member& member : members_) {
    const Point& point = member.store->point();
    for (int offset = 0; offset < member.replicas; ++offset) {
      chains_.push_back({point.action, member.store->state.update,
                         chain_key(point, member.first_replica + offset)});
    }
    first_chain_.push_back(static_cast<int>(chains_.size()));
  }
  ensemble_ = backend.create(first_point().shape, chains_);
  for (size_t member = 0; member < members_.size(); ++member) {
    start(members_[member], first_chain_[member]);
  }
  const auto on_ladder = [](const Member& member) { return member.store->point().rung.count > 1; };
  if (std::any_of(members_.begin(), members_.end(), on_ladder)) {
    last_row_ = ensemble_->sample(position_.steps, 1, 0).sums;
  }
}

void Batch::start(const Member& member, int first_chain) {
  const Point& point = member.store->point();
  for (int offset = 0; offset < member.replicas; ++offset) {
    const int replica = member.first_replica + offset;
    const int chain = first_chain + offset;
    if (position_.rows > 0) {
      for_each_piece(point.shape.field_bytes(), [&](int64_t at, std::span<std::byte> bytes) {
        member.store->read_saved_field(replica, at, bytes);
        ensemble_->write_field(chain, at, bytes);
      });
    } else {
      start_chain(point, replica, *ensemble_, chain);
    }
  }
}

Batch::Leg Batch::next_leg(uint64_t steps) const {
  const Timetable& table = timetable();
  const uint64_t gap = table.step_of(position_.rows) - position_.steps;
  if (gap > steps) return {1, steps, false};
  if (gap != table.interval) return {1, gap, true};
  // Thermalisation's last row may come sooner than the others.
  const uint64_t last_step =
      position_.steps < table.thermalisation ? table.thermalisation : table.steps();
  const int64_t row_bytes = first_chain_.back() * first_point().shape.sums.size() * 8;
  if (!last_row_.empty()) return {1, gap, true};
  const uint64_t rows = std::min<uint64_t>(std::min(steps, last_step - position_.steps) / gap,
                                           ceil_div(leg_bytes, row_bytes));
  return {static_cast<int>(rows), gap, true};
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
  if (position_.rows == 0 || position_.steps != timetable().step_of(position_.rows - 1)) return;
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

uint64_t Batch::advance(uint64_t steps) {
  if (!last_row_.empty()) exchange_replicas();
  const Leg leg = next_leg(steps);
  Samples samples = ensemble_->sample(position_.steps, leg.rows, leg.interval);
  if (!last_row_.empty()) last_row_ = samples.sums;
  settle();
  storing_ = std::async(
      std::launch::async,
      [this, leg, from = position_, samples = std::move(samples)] { store(leg, from, samples); });
  position_.steps += leg.rows * leg.interval;
  position_.rows += leg.recorded ? leg.rows : 0;
  return leg.rows * leg.interval;
}

void Batch::settle() {
  if (storing_.valid()) storing_.get();
}

void Batch::store(const Leg& leg, Position from, const Samples& samples) const {
  const int64_t sample_size = first_point().shape.sums.size();
  std::vector<double> values;
  for (size_t number = 0; number < members_.size(); ++number) {
    const auto& [store, first_replica, replicas] = members_[number];
    const Point& point = store->point();
    values.clear();
    for (int64_t row = 0; row < leg.rows; ++row) {
      for (int offset = 0; offset < replicas; ++offset) {
        const int64_t frame = row * first_chain_.back() + first_chain_[number] + offset;
        const double* sums = &samples.sums[frame * sample_size];
        auto& [position, accepted] = store->state.chains[first_replica + offset];
        position.steps += leg.interval;
        accepted.hits += samples.accepted[frame].hits;
        accepted.trajectories += samples.accepted[frame].trajectories;
        if (!std::isfinite(sums[SumsLayout::phi4])) {
          throw std::runtime_error(fmt::format(
              "the field of replica {} of {} is no longer finite at step {}; rescale the action",
              first_replica + offset, point.id, position.steps));
        }
        if (!leg.recorded) continue;
        Fortunes fortunes{0, std::exchange(accepted, {})};
        if (position.rows > 0)
          fortunes.steps = position.steps - timetable().step_of(position.rows - 1);
        if (point.rung.count > 1) {
          fortunes.swap_probability =
              swap_probability(swap_gain_of(number, offset, samples.sums.data()));
        }
        record_row(point, store->state.update, position.steps, fortunes, sums, values);
        ++position.rows;
      }
    }
    if (!leg.recorded) continue;
    store->append({from.rows, static_cast<uint64_t>(leg.rows), static_cast<uint64_t>(first_replica),
                   static_cast<uint64_t>(replicas)},
                  values);
  }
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
