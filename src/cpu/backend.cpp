// The CPU back end: threads take whole chains where there are enough, and tiles otherwise.
#include <fmt/format.h>
#include <omp.h>

#include <cstring>

#include "base/host.hpp"
#include "base/stopwatch.hpp"
#include "chain/ceiling.hpp"
#include "chain/tasks.hpp"
#include "chain/updater_set.hpp"
#include "cpu/device.hpp"
#include "cpu/measure.hpp"
#include "cpu/reducer.hpp"
#include "cpu/row_sweeper.hpp"
#include "cpu/sweep.hpp"
#include "phisweep/errors.hpp"

namespace phisweep {
namespace cpu {
namespace {

template <class Real>
class CpuEnsemble final : public Ensemble {
 public:
  CpuEnsemble(const Shape& shape, std::span<const Chain> chains, int threads,
              InstructionSet instructions)
      : shape_(shape),
        order_(shape.lattice(), shape.stencil(), shape.precision),
        measurer_(shape, order_.tiles(), instructions),
        reducer_(shape, static_cast<int>(chains.size())),
        updaters_(shape, static_cast<int>(chains.size())),
        threads_(threads),
        instructions_(instructions),
        count_(static_cast<int>(chains.size())),
        fields_(count_ * shape.lattice().values() + RowSweeper<Real>::spare_values),
        accumulators_(count_ * shape.sums.accumulators()) {
    if (shape.weighted) before_steps_.resize(fields_.size());
    if (RowOrder::applies_to(shape)) row_sweeper_.emplace(shape, RowOrder(shape));
    set_chains(chains);
  }

  void set_chains(std::span<const Chain> chains) override {
    constants_ = store_.constants_for(shape_, chains);
    updaters_.set_chains(chains);
    reducer_.set_chains(chains);
  }

  void keep(std::span<const int> chains) override {
    count_ = static_cast<int>(chains.size());
    const int64_t bytes = shape_.field_bytes();
    for (int place = 0; place < count_; ++place) {
      for (int64_t part = 0; chains[place] != place && part < shape_.state_bytes(); part += bytes) {
        std::copy_n(state_at(chains[place], part), bytes, state_at(place, part));
      }
    }
  }

  void fill(int chain, const Fill& fill) override {
    const int64_t volume = shape_.lattice().volume;
    const Team team{chain, 1, threads_, instructions_};
    team.for_each(shape_.lattice().values(), [&](int64_t, int64_t index) {
      field(chain)[index] = static_cast<Real>(
          fill.at(constants_[chain].key, index % volume, static_cast<int>(index / volume)));
    });
  }

  void swap_fields(std::span<const std::array<int, 2>> pairs) override {
    for (const auto& [one, other] : pairs) {
      std::swap_ranges(field(one), field(one) + shape_.lattice().values(), field(other));
    }
  }

  void write_field(int chain, int64_t offset, std::span<const std::byte> bytes) override {
    std::copy(bytes.begin(), bytes.end(), state_at(chain, offset));
  }

  void read_field(int chain, int64_t offset, std::span<std::byte> bytes) const override {
    std::copy_n(const_cast<CpuEnsemble*>(this)->state_at(chain, offset), bytes.size(),
                bytes.begin());
  }

  void* fields() override { return fields_.data(); }

  Samples sample(uint64_t steps_done, int rows, uint64_t interval) override {
    const int64_t frames = int64_t{rows} * count_;
    Samples samples{std::vector<double>(frames * shape_.sums.size()), {}};
    std::vector<uint64_t> counts(2 * frames);
    in_teams([&](Team team) {
      if (interval > 0) remember_fields(team);
      for (int64_t row = 0; row < rows; ++row) {
        make_steps(team, steps_done + row * interval, interval, &counts[row * count_],
                   &counts[frames + row * count_]);
        measure(team, &samples.sums[row * count_ * shape_.sums.size()]);
      }
    });
    samples.take_counts(counts);
    return samples;
  }

  Samples advance(uint64_t steps_done, uint64_t steps) override {
    std::vector<uint64_t> counts(2 * count_);
    in_teams([&](Team team) {
      remember_fields(team);
      make_steps(team, steps_done, steps, counts.data(), &counts[count_]);
    });
    Samples samples;
    samples.take_counts(counts);
    return samples;
  }

  void undo_steps(std::span<const int> chains) override {
    const int64_t values = shape_.lattice().values();
    for (const int chain : chains)
      std::copy_n(&before_steps_[chain * values], values, field(chain));
  }

 private:
  void remember_fields(const Team& team) {
    const int64_t values = shape_.lattice().values();
    if (shape_.weighted)
      std::copy_n(field(team.first_chain), team.chains * values,
                  &before_steps_[team.first_chain * values]);
  }

  std::byte* state_at(int chain, int64_t offset) {
    if (offset >= shape_.state_bytes()) {
      const auto references =
          std::span(reducer_.references).subspan(int64_t{chain} * shape_.sums.references);
      return &std::as_writable_bytes(references)[offset - shape_.state_bytes()];
    }
    const int64_t each = shape_.field_bytes();
    const auto all = offset < each ? std::as_writable_bytes(std::span(fields_))
                                   : std::span(updaters_.velocities);
    return &all[chain * each + offset % each];
  }
  Real* field(int64_t chain) { return &fields_[chain * shape_.lattice().values()]; }
  ExactSum* accumulators(int64_t chain) {
    return &accumulators_[chain * shape_.sums.accumulators()];
  }

  template <class Work>
  void in_teams(const Work& work) {
    if (order_.whole() || count_ % threads_ == 0 || count_ >= 8 * threads_) {
      parallel_for(threads_, count_, [&](int64_t chain) { work({chain, 1, 1, instructions_}); });
    } else {
      work({0, count_, threads_, instructions_});
    }
  }

  void make_steps(Team team, uint64_t step, uint64_t steps, uint64_t* accepted,
                  uint64_t* accepted_trajectories) {
    updaters_.make_steps(team, constants_.data(), fields_.data(), step, steps,
                         accepted_trajectories,
                         [&](uint64_t number) { sweep(team, number, accepted); });
  }

  void sweep(Team team, uint64_t step, uint64_t* accepted) {
    if (row_sweeper_)
      return row_sweeper_->sweep(team, constants_.data(), updaters_.most(), fields_.data(), step,
                                 accepted);
    const Rounds rounds = order_.rounds();
    for_each_phase(order_, updaters_.most(), step, [&](const Pass& pass, int phase) {
      team.share(order_.tiles_in(phase), [&](int64_t chain, int64_t tile) {
        const uint64_t hits =
            sweep_tile<Real>({shape_, shape_.lattice(), rounds, instructions_, constants_[chain],
                              field(chain), order_.tiles()[order_.first_tile(phase) + tile], pass});
#pragma omp atomic
        accepted[chain] += hits;
      });
    });
  }

  void measure(Team team, double* row) {
    reducer_.run(team, fields_.data(), reinterpret_cast<const Real*>(updaters_.velocities.data()),
                 constants_.data(), accumulators_.data());
    team.share(measurer_.jobs(), [&](int64_t chain, int64_t job) {
      measurer_.run<Real>(job, field(chain), constants_[chain], accumulators(chain));
    });
    team.share(1, [&](int64_t chain, int64_t) {
      finish_sample(shape_.sums, instructions_, accumulators(chain),
                    row + chain * shape_.sums.size());
    });
  }

  Shape shape_;
  SweepOrder order_;
  std::optional<RowSweeper<Real>> row_sweeper_;
  Measurer measurer_;
  Reducer reducer_;
  UpdaterSet<Device, Real> updaters_;
  HostChainStore<Real> store_;
  int threads_;
  InstructionSet instructions_;
  int count_;
  std::vector<ChainConstants<Real>> constants_;
  std::vector<Real> fields_, before_steps_;
  std::vector<ExactSum> accumulators_;
};

class CpuBackend final : public Backend {
 public:
  CpuBackend(int threads, InstructionSet instructions)
      : threads_(threads), instructions_(instructions) {}

  [[nodiscard]] std::string name() const override {
    constexpr std::array names{"portable code", "AVX2", "AVX-512"};
    return fmt::format("CPU ({} thread{}, {})", threads_, threads_ == 1 ? "" : "s",
                       names[static_cast<int>(instructions_)]);
  }

  [[nodiscard]] std::string memory_name() const override {
    std::array<char, 256> host{};
    ::gethostname(host.data(), host.size() - 1);
    return host.data();
  }

  [[nodiscard]] std::string kernel_for(const Shape& shape) const override {
    if (shape.equation != Equation::sampling) return "CPU motion";
    if (RowOrder::applies_to(shape)) return "CPU rows";
    if (shape.sums.tables.any() || shape.extended) return "CPU general";
    return SweepOrder::is_whole(shape.lattice(), shape.precision) ? "CPU whole" : "CPU tiled";
  }

  [[nodiscard]] int64_t free_bytes() const override { return host_free_bytes(); }

  [[nodiscard]] int chains_to_fill(const Shape& shape) const override {
    // Every batch ends with a checkpoint, which a few tiny lattices would not be worth.
    const int64_t volume = shape.lattice().volume;
    const int64_t each =
        std::max(std::clamp<int64_t>((1 << 22) / volume, 1, 64), (1 << 13) / volume);
    return static_cast<int>(each * threads_);
  }

  [[nodiscard]] double copy_bytes_per_second() const override {
    constexpr int64_t piece = 4 << 20;
    constexpr int64_t pieces = 64;
    const std::vector<char> from(piece * pieces, 1);
    std::vector<char> to(from.size());
    const Stopwatch time;
    parallel_for(threads_, pieces, [&](int64_t number) {
      std::memcpy(&to[number * piece], &from[number * piece], piece);
    });
    return 2.0 * piece * pieces / time.seconds();
  }

  [[nodiscard]] double register_hits_per_second() const override {
    const Metropolis<float> rule = ceiling_rule();
    std::vector<int> accepted(size_t{2048} * threads_);
    const Stopwatch time;
    parallel_for(threads_, std::ssize(accepted), [&](int64_t number) {
      accepted[number] =
          vectorised(instructions_, [=] { return hits_without_lattice<lanes>(rule, number); });
    });
    return static_cast<double>(accepted.size() * lanes * rule.hits) / time.seconds();
  }

  void perform(const Task& task) const override {
    task.run<Device>({0, 1, threads_, instructions_});
  }

  [[nodiscard]] std::unique_ptr<Ensemble> create(const Shape& shape,
                                                 std::span<const Chain> chains) const override {
    return with_real(shape.precision, [&]<class Real>(Real) -> std::unique_ptr<Ensemble> {
      return std::make_unique<CpuEnsemble<Real>>(shape, chains, threads_, instructions_);
    });
  }

  [[nodiscard]] std::unique_ptr<Subdomain> create_block(const SubdomainPlan& plan) const override {
    return make_subdomain(plan, threads_, instructions_);
  }

 private:
  int threads_;
  InstructionSet instructions_;
};

}  // namespace
}  // namespace cpu

InstructionSet best_instruction_set() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw")) {
    return InstructionSet::avx512;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    return InstructionSet::avx2;
  }
#endif
  return InstructionSet::portable;
}

std::unique_ptr<Backend> cpu_backend(int threads, InstructionSet instructions) {
#ifdef PHISWEEP_ONLY_INSTRUCTIONS
  instructions = cpu::only_instructions;
  if (instructions > best_instruction_set()) {
    throw InputError(
        "this build is for a processor with wider vectors than this one has; run scripts/run "
        "here, or scripts/build for a build that runs on any");
  }
#endif
  return std::make_unique<cpu::CpuBackend>(threads > 0 ? threads : omp_get_max_threads(),
                                           std::min(instructions, best_instruction_set()));
}

}  // namespace phisweep
