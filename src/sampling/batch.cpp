#include "sampling/batch.hpp"

#include <fmt/core.h>

#include <tuple>

#include "phisweep/run.hpp"
#include "sampling/grouping.hpp"
#include "sampling/start.hpp"

namespace phisweep {
namespace {

// Of sums in one leg, which bounds the host's memory.
constexpr int64_t leg_bytes = 32 << 20;

Position position_of(const Member& member) {
  return member.store->state.chains[member.first_replica].position;
}

std::vector<Member> unfinished_members(std::vector<PointStore>& stores) {
  std::vector<Member> members;
  for (PointStore& store : stores) {
    for (int replica = 0; replica < store.point().replicas; ++replica) {
      const Position& position = store.state.chains[replica].position;
      if (position.rows == store.point().timetable.rows()) continue;
      if (replica > 0 && position == store.state.chains[replica - 1].position) {
        ++members.back().replicas;
      } else {
        members.push_back({&store, replica, 1});
      }
    }
  }
  return members;
}

}  // namespace

std::vector<std::vector<Member>> plan_batches(std::vector<PointStore>& stores,
                                              const Backend& backend) {
  const auto common = [](const Member& member) {
    const Point& point = member.store->point();
    return std::tuple(point.shape, point.timetable, position_of(member));
  };
  std::vector<std::vector<Member>> batches;
  for (const auto& [key, members] : group_by(unfinished_members(stores), common)) {
    const int64_t most = chains_at_once(std::get<Shape>(key), backend);
    int64_t chains = 0;
    for (const Member& member : members) chains += member.replicas;
    // Equal batches leave no small one at the end. A point is split only if it must be.
    const int64_t aim = ceil_div(chains, ceil_div(chains, most));
    int64_t filled = aim;
    for (Member rest : members) {
      while (rest.replicas > 0) {
        const int64_t taken =
            ceil_div<int64_t>(rest.replicas, ceil_div<int64_t>(rest.replicas, most));
        const bool same_point = filled < aim && batches.back().back().store == rest.store;
        if (filled >= aim || filled + taken > most || same_point) {
          batches.emplace_back();
          filled = 0;
        }
        batches.back().push_back({rest.store, rest.first_replica, static_cast<int>(taken)});
        filled += taken;
        rest.first_replica += static_cast<int>(taken);
        rest.replicas -= static_cast<int>(taken);
      }
    }
  }
  return batches;
}

double updates_per_step(const PointStore& store) {
  return static_cast<double>(store.point().lattice().values()) *
         store.state.update.updates_per_step();
}

Batch::Batch(std::vector<Member> members, const Backend& backend)
    : members_(std::move(members)), first_chain_{0}, position_(position_of(members_[0])) {
  std::vector<Chain> chains;
  for (const Member& member : members_) {
    const Point& point = member.store->point();
    for (int offset = 0; offset < member.replicas; ++offset) {
      chains.push_back({point.action, member.store->state.update,
                        chain_key(point, member.first_replica + offset)});
    }
    first_chain_.push_back(static_cast<int>(chains.size()));
  }
  ensemble_ = backend.create(first_point().shape, chains);
  for (size_t member = 0; member < members_.size(); ++member) {
    start(members_[member], first_chain_[member]);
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
  const uint64_t rows = std::min<uint64_t>(std::min(steps, last_step - position_.steps) / gap,
                                           ceil_div(leg_bytes, row_bytes));
  return {static_cast<int>(rows), gap, true};
}

uint64_t Batch::advance(uint64_t steps) {
  const Leg leg = next_leg(steps);
  Samples samples = ensemble_->sample(position_.steps, leg.rows, leg.interval);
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
    const double hits_per_step =
        static_cast<double>(point.lattice().values()) * store->state.update.hits_per_step();
    values.clear();
    for (int64_t row = 0; row < leg.rows; ++row) {
      for (int offset = 0; offset < replicas; ++offset) {
        const int64_t frame = row * first_chain_.back() + first_chain_[number] + offset;
        const double* sums = &samples.sums[frame * sample_size];
        auto& [position, accepted] = store->state.chains[first_replica + offset];
        position.steps += leg.interval;
        accepted += samples.accepted[frame];
        if (!std::isfinite(sums[SumsLayout::phi4])) {
          throw std::runtime_error(fmt::format(
              "the field of replica {} of {} is no longer finite at step {}; rescale the action",
              first_replica + offset, point.id, position.steps));
        }
        if (!leg.recorded) continue;
        const uint64_t since =
            position.rows == 0 ? 1 : position.steps - timetable().step_of(position.rows - 1);
        const auto hits = hits_per_step * static_cast<double>(since);
        record_row(point, position.steps, static_cast<double>(accepted) / hits, sums, values);
        accepted = 0;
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
