#include "parallel/worker.hpp"

#include "driver/execution.hpp"
#include "parallel/dispatcher.hpp"
#include "parallel/work_group.hpp"

namespace phisweep {
namespace {

constexpr double report_seconds = 0.1;
// After which a rank that has failed no longer counts on the dispatcher to end the job.
constexpr double patience_seconds = 10;

class Worker {
 public:
  Worker(Communicator& communicator, const std::vector<Point>& points, const Backend& backend,
         int64_t bytes, const RunOptions& options)
      : messenger_(communicator),
        points_(points),
        backend_(backend),
        bytes_(bytes),
        options_(options) {}

  void run() {
    const auto watch = [this] { watch_for_stop(); };
    while (true) {
      Message message = messenger_.await(0, Channel::from_dispatcher);
      switch (message.take<Instruction>()) {
        case Instruction::lead:
          lead(message);
          report(Report::free);
          break;
        case Instruction::help:
          serve(messenger_, message.take<int>(), backend_, watch);
          report(Report::free);
          break;
        // These two were meant for a job that has ended since.
        case Instruction::welcome:
          dismiss(messenger_, message.take<int>());
          break;
        case Instruction::stop:
          break;
        case Instruction::leave:
          return messenger_.flush();
      }
    }
  }

 private:
  template <class... Values>
  void report(const Values&... values) {
    messenger_.post(0, Channel::to_dispatcher, Message::of(values...));
  }

  void watch_for_stop() {
    if (stopping_ || !options_.should_stop()) return;
    stopping_ = true;
    report(Report::stop);
  }

  bool read_messages(WorkGroup& group) {
    while (std::optional<Message> message = messenger_.collect(0, Channel::from_dispatcher)) {
      if (message->take<Instruction>() == Instruction::welcome) {
        group.join(message->take<int>());
      } else {
        stopping_ = true;
      }
    }
    watch_for_stop();
    return stopping_;
  }

  void lead(Message& message) {
    const std::vector<const Point*> points =
        points_numbered(points_, message.take<std::vector<int>>());
    WorkGroup group(messenger_, backend_, bytes_, points[0]->lattice(), message.take<Placement>());
    std::optional<Execution> execution;
    bool published = false;
    Stopwatch since_report;
    const auto report_progress = [&] {
      group.chains_left = execution->chains_left();
      report(Report::progress, execution->progress(), group.chains_left,
             std::exchange(published, false));
      since_report = {};
    };
    RunOptions options = options_;
    options.should_stop = [&] { return read_messages(group); };
    options.on_progress = [&](const Progress&) {
      if (since_report.seconds() >= report_seconds) report_progress();
    };
    execution.emplace(points, group, options, [&] { published = true; });
    execution->run();
    report_progress();
    group.dismiss_helpers();
  }

  Messenger messenger_;
  const std::vector<Point>& points_;
  const Backend& backend_;
  int64_t bytes_;
  const RunOptions& options_;
  bool stopping_ = false;
};

}  // namespace

std::vector<const Point*> points_numbered(const std::vector<Point>& points,
                                          const std::vector<int>& numbers) {
  std::vector<const Point*> chosen;
  chosen.reserve(numbers.size());
  for (const int number : numbers) chosen.push_back(&points[number]);
  return chosen;
}

void work_for_dispatcher(Communicator& communicator, const std::vector<Point>& points,
                         const Backend& backend, int64_t bytes, const RunOptions& options) {
  Worker worker(communicator, points, backend, bytes, options);
  try {
    worker.run();
  } catch (const std::exception& failure) {
    // Several ranks may fail alike, and the dispatcher tells only of the first.
    const std::string message = fmt::format("rank {}: {}", communicator.rank, describe(failure));
    Messenger messenger(communicator);
    messenger.post(0, Channel::to_dispatcher, Message::of(Report::failure, message));
    const Stopwatch waited;
    wait_until(
        [&] {
          return communicator.probe(Channel::from_dispatcher, 0),
                 waited.seconds() > patience_seconds;
        },
        1e-2);
    communicator.abort(message);
  }
}

}  // namespace phisweep
