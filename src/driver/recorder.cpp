#include "driver/recorder.hpp"

#include <fmt/core.h>

#include <utility>

namespace phisweep {
namespace {

bool reads_field(const Point& point, bool whole = false) {
  return std::any_of(
      point.observables.begin(), point.observables.end(), [&](const ObservablePointer& observable) {
        return observable->reads_field() && (!whole || observable->needs_whole_field());
      });
}

}  // namespace

void require_finite(const double* sums, const Point& point, int replica, uint64_t step) {
  if (std::isfinite(sums[SumsLayout::phi4])) return;
  throw std::runtime_error(
      fmt::format("the field of replica {} of {} is no longer finite at step {}; {}", replica,
                  point.id, step, point.motion.dt > 0 ? "lower evolve.dt" : "rescale the action"));
}

uint64_t Recorder::rows_to_field(const PointStore& store, uint64_t taken, uint64_t most) {
  if (reads_field(store.point())) return 1;
  const MeasurementSchedule schedule = store.schedule();
  uint64_t first = 0;
  for (const auto& observable : store.point().observables) {
    const uint64_t kept = observable->fields_kept(schedule, taken);
    if (observable->fields_kept(schedule, taken + most) == kept) continue;
    first = 1;
    while (observable->fields_kept(schedule, taken + first) == kept) ++first;
    most = first;
  }
  return first;
}

Recorder::Recorder(const ReplicaRange& member, const Segment& segment, FieldSource fields,
                   const Tables* tables)
    : member_(member),
      segment_(segment),
      fields_(std::move(fields)),
      tables_(tables),
      schedule_(member.store->schedule()),
      width_(member.store->row_width()),
      reads_field_(reads_field(member.store->point())),
      needs_field_(rows_to_field(*member.store, segment.from.rows, segment.rows) > 0) {
  const uint64_t first = schedule_.stored_rows(segment.from.rows);
  const uint64_t end =
      schedule_.stored_rows(segment.from.rows + (segment.recorded ? segment.rows : 0));
  range_ = {first, end - first, static_cast<uint64_t>(member.first_replica),
            static_cast<uint64_t>(member.replicas)};
  values_.resize(range_.rows * range_.replicas * width_);
}

void Recorder::keep_field(int replica, uint64_t row) const {
  for (const auto& observable : member_.store->point().observables) {
    const uint64_t number = observable->fields_kept(schedule_, row);
    if (observable->fields_kept(schedule_, row + 1) == number) continue;
    member_.store->archive_of(*observable).write(number, replica, fields_);
  }
}

void Recorder::offer_field(int replica, Sample& sample, WholeFields& whole) const {
  const Point& point = member_.store->point();
  sample.read_values = [this, &point, replica](int64_t first, std::span<double> values) {
    read_in_double(point.shape.precision, fields_, replica, first, values);
  };
  sample.kept_field = [this, replica](const Observable& archiver, uint64_t number) {
    return member_.store->archive_of(archiver).field(number, replica);
  };
  if (!reads_field(point, true)) return;
  sample.field = whole.field = field_in_double(point.shape, fields_, replica);
  if (point.shape.goal() != Goal::real_time || !point.shape.has_velocity()) return;
  whole.velocity.resize(whole.field.size());
  sample.read_values(std::ssize(whole.field), whole.velocity);
  sample.velocity = whole.velocity;
}

void Recorder::pass(int offset, const Accepted& accepted) const {
  ChainState& chain = member_.store->state.chains[member_.first_replica + offset];
  chain.position.steps += segment_.interval;
  chain.accepted += accepted;
}

void Recorder::take(int offset, const double* sums, const Accepted& accepted,
                    double swap_probability) {
  PointState& state = member_.store->state;
  const Point& point = member_.store->point();
  const int replica = member_.first_replica + offset;
  ChainState& chain = state.chains[replica];
  pass(offset, accepted);
  const uint64_t step = chain.position.steps;
  require_finite(sums, point, replica, step);

  const uint64_t row = chain.position.rows++;
  Sample sample{step, sums, tables_};
  WholeFields whole;
  if (needs_field_) keep_field(replica, row);
  if (reads_field_) offer_field(replica, sample, whole);
  thread_local std::vector<double> measured;
  measured.clear();
  const Acceptances acceptances{row > 0 ? step - schedule_.step_of(row - 1) : 0,
                                std::exchange(chain.accepted, {}), swap_probability};
  record_row(point, state.update, acceptances, sample, measured);
  if (std::ssize(measured) != (schedule_.bin > 1 ? width_ / 2 + 1 : width_)) {
    throw std::logic_error("an observable's record() does not fill exactly its columns()");
  }

  std::span<const double> stored = measured;
  if (schedule_.bin > 1 && row >= schedule_.thermalisation_rows()) {
    const std::span<double> bin(&state.open_bins[replica * width_], width_);
    add_to_bin(measured, schedule_.measurements_in(row) % schedule_.bin, bin);
    stored = bin;
  }
  const uint64_t place = schedule_.stored_rows(row);
  if (schedule_.stored_rows(row + 1) == place) return;
  std::copy(stored.begin(), stored.end(),
            &values_[((place - range_.first_row) * range_.replicas + offset) * width_]);
}

void Recorder::store() const {
  if (range_.rows > 0) member_.store->append(range_, values_);
}

}  // namespace phisweep
