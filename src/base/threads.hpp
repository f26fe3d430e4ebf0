#pragma once

#include <cstdint>
#include <functional>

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

using IndexedWork = std::function<void(size_t index)>;

// The same for work that may throw. The failure is passed on only after all indices have been
// tried, so that one bad folder does not keep the others from being saved.
void try_in_parallel(int threads, size_t count, const IndexedWork& work);

// The same within the work of try_in_parallel, with the help of those of its threads that are idle.
// Anywhere else, the calling thread does it all.
void share_out(size_t count, const IndexedWork& work);
// The threads of that try_in_parallel, for each of its indices; at least 1.
int threads_at_hand();

}  // namespace phisweep
