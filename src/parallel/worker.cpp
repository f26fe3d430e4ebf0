// What every rank does during a run: it leads a job, or helps with one.
#include <fmt/format.h>

#include "driver/execution.hpp"
#include "parallel/ranks.hpp"
#include "parallel/work_group.hpp"

namespace phisweep {
namespace {

constexpr double report_seconds = 0.1;
// How long a rank that has failed waits for the dispatcher to end all ranks, before it does so.
constexpr double abort_delay_seconds = 10;

struct Worker {
  Messenger messenger;
  const std::vector<Point>& points;
  const Backend& backend;
  int64_t bytes;
  const RunOptions& options;
  bool stopping = false;

  void run() {
    while (true) {
      Message message = messenger.receive(0, Channel::from_dispatcher);
      switch (message.take<Instruction>()) {
        case Instruction::lead:
          lead(message);
          report(Report::free);
          break;
        case Instruction::help:
          serve(messenger, message.take<int>(), backend, [this] { watch_for_stop(); });
          report(Report::free);
          break;
        // These two were meant for a job that has ended since.
        case Instruction::add_helper:
          release_helper(messenger, message.take<int>());
          break;
        case Instruction::stop:
          break;
        case Instruction::exit:
          return messenger.flush();
      }
    }
  }

  void report(const auto&... values) {
    messenger.start_send(0, Channel::to_dispatcher, Message::of(values...));
  }

  void watch_for_stop() {
    if (stopping || !options.should_stop()) return;
    stopping = true;
    report(Report::stop);
  }

  // A leader calls this between rows. Returns whether it is to stop.
  bool poll_dispatcher(WorkGroup& group) {
    while (auto message = messenger.try_receive(0, Channel::from_dispatcher)) {
      if (message->take<Instruction>() == Instruction::add_helper) {
        group.join(message->take<int>());
      } else {
        stopping = true;
      }
    }
    watch_for_stop();
    return stopping;
  }

  void lead(Message& message) {
    const auto job_points = points_numbered(points, message.take<std::vector<int>>());
    WorkGroup group(messenger, backend, bytes, job_points[0]->lattice(), message.take<Placement>());
    std::optional<Execution> execution;
    bool published = false;
    Stopwatch since_report;
    const auto report_progress = [&] {
      group.chains_left = execution->chains_left();
      report(Report::progress, execution->progress(), group.chains_left,
             std::exchange(published, false));
      since_report = {};
    };
    RunOptions job_options = options;
    job_options.should_stop = [&] { return poll_dispatcher(group); };
    job_options.on_progress = [&](const Progress&) {
      if (since_report.seconds() >= report_seconds) report_progress();
    };
    execution.emplace(job_points, group, job_options, [&] { published = true; });
    execution->run();
    report_progress();
    group.release_helpers();
  }
};

}  // namespace

void run_worker(Communicator& communicator, const std::vector<Point>& points,
                const Backend& backend, int64_t bytes, const RunOptions& options) {
  Worker worker{Messenger(communicator), points, backend, bytes, options};
  try {
    worker.run();
  } catch (const std::exception& failure) {
    // Several ranks may fail alike, so the dispatcher reports the error, and only the first.
    const std::string message = fmt::format("rank {}: {}", communicator.rank, describe(failure));
    Messenger messenger(communicator);
    messenger.start_send(0, Channel::to_dispatcher, Message::of(Report::failure, message));
    const Stopwatch waited;
    wait_until(1e-2, [&] {
      communicator.probe(Channel::from_dispatcher, 0);  // MPI sends only while it is being called.
      return waited.seconds() > abort_delay_seconds;
    });
    communicator.abort(message);
  }
}

}  // namespace phisweep
