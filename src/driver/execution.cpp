#include "driver/execution.hpp"

#include <fmt/core.h>
#include <omp.h>

#include "base/threads.hpp"
#include "driver/pilot.hpp"

namespace phisweep {
namespace {

// How long the back end runs before a signal or the clock is heeded. No result depends on it.
constexpr double segment_seconds = 0.2;

bool has_unstarted_chains(const PointStore& store) { return store.common_rows() == 0; }

template <class Needs>
auto those_that(const std::vector<ReplicaRange>& members, const Needs& needs) {
  std::pair<std::vector<PointStore*>, std::vector<const Point*>> found;
  for (const ReplicaRange& member : members) {
    if (!needs(*member.store)) continue;
    found.first.push_back(member.store);
    found.second.push_back(&member.store->point());
  }
  return found;
}

// A split lattice has no memory for them.
void require_room_for_clusters(const PointStore& store) {
  if (store.finished() || store.state.update.cluster == 0 || store.point().shape.clusters) return;
  throw InputError(fmt::format(
      "update: {} began with clusters in its mix, which a split lattice cannot make; resume it "
      "unsplit, or give another --out",
      store.point().id));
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
    if (!store.point().start.before || !has_unstarted_chains(store)) continue;
    starts_.emplace_back(*store.point().start.before, store.start_folder(), options_.on_notice);
  }
  for (const auto* stores : {&starts_, &points_}) {
    for (const PointStore& store : *stores) {
      require_room_for_clusters(store);
      meter_.add(store);
    }
  }
  meter_.progress.points_total = static_cast<int>(points_.size());
  meter_.progress.points_done = static_cast<int>(
      std::count_if(points_.begin(), points_.end(), std::mem_fn(&PointStore::finished)));
}

int64_t Execution::chains_left() const {
  int64_t chains = 0;
  for (const PointStore& store : points_) chains += store.finished() ? 0 : store.point().replicas;
  return chains;
}

void Execution::run() {
  in_starts_ = !run_points(starts_);
  if (!in_starts_) run_points(points_);
}

// A point too large for one batch takes a round for each of its checks.
bool Execution::run_points(std::vector<PointStore>& stores) {
  for (const Ladder& ladder : ladders_of(stores)) close_leftovers(ladder);
  while (true) {
    const int ranks = factory_.ranks();
    std::vector<std::vector<ReplicaRange>> round = plan_batches(stores, factory_);
    if (round.empty()) return true;
    for (std::vector<ReplicaRange>& members : round) {
      if (options_.should_stop()) return false;
      if (factory_.ranks() != ranks) break;
      if (!tune_new_points(members)) return false;
      Batch batch(std::move(members), factory_, threads_);
      if (!run_batch(batch)) return false;
    }
  }
}

// Points whose last checkpoint is at a check, or at their end.
void Execution::close_leftovers(const Ladder& ladder) {
  check_stopping_rules(ladder);
  for (PointStore* store : ladder) {
    if (store->finished() || !is_complete(*store)) continue;
    store->finish([&](int replica, int64_t offset, std::span<std::byte> bytes) {
      store->read_saved_field(replica, offset, bytes);
    });
    count_if_finished(*store);
  }
}

bool Execution::tune_chemical_potentials(const std::vector<ReplicaRange>& members) {
  const auto [stores, points] = those_that(members, std::mem_fn(&PointStore::lacks_tuned_mass2));
  const std::vector<double> found = tune_mass2(points, factory_, options_.should_stop);
  for (size_t number = 0; number < found.size(); ++number)
    stores[number]->set_tuned_mass2(found[number]);
  return found.size() == points.size();
}

bool Execution::tune_new_points(const std::vector<ReplicaRange>& members) {
  const auto [fresh, points] =
      those_that(members, [](const PointStore& store) { return !store.tuned; });
  if (meter_.progress.updates_done == 0) {
    options_.on_progress({.tuning = true, .points_total = static_cast<int>(points.size())});
  }
  if (!tune_chemical_potentials(members)) return false;
  const std::vector<Update> updates = tune(points, factory_, options_.should_stop);
  for (size_t number = 0; number < updates.size(); ++number) {
    fresh[number]->state.update = updates[number];
    fresh[number]->tuned = true;
    meter_.revise(*fresh[number]);
  }
  return updates.size() == points.size();
}

// A ladder's rungs pass a check together.
void Execution::check_stopping_rules(const Ladder& rungs) {
  if (!std::all_of(rungs.begin(), rungs.end(), [](auto* rung) { return awaits_check(*rung); }))
    return;
  const bool passed =
      std::all_of(rungs.begin(), rungs.end(), [](auto* rung) { return passes_check(*rung); });
  for (PointStore* rung : rungs) {
    record_decision(*rung, passed);
#pragma omp critical
    meter_.revise(*rung);
  }
}

bool Execution::run_batch(Batch& batch) {
  Stopwatch since_checkpoint;
  uint64_t steps = 1;
  do {
    const Stopwatch segment;
    const auto made = static_cast<double>(batch.advance(steps));
    if (made > 0) {
      steps = static_cast<uint64_t>(std::clamp(made * segment_seconds / segment.seconds(), 1.0,
                                               8 * static_cast<double>(steps)));
      steps = std::min(steps, max_steps);
    }
    report(batch, made);
    if (batch.at_stop()) pass_stop(batch);
    if (batch.members().empty()) return true;
    if (since_checkpoint.seconds() >= options_.checkpoint_seconds) {
      for_each_store(batch,
                     [](PointStore& store, const auto& fields) { store.save_checkpoint(fields); });
      since_checkpoint = {};
    }
    if (time_.seconds() >= next_publication_) publish(batch);
  } while (!options_.should_stop());
  close(batch, [](const ReplicaRange&) { return true; });
  return false;
}

void Execution::pass_stop(Batch& batch) {
  batch.settle();
  const std::vector<Ladder> ladders = ladders_of(batch.members());
  try_in_parallel(threads_, ladders.size(),
                  [&](size_t number) { check_stopping_rules(ladders[number]); });
  close(batch, [&](const ReplicaRange& member) { return batch.stops(member); });
  batch.drop_stopped_members();
}

// Stores all that the chosen members have done.
void Execution::close(Batch& batch, const Chosen& chosen) {
  // No rung may finish, and so drop its checkpoints, until all of them could.
  for_each_store(
      batch,
      [](PointStore& store, const FieldSource& fields) {
        if (!is_complete(store) || store.point().rung.count > 1) store.save_checkpoint(fields);
      },
      chosen);
  for_each_store(
      batch,
      [](PointStore& store, const FieldSource& fields) {
        is_complete(store) ? store.finish(fields) : store.publish();
      },
      chosen);
  for (const ReplicaRange& member : batch.members()) count_if_finished(*member.store);
}

void Execution::count_if_finished(const PointStore& store) {
  if (!in_starts_ && store.finished()) ++meter_.progress.points_done;
}

// Each time covers all data so far, so the gaps grow to keep the cost a small share.
void Execution::publish(Batch& batch) {
  const Stopwatch cost;
  for_each_store(batch, [](PointStore& store, const FieldSource&) { store.publish(); });
  on_publication_();
  const double now = time_.seconds();
  next_publication_ = now + std::max(now / 2, 30 * cost.seconds());
}

void Execution::report(const Batch& batch, double steps) {
  double per_step = 0;
  for (const ReplicaRange& member : batch.members()) {
    per_step += member.replicas * updates_per_step(*member.store);
  }
  meter_.count(steps * per_step);
  options_.on_progress(meter_.progress);
}

// Calls work(store, its fields) for the batch's points side by side.
void Execution::for_each_store(Batch& batch,
                               const std::function<void(PointStore&, const FieldSource&)>& work,
                               const Chosen& chosen) const {
  batch.settle();
  batch.require_finite_fields();
  try_in_parallel(threads_, batch.members().size(), [&](size_t number) {
    const ReplicaRange& member = batch.members()[number];
    if (chosen(member)) work(*member.store, batch.fields_of(number));
  });
}

}  // namespace phisweep
