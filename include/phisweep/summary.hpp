// A point's results, with their errors.
#pragma once

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "phisweep/point.hpp"

namespace phisweep {

// What does not exist is NaN here, and null in files.
struct Estimate {
  static constexpr double none = std::numeric_limits<double>::quiet_NaN();

  double mean = none;
  double error = none;
  double tau = none;               // the integrated autocorrelation time, in measurements
  bool replicas_disagree = false;  // their means scatter far more than their own errors allow
};

struct Result {
  std::string name;
  std::vector<Estimate> values;
  bool is_array = false;
};

// What the columns that can be slow have in common.
struct Slowest {
  std::string column{};       // that has the longest tau
  double tau = 0.5;           // in measurements
  std::string disagreeing{};  // a column by which the replicas disagree, if any
};

struct Summary {
  uint64_t measurements = 0;  // of each replica
  std::vector<Result> results;
  std::vector<std::string> warnings;   // reasons to doubt the results, as "code: reason"
  std::vector<std::string> remarks{};  // all else that a reader should know
  Slowest slowest{};

  // Null if there is no such result.
  [[nodiscard]] const Result* find(std::string_view name) const {
    const auto found = std::ranges::find(results, name, &Result::name);
    return found == results.end() ? nullptr : &*found;
  }
};

struct PointStatus {
  std::string id;
  bool finished = false;
  Summary summary;  // without the results that are arrays
};

// Measurements that may be too many to hold in memory.
struct Series {
  uint64_t rows;
  int replicas;
  // Fills `values` with rows from `first` on, as [row][replica][place].
  std::function<void(uint64_t first, std::span<double> values)> read;

  // Calls visit(time, replica, row) for the rows from `first` to before `end`.
  template <class Visit>
  void for_each_row(uint64_t first, uint64_t end, int64_t width, const Visit& visit) const {
    const uint64_t per_time = width * replicas;
    const auto at_once = ceil_div<uint64_t>(1 << 16, per_time);
    std::vector<double> rows_read;
    for (uint64_t time = first; time < end;) {
      rows_read.resize(std::min(at_once, end - time) * per_time);
      read(time, rows_read);
      for (const double* row = rows_read.data(); row < rows_read.data() + rows_read.size();
           ++time) {
        for (int replica = 0; replica < replicas; ++replica, row += width)
          visit(time, replica, row);
      }
    }
  }

  // `all` must outlive the result.
  static Series in_memory(std::span<const double> all, uint64_t rows, int replicas) {
    return {rows, replicas, [=](uint64_t first, std::span<double> values) {
              std::copy_n(&all[first * (all.size() / rows)], values.size(), values.begin());
            }};
  }
};

Summary summarise(const Point& point, const Series& series);

// Whether the series is long enough for its errors to be trusted, and those are on target.
bool meets_targets(const Point& point, const Series& series);

}  // namespace phisweep
