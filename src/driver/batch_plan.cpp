#include "driver/batch_plan.hpp"

#include <tuple>

#include "base/grouping.hpp"
#include "driver/stopping.hpp"

namespace phisweep {
namespace {

// Consecutive replicas of a ladder, all at one position.
struct LadderRange {
  const Ladder* ladder;
  ReplicaRange bottom;

  [[nodiscard]] int64_t rungs() const { return std::ssize(*ladder); }
};

void add_unfinished(const Ladder& ladder, std::vector<LadderRange>& ranges) {
  PointStore& store = *ladder[0];
  const uint64_t pause = next_pause(store);
  for (int replica = 0; replica < store.point().replicas; ++replica) {
    const Position& position = store.state.chains[replica].position;
    if (position.rows == pause) continue;
    if (replica > 0 && position == store.state.chains[replica - 1].position) {
      ++ranges.back().bottom.replicas;
    } else {
      ranges.push_back({&ladder, {&store, replica, 1}});
    }
  }
}

// Aims at batches of equal size, with at most `most` chains. A point's replicas are divided among
// batches only if they do not fit in one.
void add_batches(const std::vector<LadderRange>& ranges, int64_t most,
                 std::vector<std::vector<ReplicaRange>>& batches) {
  int64_t chains = 0;
  for (const LadderRange& range : ranges) chains += range.rungs() * range.bottom.replicas;
  const int64_t aim = ceil_div(chains, ceil_div(chains, most));
  int64_t filled = aim;
  for (const LadderRange& range : ranges) {
    const int64_t most_replicas = std::max<int64_t>(most / range.rungs(), 1);
    for (ReplicaRange rest = range.bottom; rest.replicas > 0;) {
      const auto taken = static_cast<int>(
          ceil_div<int64_t>(rest.replicas, ceil_div<int64_t>(rest.replicas, most_replicas)));
      if (filled >= aim || filled + taken * range.rungs() > most ||
          batches.back().back().store == range.ladder->back()) {
        batches.emplace_back();
        filled = 0;
      }
      for (PointStore* rung : *range.ladder)
        batches.back().push_back({rung, rest.first_replica, taken});
      filled += taken * range.rungs();
      rest.first_replica += taken;
      rest.replicas -= taken;
    }
  }
}

// Rises with each step, row and check, so it orders the rungs of a ladder by their progress. Chains
// that have started again may still differ in what has been decided for them.
std::tuple<double, bool, uint64_t> work_done(const PointStore* store) {
  double done = awaits_check(*store) ? 0 : 0.5;
  for (const ChainState& chain : store->state.chains) {
    done += static_cast<double>(chain.position.steps + chain.position.rows);
  }
  return {done, store->tuned, next_pause(*store)};
}

}  // namespace

std::vector<Ladder> ladders_of(std::vector<PointStore>& stores) {
  std::vector<Ladder> ladders;
  std::map<size_t, size_t> by_bottom;
  for (PointStore& store : stores) {
    const Rung& rung = store.point().rung;
    const size_t place = rung.count > 1
                             ? by_bottom.try_emplace(rung.bottom, ladders.size()).first->second
                             : ladders.size();
    if (place == ladders.size()) ladders.emplace_back();
    ladders[place].push_back(&store);
  }
  return ladders;
}

std::vector<Ladder> ladders_of(const std::vector<ReplicaRange>& batch) {
  std::vector<Ladder> ladders;
  for (const ReplicaRange& range : batch) {
    if (range.point().rung.number == 0) ladders.emplace_back();
    ladders.back().push_back(range.store);
  }
  return ladders;
}

void align_rungs(const Ladder& ladder) {
  while (true) {
    const auto [behind, ahead] = std::minmax_element(
        ladder.begin(), ladder.end(),
        [](auto* one, auto* other) { return work_done(one) < work_done(other); });
    if (work_done(*behind) == work_done(*ahead)) return;
    (*ahead)->roll_back();
  }
}

std::vector<std::vector<ReplicaRange>> plan_batches(std::vector<PointStore>& stores,
                                                    const EnsembleFactory& factory) {
  const auto ladders = ladders_of(stores);
  std::vector<LadderRange> ranges;
  for (const auto& ladder : ladders) add_unfinished(ladder, ranges);
  const auto common = [](const LadderRange& range) {
    const Point& point = range.bottom.point();
    return std::tuple(point.shape, point.schedule(), range.bottom.position());
  };
  std::vector<std::vector<ReplicaRange>> batches;
  for (const auto& [key, group] : group_by(ranges, common)) {
    add_batches(group, factory.chains_at_once(std::get<Shape>(key)), batches);
  }
  return batches;
}

}  // namespace phisweep
