#pragma once

#include <algorithm>

#include "base/threads.hpp"
#include "cpu/vectorised.hpp"

namespace phisweep::cpu {

// Threads that work together on some of an ensemble's chains.
struct Team {
  int64_t first_chain;
  int chains, threads;
  InstructionSet instructions;

  // Calls work(chain, job) for `jobs` large jobs of each chain.
  template <class Work>
  void share(int64_t jobs, const Work& work) const {
    parallel_for(threads, chains * jobs,
                 [&](int64_t index) { work(first_chain + index / jobs, index % jobs); });
  }

  // The same for small jobs, which are dealt out in pieces.
  template <class Work>
  void for_each(int64_t count, const Work& work) const {
    const int64_t piece = std::clamp<int64_t>(count / 64, 64, 8192);
    share(ceil_div(count, piece), [&](int64_t chain, int64_t number) {
      const int64_t end = std::min(count, (number + 1) * piece);
      scalar(instructions, [&] {
        for (int64_t index = number * piece; index < end; ++index) work(chain, index);
      });
    });
  }
};

}  // namespace phisweep::cpu
