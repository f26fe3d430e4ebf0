#include "base/threads.hpp"

#include <omp.h>

#include <algorithm>
#include <exception>
#include <utility>

namespace phisweep {
namespace {

// What try_in_parallel has given to the work that this thread is doing.
struct Share {
  int threads = 1;
  bool in_team = false;  // whether those threads are running already
};
thread_local Share share;

// Does the work of one index, and keeps any failure for later.
void attempt(const IndexedWork& work, size_t index, Share given, std::exception_ptr& failure) {
  const Share before = std::exchange(share, given);
  try {
    work(index);
  } catch (...) {
#pragma omp critical
    failure = std::current_exception();
  }
  share = before;
}

}  // namespace

void try_in_parallel(int threads, size_t count, const IndexedWork& work) {
  const auto indices = static_cast<int64_t>(count);
  if (indices == 0) return;
  const Share each{static_cast<int>((threads + indices - 1) / indices), threads > 1 && count > 1};
  std::exception_ptr failure;
  parallel_for(threads, indices, [&](int64_t index) { attempt(work, index, each, failure); });
  if (failure) std::rethrow_exception(failure);
}

void share_out(size_t count, const IndexedWork& work) {
  if (!share.in_team) return try_in_parallel(share.threads, count, work);
  std::exception_ptr failure;
  // Threads that have run out of indices take these tasks.
#pragma omp taskloop num_tasks(2 * omp_get_num_threads()) shared(work, failure)
  for (size_t index = 0; index < count; ++index) attempt(work, index, {}, failure);
  if (failure) std::rethrow_exception(failure);
}

int threads_at_hand() { return share.threads; }

}  // namespace phisweep
