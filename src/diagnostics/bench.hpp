// Measures the speed of a back end.
#pragma once

#include <functional>

#include "phisweep/backend.hpp"

namespace phisweep {

struct BenchRow {
  std::string work;
  double value;
  std::string unit;
  std::string note;
};

// The small table of rows suits a CPU. Rows whose name does not contain `only` are left out.
void bench(const Backend& backend, bool small, const std::string& only,
           const std::function<void(const BenchRow&)>& report);

}  // namespace phisweep
