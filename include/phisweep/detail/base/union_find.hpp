#pragma once

#include <algorithm>
#include <atomic>

#include "phisweep/detail/base/portable.hpp"

namespace phisweep {

PHISWEEP_INLINE int lowest_bit(uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(bits)) - 1;
#else
  return std::countr_zero(bits);
#endif
}

// Atomic accesses, with no ordering, to a word that other threads use too.
PHISWEEP_INLINE uint32_t shared_load(uint32_t* word) {
#ifdef __CUDA_ARCH__
  return __isShared(word) ? atomicMax(word, 0) : *static_cast<volatile uint32_t*>(word);
#else
  return std::atomic_ref(*word).load(std::memory_order_relaxed);
#endif
}
PHISWEEP_INLINE void shared_store(uint32_t* word, uint32_t value) {
#ifdef __CUDA_ARCH__
  atomicExch(word, value);
#else
  std::atomic_ref(*word).store(value, std::memory_order_relaxed);
#endif
}
PHISWEEP_INLINE bool shared_replace(uint32_t* word, uint32_t expected, uint32_t value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(word, expected, value) == expected;
#else
  return std::atomic_ref(*word).compare_exchange_strong(expected, value, std::memory_order_relaxed);
#endif
}

// A union-find forest that many threads may work on at once. A parent's number is always below its
// child's, so a root is the lowest node of its set.
struct UnionFind {
  uint32_t* parents;

  [[nodiscard]] PHISWEEP_INLINE uint32_t root(uint32_t node) const {
    for (uint32_t parent = shared_load(parents + node); parent != node;) {
      const uint32_t grandparent = shared_load(parents + parent);
      if (grandparent != parent) shared_store(parents + node, grandparent);
      node = parent;
      parent = grandparent;
    }
    return node;
  }

  // The same, once all joins are done. It needs no atomics, so the cache can serve a large cluster.
  [[nodiscard]] PHISWEEP_INLINE uint32_t settled_root(uint32_t node) const {
    while (parents[node] != node) node = parents[node];
    return node;
  }

  PHISWEEP_INLINE void join(uint32_t one, uint32_t other) const {
    do {
      one = root(one);
      other = root(other);
    } while (one != other && !shared_replace(parents + std::max(one, other), std::max(one, other),
                                             std::min(one, other)));
  }
};

}  // namespace phisweep
