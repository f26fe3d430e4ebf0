// Which of a point's columns can be slow, and so decide how far its errors can be trusted.
#pragma once

#include "phisweep/observable.hpp"

namespace phisweep {

// The columns that show a relaxation best. They neither vanish by symmetry nor flip with
// the field.
std::vector<std::string> relaxing_columns(const Point& point);

struct SlowValue {
  std::string column;
  Linearised mean;
};

// Every single number that can be slow, and of each such array the last value and the largest.
std::vector<SlowValue> slow_values(const Point& point, const Averages& averages);

// Those of relaxing_columns() alone.
std::vector<SlowValue> relaxing_values(const Point& point, const Averages& averages);

}  // namespace phisweep
