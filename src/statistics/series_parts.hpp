#pragma once

#include "base/threads.hpp"
#include "phisweep/summary.hpp"

namespace phisweep {

// Blocks of a series' rows, divided into parts that threads read side by side. The parts do not
// depend on the number of threads, so neither does a sum that is taken part by part.
class SeriesParts {
 public:
  // Consecutive rows of one part, as [row][replica][place].
  struct Piece {
    size_t part;
    uint64_t time, rows;  // `time` counts from the first block's first row
    const double* values;
  };

  SeriesParts(const Series& series, int64_t width, uint64_t first_row, uint64_t blocks,
              uint64_t block_rows)
      : series_(series),
        per_time_(width * series.replicas),
        first_row_(first_row),
        blocks_(blocks),
        block_rows_(block_rows) {}

  [[nodiscard]] size_t count() const {
    return std::min({ceil_div(blocks_ * block_rows_, piece_rows()), blocks_, most_parts});
  }

  // The pieces of one part come in order, on one thread.
  void for_each_piece(const std::function<void(const Piece&)>& visit) const {
    share_out(count(), [&](size_t part) {
      const uint64_t begin = blocks_ * part / count() * block_rows_;
      const uint64_t end = blocks_ * (part + 1) / count() * block_rows_;
      thread_local std::vector<double> values;
      for (uint64_t time = begin; time < end; time += piece_rows()) {
        const uint64_t rows = std::min(piece_rows(), end - time);
        if (values.size() < rows * per_time_) values.resize(rows * per_time_);
        series_.read(first_row_ + time, std::span(values).first(rows * per_time_));
        visit({part, time, rows, values.data()});
      }
    });
  }

 private:
  static constexpr uint64_t most_parts = 64;
  static constexpr uint64_t piece_values = 1 << 18;

  [[nodiscard]] uint64_t piece_rows() const { return ceil_div(piece_values, per_time_); }

  const Series& series_;
  uint64_t per_time_, first_row_, blocks_, block_rows_;
};

// Adds the values of `rows` rows from `time` on, which lie `stride` apart, to the sums of their
// blocks. A block's first row sets its sum.
inline void add_to_blocks(const double* values, uint64_t stride, uint64_t time, uint64_t rows,
                          uint64_t block_rows, double* sums) {
  if (block_rows == 1) {
    for (uint64_t row = 0; row < rows; ++row) sums[time + row] = values[row * stride];
    return;
  }
  double* block = sums + time / block_rows;
  for (uint64_t row = 0, before = time % block_rows; row < rows; before = 0) {
    double sum = before > 0 ? *block : 0;
    for (const uint64_t end = std::min(rows, row + block_rows - before); row < end; ++row)
      sum += values[row * stride];
    *block++ = sum;
  }
}

}  // namespace phisweep
