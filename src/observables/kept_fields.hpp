// For observables that keep fields on disk during the run, and analyse them at its end.
#pragma once

#include "observables/catalogue.hpp"
#include "observables/doubts.hpp"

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

// An even number, which gives at least 32 blocks in all.
inline uint64_t blocks_in_replica(int replicas) { return 2 * ceil_div<uint64_t>(16, replicas); }

// As many of those as the fields allow.
inline std::vector<FieldBlock> blocks_of(const FinishedChains& chains) {
  const uint64_t each = std::min(blocks_in_replica(chains.series.replicas), chains.kept);
  std::vector<FieldBlock> blocks;
  for (int replica = 0; replica < chains.series.replicas; ++replica) {
    for (uint64_t block = 0; block < each; ++block) {
      blocks.push_back({replica, block * chains.kept / each, (block + 1) * chains.kept / each});
    }
  }
  return blocks;
}

// An archiver that takes its errors from blocks_of().
class FieldAverager : public FieldArchiver {
 public:
  using FieldArchiver::FieldArchiver;

  // Blocks of 5 tau give an error that is 10% too small.
  [[nodiscard]] std::vector<std::string> caveats(const Point& point,
                                                 const Summary& summary) const override {
    const uint64_t block =
        std::max(summary.measurements / blocks_in_replica(point.replicas), every_);
    if (!point.samples() || static_cast<double>(block) >= 5 * summary.slowest.tau) return {};
    return {warning_text(doubt::short_series,
                         "the kept fields are averaged in blocks of under 5 tau, so those errors "
                         "may be too small; raise schedule.measurements or replicas")};
  }
};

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
