#include "base/job_queue.hpp"

#include <utility>

namespace phisweep {

JobQueue::~JobQueue() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void JobQueue::add(std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  if (!thread_.joinable()) thread_ = std::thread(&JobQueue::work, this);
  jobs_.push_back(std::move(job));
  changed_.notify_all();
}

void JobQueue::wait(size_t unfinished) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return failure_ || jobs_.size() <= unfinished; });
  if (failure_) std::rethrow_exception(failure_);
}

void JobQueue::work() {
  std::unique_lock lock(mutex_);
  while (!failure_) {
    changed_.wait(lock, [&] { return closing_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    std::function<void()> job = std::move(jobs_.front());
    std::exception_ptr failure;
    lock.unlock();
    try {
      std::exchange(job, {})();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    jobs_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace phisweep
