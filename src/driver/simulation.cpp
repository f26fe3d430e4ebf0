#include "driver/simulation.hpp"

#include <fmt/format.h>
#include <omp.h>

#include "base/threads.hpp"
#include "chain/tasks.hpp"
#include "driver/execution.hpp"
#include "driver/simulation_runs.hpp"
#include "observables/doubts.hpp"
#include "statistics/results.hpp"
#include "storage/summary_files.hpp"

namespace phisweep {
namespace {

constexpr int replicas_worth_a_thread = 512;

// Runs a quench's equilibrium and the pilots, then calls use(a store with what they found).
void prepare(const Point& point, const Backend& backend, const Poll& poll,
             const std::function<void(const PointStore&)>& use) {
  const TemporaryFolder folder;
  RunOptions options;
  options.folder = folder.path();
  options.checkpoint_seconds = std::numeric_limits<double>::infinity();
  options.should_stop = [&] {
    poll();
    return false;
  };
  use(Execution({&point}, backend, options).prepare_first());
}

void take_tuning(Point& point, const Point& tuned) {
  point.action.mass2 = tuned.action.mass2;
  point.particles = tuned.particles;
  point.multicanonical = tuned.multicanonical;
}

void require_changeable(const Point& old, const Point& next) {
  const auto require_same = [](bool same, const char* key) {
    if (!same)
      throw InputError(fmt::format("{}: cannot change, as the fields would no longer fit", key));
  };
  require_same(old.lattice().dimensions == next.lattice().dimensions &&
                   old.lattice().side == next.lattice().side,
               "lattice.size");
  require_same(old.lattice().components == next.lattice().components, "lattice.components");
  require_same(old.replicas == next.replicas, "replicas");
  require_same(old.shape.precision == next.shape.precision, "precision");
  if (old.ramp || next.ramp)
    throw InputError("ramp: sets the couplings itself, from step 0 on; make another Simulation");
  if (next.couplings && next.couplings->depends_on_time && old.motion.dt != next.motion.dt)
    throw InputError("evolve.dt: would change, and the couplings' time with it; give it a value");
}

}  // namespace

std::unique_ptr<Point> Simulation::only_point_of(const Run& run) {
  if (run.points.size() != 1) {
    throw InputError(fmt::format(
        "scan: has {} points, and a Simulation holds one; override the scanned keys with single "
        "values, or use phisweep.run",
        run.points.size()));
  }
  auto point = std::make_unique<Point>(run.points[0]);
  point->schedule().bin = 1;
  std::erase_if(point->observables, [&](const ObservablePointer& observable) {
    if (observable->archive_name().empty()) return false;
    warnings.push_back(
        fmt::format("observables: the one that stores {} needs a results folder, and is left out",
                    observable->archive_name()));
    return true;
  });
  std::ranges::copy(point->notes, std::back_inserter(warnings));

  if (point->replicas > max_chains_together)
    throw InputError(fmt::format("replicas: a Simulation holds at most {}", max_chains_together));
  // With room for a copy of the fields.
  const double needed =
      static_cast<double>(ensemble_bytes(point->shape, 1)) +
      static_cast<double>(ensemble_bytes(point->shape, 2) - ensemble_bytes(point->shape, 1) +
                          point->shape.field_bytes()) *
          point->replicas;
  if (const auto free = static_cast<double>(backend_.free_bytes()); needed > free) {
    throw InputError(fmt::format(
        "replicas: a Simulation holds all {} at once, which takes {:.3g} GB, and {} has {:.3g} GB "
        "free; use fewer, or a smaller lattice",
        point->replicas, needed / 1e9, backend_.name(), free / 1e9));
  }
  return point;
}

std::unique_ptr<ChainSet> Simulation::new_set(const Point& point, PointState& state) const {
  auto set = std::make_unique<ChainSet>(
      std::vector<ChainSet::Range>{{&point, &state, 0, point.replicas}}, steps(), backend_);
  set->set_references(point);
  return set;
}

Simulation::Simulation(const Run& run, const Backend& backend, const Poll& poll)
    : backend_(backend), run_(run) {
  point_ = only_point_of(run);
  prepare(*point_, backend_, poll, [&](const PointStore& store) {
    take_tuning(*point_, store.point());
    state_->update = store.state.update;
    const auto start = [&] {
      history_ = {};
      state_->chains.assign(point_->replicas, {});
      set_.reset();
      set_ = new_set(*point_, *state_);
      for (int replica = 0; replica < point_->replicas; ++replica)
        start_chain(store, replica, set_->ensemble(), replica);
    };
    start();
    // Steps must know where the ramp begins, which only a thermalisation can tell.
    if (point_->ramp && point_->rules.automatic_thermalisation) {
      state_->decisions = settle(*this, poll);
      start();
    }
    if (point_->start.before &&
        !doubts_of(read_point_summary(store.start_folder()).summary).empty())
      warnings.emplace_back(
          "start: the equilibrium before the quench is in doubt; raise start.steps");
  });
}

void Simulation::change(const std::vector<std::string>& overrides, bool retune, const Poll& poll) {
  Run run = parse_run(run_.written, run_.directory, overrides);
  require_changeable(run_.points[0], run.points[0]);
  std::unique_ptr<Point> next = only_point_of(run);
  auto state = std::make_unique<PointState>(*state_);
  state->decisions = {};
  const Point& written = run_.points[0];
  if (next->start.passes_on_mass2 && next->action.mass2 == written.action.mass2)
    take_tuning(*next, *point_);

  const bool keeps_ensemble = next->shape == written.shape && !next->shape.weighted;
  if (retune || !keeps_ensemble || next->update != written.update ||
      next->automatic_mix != written.automatic_mix || (next->samples() && next->particles > 0)) {
    Point without_quench = *next;
    without_quench.start.before = nullptr;
    without_quench.start.passes_on_mass2 = false;
    if (!next->samples()) without_quench.particles = 0;
    prepare(without_quench, backend_, poll, [&](const PointStore& store) {
      if (next->samples()) take_tuning(*next, store.point());
      state->update = store.state.update;
    });
  }

  if (keeps_ensemble) {
    set_->set_ranges({{next.get(), state.get(), 0, next->replicas}}, steps());
    set_->set_references(*next);
  } else {
    std::unique_ptr<ChainSet> set = new_set(*next, *state);
    const bool same_state = next->shape.equation == point_->shape.equation;
    for (int replica = 0; replica < next->replicas; ++replica) {
      for_each_piece(next->shape, [&](int64_t offset, std::span<std::byte> bytes) {
        if (offset >= next->shape.field_bytes() && !same_state) return;
        set_->ensemble().read_field(replica, offset, bytes);
        set->ensemble().write_field(replica, offset, bytes);
      });
    }
    set_ = std::move(set);
  }
  history_.time_offset += static_cast<double>(steps()) * (point_->motion.dt - next->motion.dt);
  run_ = std::move(run);
  point_ = std::move(next);
  state_ = std::move(state);
  step_pacer_ = row_pacer_ = {};
  // The counts of another update would give a wrong rate.
  history_.measured = true;
  disturb();
}

void Simulation::disturb() {
  history_.disturbed_at = steps();
  history_.thermalised = false;
  set_->forget_sums();
}

void Simulation::thermalise(const Poll& poll) {
  if (history_.thermalised) return;
  if (point_->shape.goal() == Goal::minimum) {
    throw InputError(
        "relax: has no equilibrium, and its checks need a results folder; step it, or use "
        "phisweep.run");
  }
  if (point_->rules.automatic_thermalisation && !point_->ramp) {
    state_->decisions = settle(*this, poll);
  } else {
    const uint64_t end = (point_->ramp ? 0 : history_.disturbed_at) +
                         decisions().applied_to(point_->schedule()).thermalisation;
    step(end - std::min(end, steps()), poll);
    history_.measured = true;
  }
  history_.thermalised = true;
}

void Simulation::count(uint64_t steps, const Accepted* accepted) {
  if (steps == 0) return;
  const bool anew = std::exchange(history_.measured, false);
  history_.steps += steps;
  history_.steps_in_row = (anew ? 0 : history_.steps_in_row) + steps;
  for (ChainState& chain : state_->chains) {
    if (anew) chain.accepted = {};
    chain.accepted += *accepted++;
  }
}

void Simulation::step(uint64_t steps, const Poll& poll) {
  if (steps > max_steps - this->steps())
    throw InputError("a chain can make at most 2^40 steps in all");
  for (const uint64_t end = this->steps() + steps; this->steps() < end;) {
    const uint64_t now = this->steps();
    const uint64_t part = std::min({end - now, step_pacer_.steps(), set_->steps_at_once(now)});
    const Stopwatch watch;
    count(part, set_->advance(now, 1, part, false).accepted.data());
    step_pacer_.took(watch.seconds(), part);
    poll();
  }
}

// Fills a row of all replicas, for the present step.
void Simulation::record(const Point& view, const double* sums, std::span<double> row) const {
  const int replicas = view.replicas;
  const size_t width = row.size() / replicas;
  const bool reads_field = std::ranges::any_of(view.observables, &Observable::reads_field);
  const FieldSource fields = std::bind_front(&Ensemble::read_field, &set_->ensemble());
  const MeasurementSchedule& schedule = view.schedule();
  const double share = view.ramp ? Ramp::share_at(steps(), decisions().applied_to(schedule)) : 0;
  const auto record_from = [&](int first, int end) {
    Sample sample{steps(), nullptr, tables()};
    sample.ramp_share = share;
    std::vector<double> whole_state;
    std::vector<double> measured;
    for (int replica = first; replica < end; ++replica) {
      const ChainState& chain = state_->chains[replica];
      sample.sums = sums + replica * view.shape.sums.size();
      sample.work = chain.work;
      require_finite(sample.sums, view, replica, steps());
      if (reads_field) attach_field(view, fields, replica, sample, whole_state);
      measured.clear();
      record_row(view, update(), {history_.steps_in_row, chain.accepted}, sample, measured);
      std::copy_n(measured.begin(), width, &row[replica * width]);
    }
  };
  const int threads = omp_get_max_threads();
  const int parts = std::min(reads_field ? threads_for_fields(view.lattice(), threads) : threads,
                             reads_field ? replicas : ceil_div(replicas, replicas_worth_a_thread));
  if (parts == 1) return record_from(0, replicas);
  try_in_parallel(parts, parts, [&](size_t part) {
    record_from(static_cast<int>(part * replicas / parts),
                static_cast<int>((part + 1) * replicas / parts));
  });
}

void Simulation::take_rows(Point view, uint64_t rows, uint64_t interval, const RowSink& sink,
                           const Poll& poll, uint64_t at_once) {
  const std::vector<Column> columns = measured_columns(view);
  const auto time = std::ranges::find(columns, "time", &Column::name);
  const int64_t width = row_width(columns);
  const int64_t row_size = width * view.replicas;
  const bool reads_field = std::ranges::any_of(view.observables, &Observable::reads_field);
  at_once = reads_field ? 1 : std::min(at_once, set_->rows_at_once());
  std::vector<double> values;
  while (rows > 0) {
    const uint64_t most = std::min(row_pacer_.steps(), set_->steps_at_once(steps()));
    const uint64_t gap = interval <= most ? interval : 1;
    step(interval - gap, poll);
    const uint64_t taken = gap == 0 || gap < interval ? 1 : std::min({rows, most / gap, at_once});
    const Stopwatch watch;
    const Samples samples = set_->advance(steps(), static_cast<int>(taken), gap, true);
    const uint64_t end = steps() + taken * gap;
    view.action = action();
    values.resize(taken * row_size);
    try {
      for (uint64_t row = 0; row < taken; ++row) {
        count(gap, &samples.accepted[row * view.replicas]);
        record(view, &samples.sums[row * view.replicas * view.shape.sums.size()],
               std::span(values).subspan(row * row_size, row_size));
        history_.measured = true;
      }
    } catch (...) {
      history_.steps = end;
      throw;
    }
    if (time != columns.end()) {
      for (int64_t at = place_of(columns, "time"); at < std::ssize(values); at += width)
        values[at] += history_.time_offset;
    }
    row_pacer_.took(watch.seconds(), taken * gap);
    rows -= taken;
    sink(values);
    poll();
  }
}

std::shared_ptr<void> Simulation::copy_of_fields() {
  std::shared_ptr<void> copy;
  backend_.perform({Allocate{all_field_bytes(), &copy}});
  backend_.perform({Copy{copy.get(), set_->ensemble().fields(), all_field_bytes()}});
  return copy;
}

std::shared_ptr<void> Simulation::sample_of_fields() {
  std::shared_ptr<void> copy = copy_of_fields();
  if (has_free_sign(point())) {
    backend_.perform({FlipSigns{copy.get(), point_->shape.precision, point_->replicas,
                                point_->lattice().values(), chain_key(point(), 0), steps()}});
  }
  return copy;
}

void Simulation::set_fields(const StridedFields& fields) {
  std::shared_ptr<void> packed;
  bool all_finite = false;
  backend_.perform({Allocate{all_field_bytes(), &packed}});
  backend_.perform({GatherFields{fields, packed.get(), point_->shape.precision, point_->lattice(),
                                 point_->replicas, &all_finite}});
  if (!all_finite) throw InputError("field: has values that are not finite in its precision");
  backend_.perform({Copy{set_->ensemble().fields(), packed.get(), all_field_bytes()}});
  disturb();
}

}  // namespace phisweep
