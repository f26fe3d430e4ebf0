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
  Worker(Network& network, const std::vector<Point>& points, const Backend& backend, int64_t bytes,
         const RunOptions& options)
      : mail_(network), points_(points), backend_(backend), bytes_(bytes), options_(options) {}

  void run() {
    const auto watch = [this] { watch_for_stop(); };
    while (true) {
      Letter letter = mail_.await(0, Channel::from_dispatcher);
      switch (letter.take<Duty>()) {
        case Duty::lead:
          lead(letter);
          report(Report::free);
          break;
        case Duty::help:
          serve(mail_, letter.take<int>(), backend_, watch);
          report(Report::free);
          break;
        // These two were meant for a job that has ended since.
        case Duty::welcome:
          dismiss(mail_, letter.take<int>());
          break;
        case Duty::stop:
          break;
        case Duty::leave:
          return mail_.flush();
      }
    }
  }

 private:
  template <class... Values>
  void report(const Values&... values) {
    mail_.post(0, Channel::to_dispatcher, Letter::of(values...));
  }

  void watch_for_stop() {
    if (stopping_ || !options_.should_stop()) return;
    stopping_ = true;
    report(Report::stop);
  }

  bool read_mail(Crew& crew) {
    while (std::optional<Letter> letter = mail_.collect(0, Channel::from_dispatcher)) {
      if (letter->take<Duty>() == Duty::welcome) {
        crew.join(letter->take<int>());
      } else {
        stopping_ = true;
      }
    }
    watch_for_stop();
    return stopping_;
  }

  void lead(Letter& letter) {
    const std::vector<const Point*> points =
        points_numbered(points_, letter.take<std::vector<int>>());
    Crew crew(mail_, backend_, bytes_, points[0]->lattice(), letter.take<Placement>());
    std::optional<Execution> execution;
    bool published = false;
    Stopwatch since_report;
    const auto report_progress = [&] {
      crew.chains_left = execution->chains_left();
      report(Report::progress, execution->progress(), crew.chains_left,
             std::exchange(published, false));
      since_report = {};
    };
    RunOptions options = options_;
    options.should_stop = [&] { return read_mail(crew); };
    options.on_progress = [&](const Progress&) {
      if (since_report.seconds() >= report_seconds) report_progress();
    };
    execution.emplace(points, crew, options, [&] { published = true; });
    execution->run();
    report_progress();
    crew.disband();
  }

  Mail mail_;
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

void work_for_dispatcher(Network& network, const std::vector<Point>& points, const Backend& backend,
                         int64_t bytes, const RunOptions& options) {
  Worker worker(network, points, backend, bytes, options);
  try {
    worker.run();
  } catch (const std::exception& failure) {
    // Several ranks may fail alike, and the dispatcher tells only of the first.
    const std::string message = fmt::format("rank {}: {}", network.rank, describe(failure));
    Mail mail(network);
    mail.post(0, Channel::to_dispatcher, Letter::of(Report::failure, message));
    const Stopwatch waited;
    wait_until(
        [&] {
          return network.probe(Channel::from_dispatcher, 0), waited.seconds() > patience_seconds;
        },
        1e-2);
    network.abort(message);
  }
}

}  // namespace phisweep
