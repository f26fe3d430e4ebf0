#include "driver/batch.hpp"

#include "base/threads.hpp"
#include "couplings/downhill.hpp"
#include "driver/exchange.hpp"
#include "driver/stopping.hpp"

namespace phisweep {
namespace {

// The back end may run this far ahead of the recording, so that a slow write does not hold it up.
constexpr size_t segments_in_flight = 4;
constexpr size_t sums_worth_the_background = 1 << 12;
constexpr int64_t sums_worth_a_thread = 1 << 16;
// Each point that drafts its series keeps two files open.
constexpr size_t most_drafting_points = 128;

bool is_on_ladder(const ReplicaRange& range) { return range.point().rung.count > 1; }

// Gives each range its place among the chains.
std::vector<ChainSet::Range> numbered(std::vector<ReplicaRange>& ranges) {
  std::vector<ChainSet::Range> plain;
  plain.reserve(ranges.size());
  for (int chains = 0; ReplicaRange & range : ranges) {
    range.first_chain = std::exchange(chains, chains + range.replicas);
    plain.push_back({&range.point(), &range.store->state, range.first_replica, range.replicas});
  }
  return plain;
}

}  // namespace

Batch::Batch(std::vector<ReplicaRange> ranges, const EnsembleFactory& factory, int threads)
    : ranges_(std::move(ranges)),
      threads_(threads),
      position_(ranges_[0].position()),
      set_(numbered(ranges_), position_.steps, factory) {
  find_pause();
  for (const ReplicaRange& range : ranges_) {
    range.store->prepare(ranges_.size() <= most_drafting_points &&
                         range.replicas == range.point().replicas);
    for (int index = 0; index < range.replicas; ++index) {
      const int replica = range.first_replica + index;
      if (position_.rows == 0) {
        start_chain(*range.store, replica, ensemble(), range.first_chain + index);
      } else {
        for_each_piece(shape(), [&](int64_t offset, std::span<std::byte> bytes) {
          range.store->read_saved_field(replica, offset, bytes);
          ensemble().write_field(range.first_chain + index, offset, bytes);
        });
      }
    }
  }
  set_references();
  if (std::ranges::any_of(ranges_, is_on_ladder)) last_sums_ = measure_now();
}

void Batch::find_pause() {
  pause_ = UINT64_MAX;
  for (const ReplicaRange& range : ranges_) pause_ = std::min(pause_, next_pause(*range.store));
}

void Batch::set_references(std::optional<uint64_t> rows_at_last_call) {
  if (shape().sums.references == 0) return;
  for (const ReplicaRange& range : ranges_) {
    const MeasurementSchedule schedule = range.store->schedule();
    for (const auto& observable : range.point().observables) {
      const uint64_t first = observable->fields_kept(schedule, rows_at_last_call.value_or(0));
      const uint64_t end = observable->fields_kept(schedule, position_.rows);
      if (rows_at_last_call && first == end) continue;
      for (int index = 0; index < range.replicas; ++index) {
        const auto kept_field = [&](uint64_t number) {
          return range.store->archive_of(*observable).field(number, range.first_replica + index);
        };
        set_.set_references(*observable, range.first_chain + index, first, end, kept_field);
      }
    }
  }
}

bool Batch::must_pause(const PointStore& store) const {
  return next_pause(store) == position_.rows;
}

void Batch::drop_paused_ranges() {
  wait_for_rows();
  const size_t dropped =
      std::erase_if(ranges_, [&](const ReplicaRange& range) { return must_pause(*range.store); });
  std::vector<int> kept;
  for (const ReplicaRange& range : ranges_) {
    for (int index = 0; index < range.replicas; ++index) kept.push_back(range.first_chain + index);
  }
  find_pause();
  if (dropped == 0 || ranges_.empty()) return;
  ensemble().keep(kept);
  set_.set_ranges(numbered(ranges_), position_.steps);
  set_references();
  if (has_ladder()) last_sums_ = measure_now();
}

// As many evenly spaced rows as `steps` allows. A ladder takes one at a time, to swap in between.
Segment Batch::next_segment(uint64_t steps) const {
  const MeasurementSchedule& schedule = this->schedule();
  const uint64_t row = position_.rows;
  const uint64_t gap = schedule.step_of(row) - position_.steps;
  if (gap > steps) return {position_, 1, steps, false};
  if (gap != schedule.interval || has_ladder()) return {position_, 1, gap, true};
  const uint64_t most = std::min({steps / gap, pause_ - row, set_.rows_at_once()});
  uint64_t rows = 1;
  while (rows < most && schedule.step_of(row + rows) == position_.steps + (rows + 1) * gap) ++rows;
  return {position_, static_cast<int>(rows), gap, true};
}

// Ends the segment at the first row whose fields the host must read or keep, if there is one.
void Batch::end_at_fields(Segment& segment) const {
  for (const ReplicaRange& range : ranges_) {
    const MeasurementSchedule schedule = range.store->schedule();
    for (const auto& observable : range.point().observables) {
      const uint64_t kept = observable->fields_kept(schedule, position_.rows);
      const auto needs_field_within = [&](int rows) {
        return observable->reads_field() ||
               observable->fields_kept(schedule, position_.rows + rows) != kept;
      };
      if (!needs_field_within(segment.rows)) continue;
      segment.needs_fields = true;
      segment.rows = 1;
      while (!needs_field_within(segment.rows)) ++segment.rows;
    }
  }
}

// For a swap of a range's replica with the rung above, or for the top rung with the one below.
// `sums` holds those of all chains.
double Batch::swap_log_ratio_of(size_t range, int index, const double* sums) const {
  const ReplicaRange& own = ranges_[range];
  const Rung& rung = own.point().rung;
  const ReplicaRange& other = ranges_[rung.number + 1 < rung.count ? range + 1 : range - 1];
  const int64_t size = shape().sums.size();
  return swap_log_ratio(own.point(), sums + (own.first_chain + index) * size, other.point(),
                        sums + (other.first_chain + index) * size);
}

// Even and odd pairs of rungs take turns. Swaps come just before the next steps, not just after a
// row, so that a stored field is always the one that its last row measured.
void Batch::exchange_replicas() {
  if (position_.rows == 0 || position_.steps != schedule().step_of(position_.rows - 1)) return;
  std::vector<std::array<int, 2>> pairs;
  for (size_t range = 0; range < ranges_.size(); ++range) {
    const Rung& rung = ranges_[range].point().rung;
    if (rung.number + 1 == rung.count || (rung.number + position_.rows) % 2 == 0) continue;
    for (int index = 0; index < ranges_[range].replicas; ++index) {
      const int chain = ranges_[range].first_chain + index;
      const double log_ratio = swap_log_ratio_of(range, index, last_sums_.data());
      if (swaps(log_ratio, set_.chains()[chain].key, position_.steps))
        pairs.push_back({chain, ranges_[range + 1].first_chain + index});
    }
  }
  if (pairs.empty()) return;
  ensemble().swap_fields(pairs);
  set_references();
}

uint64_t Batch::advance(uint64_t steps) {
  if (has_ladder()) exchange_replicas();
  Segment segment = next_segment(std::min(steps, set_.steps_at_once(position_.steps)));
  if (segment.recorded) end_at_fields(segment);
  // Rows that are still being recorded need the couplings that they had.
  if (set_.moves_after(position_.steps)) wait_for_rows();
  Samples samples = set_.advance(position_.steps, segment.rows, segment.interval, segment.recorded);
  unmeasured_ = !segment.recorded;
  if (segment.recorded && has_ladder()) last_sums_ = samples.sums;
  if (segment.needs_fields) {
    wait_for_rows();
    record(segment, samples, threads_for_fields(shape().lattice(), threads_));
  } else if (samples.sums.size() < sums_worth_the_background) {
    wait_for_rows();
    record(segment, samples, 1);
  } else {
    // The back end may be using every core, so this takes only the threads that it can keep busy.
    const int64_t worthwhile = ceil_div(std::ssize(samples.sums), sums_worth_a_thread);
    const auto threads = static_cast<int>(std::min<int64_t>(worthwhile, ceil_div(threads_, 2)));
    recording_.wait(segments_in_flight - 1);
    recording_.add([this, segment, threads, sampled = std::move(samples)] {
      record(segment, sampled, threads);
    });
  }
  position_.steps += segment.rows * segment.interval;
  position_.rows += segment.recorded ? segment.rows : 0;
  if (segment.needs_fields) set_references(segment.from.rows);
  return segment.rows * segment.interval;
}

void Batch::record(const Segment& segment, const Samples& samples, int threads) {
  // Neighbouring chains of one range, for one thread to record.
  struct Run {
    size_t range;
    int first, end;
  };
  const int at_once =
      segment.needs_fields ? 1 : ceil_div(static_cast<int>(set_.chains().size()), threads);
  std::vector<Run> runs;
  std::vector<Recorder> recorders;
  std::vector<double> swap_probabilities(set_.chains().size());
  recorders.reserve(ranges_.size());
  row_buffers_.resize(ranges_.size());
  for (size_t number = 0; number < ranges_.size(); ++number) {
    const ReplicaRange& range = ranges_[number];
    recorders.emplace_back(range, segment, fields_of(range),
                           set_.chains()[range.first_chain].tables.get(), row_buffers_[number]);
    const int end = range.first_chain + range.replicas;
    for (int first = range.first_chain; first < end; first += at_once)
      runs.push_back({number, first, std::min(first + at_once, end)});
    if (!segment.recorded || !is_on_ladder(range)) continue;
    for (int index = 0; index < range.replicas; ++index) {
      swap_probabilities[range.first_chain + index] =
          swap_probability(swap_log_ratio_of(number, index, samples.sums.data()));
    }
  }
  try_in_parallel(threads, runs.size(), [&](size_t number) {
    const auto [range, first, end] = runs[number];
    recorders[range].take(first, end, samples, swap_probabilities);
  });
  try_in_parallel(threads, recorders.size(),
                  [&](size_t range) { recorders[range].append_to_store(); });
}

bool Batch::move_downhill(const ReplicaRange& range) {
  const Point& point = range.point();
  const FieldValues field = field_in_double(shape(), fields_of(range), 0);
  std::optional<FieldValues> lower;
  try_in_parallel(threads_, 1, [&](size_t) {
    lower = along_soft_modes(point, field, position_.steps);
    if (!lower && point.saddles == Point::Saddles::leave)
      lower = off_saddle(point, field, position_.steps);
  });
  if (!lower) return false;
  FieldValues& state = *lower;
  state.resize(2 * field.size());  // with a velocity of 0
  for_each_piece(shape(), [&](int64_t offset, std::span<std::byte> bytes) {
    ensemble().write_field(range.first_chain, offset,
                           std::as_bytes(std::span(state)).subspan(offset, bytes.size()));
  });
  return true;
}

void Batch::for_each_store(const std::function<void(PointStore&, const FieldSource&)>& work) {
  wait_for_rows();
  // Recording a row checks its fields. Between rows they are checked here, before any is saved.
  if (std::exchange(unmeasured_, false)) {
    const std::vector<double> sums = measure_now();
    for (const auto& [store, first_replica, replicas, first_chain] : ranges_) {
      for (int index = 0; index < replicas; ++index) {
        require_finite(&sums[(first_chain + index) * shape().sums.size()], store->point(),
                       first_replica + index, position_.steps);
      }
    }
  }
  try_in_parallel(threads_, ranges_.size(),
                  [&](size_t range) { work(*ranges_[range].store, fields_of(ranges_[range])); });
}

// All fields of a range's point: its own from the back end, and the others from the checkpoint.
FieldSource Batch::fields_of(const ReplicaRange& range) const {
  return [this, &range](int replica, int64_t offset, std::span<std::byte> bytes) {
    const int index = replica - range.first_replica;
    if (index >= 0 && index < range.replicas) {
      ensemble().read_field(range.first_chain + index, offset, bytes);
    } else {
      range.store->read_saved_field(replica, offset, bytes);
    }
  };
}

}  // namespace phisweep
