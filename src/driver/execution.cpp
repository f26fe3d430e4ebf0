#include "driver/execution.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <set>

#include "base/threads.hpp"
#include "driver/pacer.hpp"
#include "driver/pilot.hpp"

namespace phisweep {
namespace {

// The stores that meet a condition, and their points.
template <class Condition>
auto select_points(const std::vector<ReplicaRange>& ranges, const Condition& condition) {
  std::pair<std::vector<PointStore*>, std::vector<const Point*>> found;
  for (const ReplicaRange& range : ranges) {
    if (!condition(*range.store)) continue;
    found.first.push_back(range.store);
    found.second.push_back(&range.point());
  }
  return found;
}

void refuse_unsplittable_mix(const PointStore& store) {
  const Point& point = store.point();
  const bool clusters = store.state.update.cluster > 0 && !point.shape.clusters;
  const bool axes =
      store.state.update.axis_permutation > 0 && point.automatic_mix && !point.may_permute_axes;
  if (store.finished() || !(clusters || axes)) return;
  throw InputError(fmt::format(
      "update: {} began with {} in its mix, which a split lattice cannot make; resume it "
      "unsplit, or give another --out",
      point.id, clusters ? "clusters" : "permutations of axes"));
}

}  // namespace

Execution::Execution(const std::vector<const Point*>& points, const EnsembleFactory& factory,
                     RunOptions options, std::function<void()> on_publication)
    : factory_(factory),
      options_(std::move(options)),
      on_publication_(std::move(on_publication)),
      threads_(options_.threads > 0 ? options_.threads : omp_get_max_threads()) {
  points_.reserve(points.size());
  for (const Point* point : points) {
    points_.emplace_back(*point, point_folder(options_.folder, point->id), options_.on_notice);
  }
  for (const Ladder& ladder : ladders_of(points_)) align_rungs(ladder);
  for (const PointStore& store : points_) {
    const bool needed = store.common_rows() == 0;
    if (!store.point().start.before || !(needed || fs::exists(store.start_folder() / summary_name)))
      continue;
    starts_.emplace_back(*store.point().start.before, store.start_folder(), options_.on_notice);
    quenches_.push_back(&store);
    if (needed) starts_.back().require_field();
  }
  for (const auto* stores : {&starts_, &points_}) {
    for (const PointStore& store : *stores) {
      refuse_unsplittable_mix(store);
      meter_.add(store);
    }
  }
  meter_.progress.points_total = static_cast<int>(points_.size());
  count_finished_points();
}

// A finished quench is not done while lost files of its start are made again.
bool Execution::awaits_start(size_t quench) const {
  return quenches_[quench]->finished() && !starts_[quench].finished();
}

void Execution::count_finished_points() {
  meter_.progress.points_done =
      static_cast<int>(std::ranges::count_if(points_, &PointStore::finished));
  for (size_t number = 0; number < starts_.size(); ++number) {
    if (awaits_start(number)) --meter_.progress.points_done;
  }
}

int64_t Execution::chains_left() const {
  int64_t chains = 0;
  for (const PointStore& store : points_) chains += store.finished() ? 0 : store.point().replicas;
  for (size_t number = 0; number < starts_.size(); ++number) {
    if (awaits_start(number)) chains += starts_[number].point().replicas;
  }
  return chains;
}

void Execution::run() {
  if (run_points(starts_)) run_points(points_);
}

const PointStore& Execution::prepare_first() {
  PointStore& store = points_[0];
  run_points(starts_);
  tune_new_points({{&store, 0, store.point().replicas}});
  return store;
}

// A round takes every chain to its next pause. A point whose replicas need several batches takes a
// round for each of its checks.
bool Execution::run_points(std::vector<PointStore>& stores) {
  // A resumed point may have been saved at a check, or at its end.
  for (const Ladder& ladder : ladders_of(stores)) {
    apply_check(ladder);
    for (PointStore* store : ladder) {
      meter_.revise(*store);
      if (!store->finished() && is_complete(*store))
        store->finish(std::bind_front(&PointStore::read_saved_field, store));
    }
  }
  count_finished_points();
  while (true) {
    const int ranks = factory_.ranks();
    std::vector<std::vector<ReplicaRange>> round = plan_batches(stores, factory_);
    if (round.empty()) return true;
    for (std::vector<ReplicaRange>& ranges : round) {
      if (options_.should_stop()) return false;
      if (factory_.ranks() != ranks) break;
      if (!tune_new_points(ranges)) return false;
      Batch batch(std::move(ranges), factory_, threads_);
      if (!run_batch(batch)) return false;
    }
  }
}

bool Execution::tune_new_points(const std::vector<ReplicaRange>& ranges) {
  const auto [stores, points] = select_points(ranges, std::not_fn(&PointStore::tuned));
  if (meter_.progress.updates_done == 0) {
    options_.on_progress({.tuning = true, .points_total = static_cast<int>(points.size())});
  }
  for (PointStore* store : stores) store->take_mass2_of_start();
  const auto [gas_stores, gases] =
      select_points(ranges, std::mem_fn(&PointStore::lacks_tuned_mass2));
  const std::vector<double> mass2 = tune_mass2(gases, factory_, options_.should_stop);
  if (mass2.size() != gases.size()) return false;
  for (size_t number = 0; number < mass2.size(); ++number)
    gas_stores[number]->set_tuned_mass2(mass2[number]);

  const std::vector<Update> updates = tune(points, factory_, options_.should_stop);
  for (size_t number = 0; number < updates.size(); ++number) {
    stores[number]->state.update = updates[number];
    stores[number]->tuned = true;
    meter_.revise(*stores[number]);
  }
  const auto unweighted = select_points(ranges, std::mem_fn(&PointStore::lacks_weight)).first;
  return updates.size() == points.size() &&
         tune_weights(unweighted, factory_, options_.should_stop);
}

bool Execution::run_batch(Batch& batch) {
  Stopwatch since_checkpoint;
  Pacer pacer;
  do {
    const Stopwatch segment;
    const uint64_t made = batch.advance(pacer.steps());
    pacer.took(segment.seconds(), made);
    meter_.count(batch.ranges(), static_cast<double>(made));
    options_.on_progress(meter_.progress);
    if (batch.at_pause()) handle_pause(batch);
    if (batch.ranges().empty()) return true;
    if (since_checkpoint.seconds() >= options_.checkpoint_seconds) {
      batch.for_each_store(&PointStore::save_checkpoint);
      since_checkpoint = {};
    }
    if (time_.seconds() >= next_publication_ && meter_.progress.seconds_left() > quiet_seconds)
      publish(batch);
  } while (!options_.should_stop());
  save(batch, /*only_paused=*/false);
  return false;
}

void Execution::handle_pause(Batch& batch) {
  batch.wait_for_rows();
  const std::vector<Ladder> ladders = ladders_of(batch.ranges());
  std::set<const PointStore*> moved;
  for (const ReplicaRange& range : batch.ranges()) {
    if (seems_converged(*range.store) && batch.move_downhill(range)) moved.insert(range.store);
  }
  try_in_parallel(threads_, ladders.size(), [&](size_t number) {
    apply_check(ladders[number], !moved.contains(ladders[number][0]));
  });
  for (const ReplicaRange& range : batch.ranges()) meter_.revise(*range.store);
  save(batch, /*only_paused=*/true);
  batch.drop_paused_ranges();
}

// Stores all that the batch's points have done, and finishes those that are complete.
void Execution::save(Batch& batch, bool only_paused) {
  // Finishing removes a point's checkpoints, so no rung may finish until all rungs have one.
  batch.for_each_store([&](PointStore& store, const FieldSource& fields) {
    if (only_paused && !batch.must_pause(store)) return;
    if (!is_complete(store) || store.point().rung.count > 1) store.save_checkpoint(fields);
  });
  batch.for_each_store([&](PointStore& store, const FieldSource& fields) {
    if (only_paused && !batch.must_pause(store)) return;
    is_complete(store) ? store.finish(fields) : store.publish();
  });
  count_finished_points();
}

// Writes interim series and summaries. They cover all data so far, so the gaps between them grow.
void Execution::publish(Batch& batch) {
  const Stopwatch cost;
  batch.for_each_store([](PointStore& store, const FieldSource&) { store.publish(); });
  on_publication_();
  const double now = time_.seconds();
  next_publication_ = now + std::max(now / 2, 30 * cost.seconds());
}

}  // namespace phisweep
