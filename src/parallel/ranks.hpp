// A run on several ranks. Each rank is a worker, and rank 0 also runs the dispatcher on a thread.
// The dispatcher gives each free rank a job to lead. When no job is left, it sends free ranks to
// help with the job that would finish last.
#pragma once

#include "parallel/jobs.hpp"

namespace phisweep {

class RunReporter;

// All ranks call it, with the same run and folder. An error before any chain runs is thrown on all
// of them; a later one aborts the communicator. Only rank 0 reports progress and has an outcome.
std::optional<Outcome> execute_on_ranks(const Run& run, const Backend& backend,
                                        const RunOptions& options, const Resources& resources,
                                        Communicator& communicator);

// The first value of a message to the dispatcher. Ranks start out free.
enum class Report {
  progress,  // from a leader: with its Progress, its chains left, and whether it wrote a summary
  free,
  stop,     // the sender has had a signal, or is out of time
  failure,  // with the error's text
};

// The first value of a message from the dispatcher.
enum class Instruction {
  lead,        // with a job's points and placement
  help,        // with the leader
  add_helper,  // to a leader, with the helper
  stop,        // to a leader
  exit,
};

// Keeps `progress` up to date, and returns once all workers have been told to exit.
void run_dispatcher(Communicator& communicator, const std::vector<Job>& jobs, Progress& progress,
                    RunReporter& reporter);

// Leads and helps as the dispatcher says, with `bytes` of memory.
void run_worker(Communicator& communicator, const std::vector<Point>& points,
                const Backend& backend, int64_t bytes, const RunOptions& options);

}  // namespace phisweep
