#pragma once

#include <chrono>

namespace phisweep {

class Stopwatch {
 public:
  // NOLINTNEXTLINE(modernize-use-equals-default): with that, nvcc 12.0 refuses a const Stopwatch.
  Stopwatch() {}

  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace phisweep
