#pragma once

#include <exception>

#include "cpu/team.hpp"

namespace phisweep {

// Calls work(index) on several threads. A failure is thrown only after all have been tried, so that
// one bad folder costs the others nothing.
template <class Work>
void side_by_side(int threads, size_t count, const Work& work) {
  std::exception_ptr failure;
  cpu::parallel_for(threads, static_cast<int64_t>(count), [&](int64_t index) {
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
