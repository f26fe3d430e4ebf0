// For observables that keep fields on disk during the run, and analyse them at its end.
#pragma once

#include "observables/catalogue.hpp"

namespace phisweep {

// Keeps the field of one measurement in `every`, and has no columns.
class FieldArchiver : public FixedColumns {
 public:
  FieldArchiver(std::string archive, uint64_t every)
      : FixedColumns(Reads::sums, {}), archive_(std::move(archive)), every_(every) {}

  [[nodiscard]] bool needs_whole_field() const override { return true; }
  [[nodiscard]] std::string archive_name() const override { return archive_; }
  [[nodiscard]] uint64_t fields_kept(const MeasurementSchedule& schedule,
                                     uint64_t rows) const override {
    return ceil_div(schedule.measurements_in(rows), every_);
  }
  void record(const Point& /*point*/, const Sample& /*sample*/,
              std::vector<double>& /*row*/) const override {}

 protected:
  std::string archive_;
  uint64_t every_;
};

// Consecutive kept fields of one replica. Blocks are independent if they are many tau long.
struct FieldBlock {
  int replica;
  uint64_t first, end;
};

// At least 32 blocks where the fields allow, and an even number in each replica.
inline std::vector<FieldBlock> blocks_of(const FinishedChains& chains) {
  const uint64_t each = std::min<uint64_t>(2 * ceil_div(16, chains.series.replicas), chains.kept);
  std::vector<FieldBlock> blocks;
  for (int replica = 0; replica < chains.series.replicas; ++replica) {
    for (uint64_t block = 0; block < each; ++block) {
      blocks.push_back({replica, block * chains.kept / each, (block + 1) * chains.kept / each});
    }
  }
  return blocks;
}

// The means of some numbers over independent blocks, and their errors, by Welford's recurrence.
class BlockMeans {
 public:
  void add(std::span<const double> values, double weight = 1) {
    means_.resize(values.size());
    squares_.resize(values.size());
    ++count_;
    weights_ += weight;
    for (size_t place = 0; place < values.size(); ++place) {
      const double from_old_mean = weight * (values[place] - means_[place]);
      means_[place] += from_old_mean / weights_;
      squares_[place] += from_old_mean * (values[place] - means_[place]);
    }
  }

  [[nodiscard]] Estimate at(size_t place) const {
    return {means_[place], std::sqrt(squares_[place] / (weights_ * (count_ - 1)))};
  }
  [[nodiscard]] std::vector<Estimate> range(size_t first, size_t count) const {
    std::vector<Estimate> estimates;
    for (size_t place = first; place < first + count; ++place) estimates.push_back(at(place));
    return estimates;
  }

 private:
  double count_ = 0, weights_ = 0;
  std::vector<double> means_, squares_;
};

}  // namespace phisweep
