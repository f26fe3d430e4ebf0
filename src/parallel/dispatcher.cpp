// Hands out jobs to the ranks, and adds up their progress.
#include <map>
#include <set>
#include <utility>

#include "driver/run_reporter.hpp"
#include "parallel/ranks.hpp"

namespace phisweep {
namespace {

constexpr double summary_seconds = 10;

struct ActiveJob : Job {
  std::set<int> helpers{};
};

struct Dispatcher {
  Messenger messenger;
  std::span<const Job> waiting;
  Progress& progress;
  RunReporter& reporter;
  int ranks = messenger.communicator.ranks;
  double done_before = progress.updates_done;
  std::map<int, ActiveJob> running{};  // by leader
  std::set<int> free_ranks{};
  bool stopping = false;
  bool summaries_changed = false;
  double next_summary = summary_seconds;
  Stopwatch clock{};

  void run() {
    for (int rank = 0; rank < ranks; ++rank) free_ranks.insert(rank);
    assign_free_ranks();
    while (std::ssize(free_ranks) < ranks) {
      if (auto message = messenger.try_receive(any_rank, Channel::to_dispatcher)) {
        handle(*message);
        assign_free_ranks();
      } else {
        gather_summaries_if_due();
        // This thread shares a core with rank 0's worker, so it sleeps rather than spins.
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
      }
    }
    for (int rank = 0; rank < ranks; ++rank) instruct(rank, Instruction::exit);
    messenger.flush();
  }

  void instruct(int rank, const auto&... values) {
    messenger.start_send(rank, Channel::from_dispatcher, Message::of(values...));
  }

  void handle(Message& message) {
    switch (message.take<Report>()) {
      case Report::progress:
        return note_progress(running.at(message.sender), message);
      case Report::free:
        summaries_changed |= running.erase(message.sender) > 0;
        for (auto& [leader, job] : running) job.helpers.erase(message.sender);
        free_ranks.insert(message.sender);
        return;
      case Report::stop:
        if (std::exchange(stopping, true)) return;
        for (const auto& [leader, job] : running) instruct(leader, Instruction::stop);
        return;
      case Report::failure:
        messenger.communicator.abort(message.take<std::string>());
    }
  }

  void note_progress(Job& job, Message& message) {
    add_progress(progress, job.progress, -1);
    job.progress = message.take<Progress>();
    job.chains_left = message.take<int64_t>();
    summaries_changed |= message.take<bool>();
    add_progress(progress, job.progress);
    progress.updates_per_second = (progress.updates_done - done_before) / clock.seconds();
    if (progress.points_done < progress.points_total) reporter.report(progress);
  }

  int take_free_rank() { return free_ranks.extract(free_ranks.begin()).value(); }

  void assign_free_ranks() {
    if (stopping) return;
    for (; !waiting.empty(); waiting = waiting.subspan(1)) {
      const Job& job = waiting.front();
      if (std::ssize(free_ranks) < (job.placement.takes_all_ranks ? ranks : 1)) return;
      const int leader = take_free_rank();
      running[leader] = {job};
      instruct(leader, Instruction::lead, job.points, job.placement);
      while (job.placement.takes_all_ranks && !free_ranks.empty()) assign_helper_to(leader);
    }
    for (std::optional<int> leader; !free_ranks.empty() && (leader = slowest_leader());)
      instruct(*leader, Instruction::add_helper, assign_helper_to(*leader));
  }

  int assign_helper_to(int leader) {
    const int helper = take_free_rank();
    running[leader].helpers.insert(helper);
    instruct(helper, Instruction::help, leader);
    return helper;
  }

  // Of the jobs that have chains for another rank, the one that would finish last.
  [[nodiscard]] std::optional<int> slowest_leader() const {
    std::optional<int> slowest;
    double most = 0;
    for (const auto& [leader, job] : running) {
      const int64_t working = 1 + std::ssize(job.helpers);
      const double work = job.work_of_busiest_rank(working);
      if (job.placement.takes_all_ranks || job.chains_left <= working || work <= most) continue;
      slowest = leader;
      most = work;
    }
    return slowest;
  }

  // Rewrites the run's summary from those of its points, in at most a thirtieth of the time.
  void gather_summaries_if_due() {
    if (!summaries_changed || clock.seconds() < next_summary) return;
    const Stopwatch cost;
    reporter.gather_summaries();
    summaries_changed = false;
    next_summary = clock.seconds() + std::max(summary_seconds, 30 * cost.seconds());
  }
};

}  // namespace

void run_dispatcher(Communicator& communicator, const std::vector<Job>& jobs, Progress& progress,
                    RunReporter& reporter) {
  try {
    Dispatcher{Messenger(communicator), jobs, progress, reporter}.run();
  } catch (const std::exception& failure) {
    communicator.abort(describe(failure));
  }
}

}  // namespace phisweep
