#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <new>

namespace phisweep {

// A large array that is cheap to get and to give back: the threads that use it are the first to
// touch it, and it lies on huge pages if the system has them.
class ScratchArray {
 public:
  explicit ScratchArray(size_t values)
      : bytes_(std::max<size_t>(values, 1) * sizeof(double)),
        data_(::mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the C library defines MAP_FAILED.
    if (data_ == MAP_FAILED) throw std::bad_alloc();
    ::madvise(data_, bytes_, MADV_HUGEPAGE);
  }
  ScratchArray(const ScratchArray&) = delete;
  ScratchArray& operator=(const ScratchArray&) = delete;
  ~ScratchArray() { ::munmap(data_, bytes_); }

  [[nodiscard]] double* data() const { return static_cast<double*>(data_); }

 private:
  size_t bytes_;
  void* data_;
};

}  // namespace phisweep
