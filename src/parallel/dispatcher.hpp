// A thread of rank 0 hands out jobs as ranks fall free. When none is left, free ranks help the
// groups that have the most to do.
#pragma once

#include "driver/run_reporter.hpp"
#include "parallel/jobs.hpp"
#include "parallel/messages.hpp"

namespace phisweep {

// What a message to the dispatcher begins with. Ranks start out free.
enum class Report {
  progress,  // of the job that the sender leads: its Progress, chains left, and whether it has
             // published
  free,
  stop,     // the sender has had a signal, or is out of time
  failure,  // with the message
};

// What a message from the dispatcher begins with.
enum class Instruction {
  lead,     // with a job's points and placement
  help,     // with the leader
  welcome,  // to a leader, with a new helper
  stop,     // to a leader
  leave,
};

// Returns the run's progress, once all ranks have been told to leave.
Progress dispatch(Communicator& communicator, std::vector<Job> jobs, const Progress& progress,
                  RunReporter& reporter);

}  // namespace phisweep
