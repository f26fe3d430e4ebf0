// Works off some of a run's points: advances batch after batch, and decides when to save.
#pragma once

#include "driver/batch.hpp"
#include "driver/progress_meter.hpp"

namespace phisweep {

class Execution {
 public:
  // Opens the points' folders, which nobody else may write meanwhile. Ladders must be whole.
  // `on_publication` follows each interim summary.
  Execution(
      const std::vector<const Point*>& points, const EnsembleFactory& factory, RunOptions options,
      std::function<void()> on_publication = [] {});

  [[nodiscard]] const Progress& progress() const { return meter_.progress; }
  // Those of the points that have not finished.
  [[nodiscard]] int64_t chains_left() const;

  // Ends early if it is told to stop.
  void run();

 private:
  using Chosen = std::function<bool(const ReplicaRange&)>;

  // These three return false if they were stopped.
  bool run_points(std::vector<PointStore>& stores);
  bool tune_new_points(const std::vector<ReplicaRange>& members);
  bool run_batch(Batch& batch);
  bool tune_chemical_potentials(const std::vector<ReplicaRange>& members);

  void close_leftovers(const Ladder& ladder);
  void check_stopping_rules(const Ladder& rungs);
  void pass_stop(Batch& batch);
  void close(Batch& batch, const Chosen& chosen);
  void count_if_finished(const PointStore& store);
  void publish(Batch& batch);
  void report(const Batch& batch, double steps);
  void for_each_store(
      Batch& batch, const std::function<void(PointStore&, const FieldSource&)>& work,
      const Chosen& chosen = [](const ReplicaRange&) { return true; }) const;

  const EnsembleFactory& factory_;
  RunOptions options_;
  std::function<void()> on_publication_;
  int threads_;
  std::vector<PointStore> points_;
  std::vector<PointStore> starts_;  // the equilibria that quenches begin in
  bool in_starts_ = true;
  ProgressMeter meter_;
  Stopwatch time_;
  double next_publication_ = 10;  // seconds
};

}  // namespace phisweep
