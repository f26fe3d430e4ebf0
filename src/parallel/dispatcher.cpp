#include "parallel/dispatcher.hpp"

#include <map>
#include <set>
#include <utility>

namespace phisweep {
namespace {

class Dispatcher {
 public:
  Dispatcher(Communicator& communicator, std::vector<Job> jobs, const Progress& progress,
             RunReporter& reporter)
      : messenger_(communicator),
        ranks_(communicator.ranks),
        jobs_(std::move(jobs)),
        progress_(progress),
        done_before_(progress.updates_done),
        reporter_(reporter) {
    for (int rank = 0; rank < ranks_; ++rank) free_.insert(rank);
  }

  Progress run() {
    hand_out();
    while (std::ssize(free_) < ranks_) {
      if (std::optional<Message> message = messenger_.collect(any_rank, Channel::to_dispatcher)) {
        read(*message);
        hand_out();
      } else {
        gather_summaries_if_due();
        // It shares its core with a rank that has work, so it never spins.
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
      }
    }
    for (int rank = 0; rank < ranks_; ++rank) tell(rank, Instruction::leave);
    messenger_.flush();
    return progress_;
  }

 private:
  struct ActiveJob {
    Job job;
    std::set<int> helpers;

    [[nodiscard]] int64_t ranks() const { return 1 + std::ssize(helpers); }
  };

  template <class... Values>
  void tell(int rank, const Values&... values) {
    messenger_.post(rank, Channel::from_dispatcher, Message::of(values...));
  }

  void read(Message& message) {
    switch (message.take<Report>()) {
      case Report::progress:
        return note_progress(running_.at(message.sender).job, message);
      case Report::free:
        unpublished_ |= running_.erase(message.sender) > 0;
        for (auto& [leader, group] : running_) group.helpers.erase(message.sender);
        free_.insert(message.sender);
        return;
      case Report::stop:
        if (std::exchange(stopping_, true)) return;
        for (const auto& [leader, group] : running_) tell(leader, Instruction::stop);
        return;
      case Report::failure:
        messenger_.communicator.abort(message.take<std::string>());
    }
  }

  void note_progress(Job& job, Message& message) {
    add_progress(progress_, job.progress, -1);
    job.progress = message.take<Progress>();
    job.chains_left = message.take<int64_t>();
    unpublished_ |= message.take<bool>();
    add_progress(progress_, job.progress);
    progress_.updates_per_second = (progress_.updates_done - done_before_) / time_.seconds();
    if (progress_.points_done < progress_.points_total) reporter_.report(progress_);
  }

  int take_free_rank() { return free_.extract(free_.begin()).value(); }

  void hand_out() {
    if (stopping_) return;
    for (; next_job_ < jobs_.size(); ++next_job_) {
      const Job& job = jobs_[next_job_];
      if (std::ssize(free_) < (job.placement.takes_all_ranks ? ranks_ : 1)) return;
      const int leader = take_free_rank();
      running_[leader] = {job, {}};
      tell(leader, Instruction::lead, job.points, job.placement);
      while (job.placement.takes_all_ranks && !free_.empty()) lend_rank_to(leader);
    }
    for (std::optional<int> leader; !free_.empty() && (leader = neediest_leader());) {
      tell(*leader, Instruction::welcome, lend_rank_to(*leader));
    }
  }

  int lend_rank_to(int leader) {
    const int helper = take_free_rank();
    running_[leader].helpers.insert(helper);
    tell(helper, Instruction::help, leader);
    return helper;
  }

  [[nodiscard]] std::optional<int> neediest_leader() const {
    std::optional<int> neediest;
    double most = 0;
    for (const auto& [leader, group] : running_) {
      const double work = group.job.work_of_busiest_rank(group.ranks());
      if (group.job.placement.takes_all_ranks || group.job.chains_left <= group.ranks() ||
          work <= most)
        continue;
      neediest = leader;
      most = work;
    }
    return neediest;
  }

  void gather_summaries_if_due() {
    if (!unpublished_ || time_.seconds() < next_gathering_) return;
    const Stopwatch cost;
    reporter_.gather_summaries();
    unpublished_ = false;
    next_gathering_ = time_.seconds() + std::max(gathering_seconds, 30 * cost.seconds());
  }

  static constexpr double gathering_seconds = 10;

  Messenger messenger_;
  int ranks_;
  std::vector<Job> jobs_;
  size_t next_job_ = 0;
  std::map<int, ActiveJob> running_;  // by leader
  std::set<int> free_;
  bool stopping_ = false;
  Progress progress_;
  double done_before_;
  RunReporter& reporter_;
  bool unpublished_ = false;
  double next_gathering_ = gathering_seconds;
  Stopwatch time_;
};

}  // namespace

Progress dispatch(Communicator& communicator, std::vector<Job> jobs, const Progress& progress,
                  RunReporter& reporter) {
  return Dispatcher(communicator, std::move(jobs), progress, reporter).run();
}

}  // namespace phisweep
