// The main loop: tunes some of a run's points, advances them in batches, and decides when to save.
#pragma once

#include "driver/batch.hpp"
#include "driver/progress_meter.hpp"

namespace phisweep {

class Execution {
 public:
  // Opens the points' folders, which nobody else may write meanwhile. A ladder must come with all
  // its rungs. `on_publication` is called after each interim summary.
  Execution(
      const std::vector<const Point*>& points, const EnsembleFactory& factory, RunOptions options,
      std::function<void()> on_publication = [] {});

  [[nodiscard]] const Progress& progress() const { return meter_.progress; }
  // The number of replicas of the points that have not finished.
  [[nodiscard]] int64_t chains_left() const;

  // Ends early if it is told to stop.
  void run();
  // Runs only what comes before the first point's step 0: the equilibrium of a quench, and pilots.
  // `should_stop` may throw, but not stop it.
  const PointStore& prepare_first();

 private:
  // These three return false if they were stopped.
  bool run_points(std::vector<PointStore>& stores);
  bool tune_new_points(const std::vector<ReplicaRange>& ranges);
  bool run_batch(Batch& batch);

  void handle_pause(Batch& batch);
  void save(Batch& batch, bool only_paused);
  void publish(Batch& batch);
  [[nodiscard]] bool awaits_start(size_t quench) const;
  void count_finished_points();

  // A run writes no interim results this close to its start or its end.
  static constexpr double quiet_seconds = 10;

  const EnsembleFactory& factory_;
  RunOptions options_;
  std::function<void()> on_publication_;
  int threads_;
  std::vector<PointStore> points_;
  std::vector<PointStore> starts_;           // the equilibria that quenches begin in
  std::vector<const PointStore*> quenches_;  // the point of each of those
  ProgressMeter meter_;
  Stopwatch time_;
  double next_publication_ = quiet_seconds;
};

}  // namespace phisweep
