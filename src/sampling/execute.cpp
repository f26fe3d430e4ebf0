// Drives a run: tunes its points, advances batch after batch, and decides when to save.
#include <fmt/format.h>
#include <omp.h>

#include "phisweep/run.hpp"
#include "sampling/batch.hpp"
#include "sampling/pilot.hpp"
#include "sampling/stopwatch.hpp"
#include "storage/run_folder.hpp"
#include "storage/summary_files.hpp"

namespace phisweep {
namespace {

// How long the back end runs before a signal or the clock is heeded. No result depends on it.
constexpr double leg_seconds = 0.2;
constexpr double first_publication_seconds = 10;

class Execution {
 public:
  Execution(const Run& run, const Backend& backend, const RunOptions& options)
      : backend_(backend), options_(options), folder_(options.folder, run, backend.name()) {
    stores_.reserve(folder_.points().size());
    for (const Point& point : folder_.points()) {
      stores_.emplace_back(point, point_folder(options.folder, point.id), options.on_notice);
    }
    for (const auto& ladder : ladders_of(stores_)) align_rungs(ladder);
    progress_.points_total = static_cast<int>(stores_.size());
  }

  Outcome run() {
    tune_new_points();
    count_work();
    if (folder_.resumed()) {
      options_.on_notice(progress_.points_done == progress_.points_total
                             ? "this run has finished already"
                             : fmt::format("resuming at {:.1f}%", 100 * progress_.fraction()));
    }
    finish_leftovers();
    write_run_summary(options_.folder, folder_.points());
    for (std::vector<Member>& members : plan_batches(stores_, backend_)) {
      if (options_.should_stop()) break;
      Batch batch(std::move(members), backend_);
      run_batch(batch);
    }
    write_run_summary(options_.folder, folder_.points());
    folder_.write_progress(progress_, backend_.name());
    options_.on_progress(progress_);
    return progress_.points_done == progress_.points_total ? Outcome::finished : Outcome::stopped;
  }

 private:
  void tune_new_points() {
    std::vector<PointStore*> fresh;
    std::vector<const Point*> points;
    for (PointStore& store : stores_) {
      if (store.finished() || store.has_checkpoint()) continue;
      fresh.push_back(&store);
      points.push_back(&store.point());
    }
    options_.on_progress({.tuning = true, .points_total = progress_.points_total});
    const std::vector<Update> updates = tune(points, backend_);
    for (size_t number = 0; number < fresh.size(); ++number) {
      fresh[number]->state.update = updates[number];
    }
  }

  void count_work() {
    for (const PointStore& store : stores_) {
      const double per_step = updates_per_step(store);
      for (const ChainState& chain : store.state.chains) {
        progress_.updates_done += per_step * static_cast<double>(chain.position.steps);
        progress_.updates_total += per_step * static_cast<double>(store.point().timetable.steps());
      }
      progress_.points_done += static_cast<int>(store.finished());
    }
    updates_before_ = progress_.updates_done;
    sampling_time_ = {};
  }

  static bool at_end(const PointStore& store) {
    return store.common_rows() == store.point().timetable.rows();
  }

  // Points whose last checkpoint is at their end.
  void finish_leftovers() {
    for (PointStore& store : stores_) {
      if (store.finished() || !at_end(store)) continue;
      store.finish([&](int replica, int64_t offset, std::span<std::byte> bytes) {
        store.read_saved_field(replica, offset, bytes);
      });
      ++progress_.points_done;
    }
  }

  void run_batch(Batch& batch) {
    double per_step = 0;
    for (const Member& member : batch.members()) {
      per_step += member.replicas * updates_per_step(*member.store);
    }
    Stopwatch since_checkpoint;
    uint64_t steps = 1;
    do {
      const Stopwatch leg;
      const auto made = static_cast<double>(batch.advance(steps));
      if (made > 0) {
        steps = static_cast<uint64_t>(
            std::clamp(made * leg_seconds / leg.seconds(), 1.0, 8 * static_cast<double>(steps)));
        steps = std::min(steps, max_steps);
      }
      report(made * per_step);
      if (batch.done()) break;
      if (since_checkpoint.seconds() >= options_.checkpoint_seconds) {
        for_each_store(batch,
                       [](PointStore& store, auto fields) { store.save_checkpoint(fields); });
        since_checkpoint = {};
      }
      if (sampling_time_.seconds() >= next_publication_) publish(batch);
    } while (!options_.should_stop());
    close(batch);
  }

  void close(Batch& batch) {
    // No rung may finish, and so drop its checkpoints, until all of them could.
    for_each_store(batch, [](PointStore& store, const FieldSource& fields) {
      if (!at_end(store) || store.point().rung.count > 1) store.save_checkpoint(fields);
    });
    for_each_store(batch, [](PointStore& store, const FieldSource& fields) {
      at_end(store) ? store.finish(fields) : store.publish();
    });
    for (const Member& member : batch.members()) {
      progress_.points_done += static_cast<int>(member.store->finished());
    }
  }

  // Each time covers all data so far, so the gaps grow to keep the cost a small share.
  void publish(Batch& batch) {
    const Stopwatch cost;
    for_each_store(batch, [](PointStore& store, const FieldSource&) { store.publish(); });
    write_run_summary(options_.folder, folder_.points());
    const double now = sampling_time_.seconds();
    next_publication_ = now + std::max(now / 2, 30 * cost.seconds());
  }

  void report(double updates) {
    progress_.updates_done += updates;
    progress_.updates_per_second =
        (progress_.updates_done - updates_before_) / sampling_time_.seconds();
    options_.on_progress(progress_);
    if (sampling_time_.seconds() >= next_progress_file_) {
      folder_.write_progress(progress_, backend_.name());
      next_progress_file_ = sampling_time_.seconds() + 1;
    }
  }

  // Calls work(store, its fields) for the batch's points side by side. A failure is thrown only
  // after all have been tried, so that one bad folder costs the others nothing.
  template <class Work>
  void for_each_store(Batch& batch, const Work& work) {
    batch.settle();
    std::exception_ptr failure;
    const int threads = options_.threads > 0 ? options_.threads : omp_get_max_threads();
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (size_t member = 0; member < batch.members().size(); ++member) {
      try {
        work(*batch.members()[member].store, batch.fields_of(member));
      } catch (...) {
#pragma omp critical
        failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  }

  const Backend& backend_;
  const RunOptions& options_;
  RunFolder folder_;
  std::vector<PointStore> stores_;
  Progress progress_;
  double updates_before_ = 0;
  Stopwatch sampling_time_;
  double next_publication_ = first_publication_seconds;
  double next_progress_file_ = 0;
};

}  // namespace

Outcome execute(const Run& run, const Backend& backend, const RunOptions& options) {
  require_fit(run, backend);
  return Execution(run, backend, options).run();
}

}  // namespace phisweep
