#pragma once

#include <optional>

#include "phisweep/observable.hpp"
#include "storage/checkpoint.hpp"
#include "storage/row_log.hpp"

namespace phisweep {

// One point's folder. While the point runs, its data is the row log and the checkpoint, and the
// other files are made from them. Once it has finished, those other files are all there is.
class PointStore {
 public:
  // Picks up from the newest checkpoint that is whole, telling `notice` of any that is not.
  PointStore(const Point& point, fs::path folder, std::function<void(const std::string&)> notice);

  [[nodiscard]] const Point& point() const { return point_; }
  [[nodiscard]] bool finished() const { return finished_; }
  // Whether `state` came from a checkpoint, and so is tuned already.
  [[nodiscard]] bool has_checkpoint() const { return checkpoint_.has_value(); }
  // The rows that every replica has.
  [[nodiscard]] uint64_t common_rows() const;

  PointState state;

  void append(const Chunk& chunk, std::span<const double> values);
  void read_saved_field(int replica, int64_t offset, std::span<std::byte> bytes) const {
    checkpoint_->read_field(replica, offset, bytes);
  }

  // Gives up the newest state for the one before it, or for the start.
  void step_back();

  void save_checkpoint(const FieldSource& fields);
  // Brings the series and the point's summary up to date.
  void publish();
  // The same, with the fields, for a point whose chains are all at their end.
  void finish(const FieldSource& fields);

 private:
  void restore();
  void write_series();
  void write_summary(bool finished);
  void remove_working_files() const;

  const Point& point_;
  fs::path folder_;
  std::function<void(const std::string&)> notice_;
  RowLog log_;
  std::optional<Checkpoint> checkpoint_;
  bool finished_ = false;
};

}  // namespace phisweep
