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

// Times the back end. A small table suits a CPU; rows whose name lacks `only` are left out.
void bench(const Backend& backend, bool small, const std::string& only,
           const std::function<void(const BenchRow&)>& report);

}  // namespace phisweep
