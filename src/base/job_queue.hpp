#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace phisweep {

// Runs jobs in order, on a thread of its own. Once one has failed, the later ones are dropped, and
// both methods throw that failure.
class JobQueue {
 public:
  // Finishes the jobs that are left.
  ~JobQueue();

  void add(std::function<void()> job);
  // Returns once no more than this many jobs are unfinished.
  void wait(size_t unfinished = 0);

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> jobs_;  // the first is running
  std::exception_ptr failure_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace phisweep
