#pragma once

#include "storage/series_file.hpp"

namespace phisweep {

inline constexpr const char* thermalisation_name = "thermalisation.npy";
inline constexpr const char* series_name = "series.npy";

// The rows of an unfinished point. The log is what survives a kill. The series files are made from
// it in drafts, which can also be written as the rows come, so that little is left for the end.
// Each `schedule` is the point's, as its stopping rules have shortened it so far.
class RowStore {
 public:
  using Reader = std::function<void(const Series&)>;

  RowStore(fs::path folder, const Point& point);

  bool keeps_drafts = false;

  [[nodiscard]] int64_t width() const { return log_.row_width(); }
  [[nodiscard]] bool empty() const { return log_.size() == 0 && held_.empty(); }

  // Throws DamagedFile unless this much of the log is whole.
  void verify(uint64_t log_bytes) const;
  // Drops what was appended after the log had this size.
  void cut_back(uint64_t log_bytes);
  // Logs the rows of a finished point's series files again, or throws DamagedFile.
  void take_back(const Point& point, const MeasurementSchedule& done, uint64_t replicas);
  void remove_log() const { log_.remove(); }
  // Those that a killed run has left.
  void remove_drafts() const;

  void append(const Point& point, const MeasurementSchedule& schedule, const RowRange& range,
              std::span<const double> values);
  // Makes all rows survive a power loss, and returns the log's size.
  uint64_t sync(const Point& point, const MeasurementSchedule& schedule);

  // Shows the stored rows from `first` to before `end`, which all belong to one series file.
  void inspect(const Point& point, const MeasurementSchedule& schedule, uint64_t first,
               uint64_t end, const Reader& reader);
  // Replaces the series files by the first `rows` stored rows, and shows the measurements.
  void publish(const Point& point, const MeasurementSchedule& schedule, uint64_t rows,
               const Reader& reader);
  void drop_drafts() { drafts_.reset(); }

 private:
  struct Drafts {
    // With room for so many stored rows.
    Drafts(const fs::path& folder, const Point& point, uint64_t first_measured, uint64_t rows);

    void take(const RowRange& range, std::span<const double> values);
    void start_sync();

    SeriesFile thermalisation, series;
    uint64_t lacking_from = 0, lacking_until = 0;  // the bytes of the log that they have not seen
  };

  void write(const Point& point, const MeasurementSchedule& schedule, const RowRange& range,
             std::span<const double> values);
  void write_held(const Point& point, const MeasurementSchedule& schedule);
  void start_drafts(const Point& point, const MeasurementSchedule& schedule, uint64_t rows);
  void open_drafts(const Point& point, const MeasurementSchedule& schedule);
  void catch_up(uint64_t bytes);

  fs::path folder_;
  RowLog log_;
  // Rows wait here until there are enough to be worth a write.
  RowRange held_range_{};
  std::vector<double> held_;
  std::unique_ptr<Drafts> drafts_;
};

}  // namespace phisweep
