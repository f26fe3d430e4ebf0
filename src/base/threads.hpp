#pragma once

#include <cstdint>
#include <exception>

namespace phisweep {

// Calls work(index) for each index below `count`. It must not throw.
template <class Work>
void parallel_for(int threads, int64_t count, const Work& work) {
  if (threads == 1 || count == 1) {
    for (int64_t index = 0; index < count; ++index) work(index);
    return;
  }
#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (int64_t index = 0; index < count; ++index) work(index);
}

// The same for work that may throw. The failure is passed on only after all indices have been
// tried, so that one bad folder does not keep the others from being saved.
template <class Work>
void try_in_parallel(int threads, size_t count, const Work& work) {
  std::exception_ptr failure;
  parallel_for(threads, static_cast<int64_t>(count), [&](int64_t index) {
    try {
      work(static_cast<size_t>(index));
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace phisweep
