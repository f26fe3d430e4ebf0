// The interface between the driver and the back ends, which run chains on the CPU or the GPU.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "phisweep/detail/chain/chain.hpp"
#include "phisweep/detail/chain/subdomain.hpp"
#include "phisweep/detail/chain/sums.hpp"
#include "phisweep/detail/model/lens.hpp"

namespace phisweep {

// What chains must have in common to run together.
struct Shape {
  SumsLayout sums;
  bool wide = false;
  Precision precision = Precision::float32;
  Generator generator = Generator::hybrid_taus;
  // Whether memory is to be set aside for these updates.
  bool clusters = false;
  bool hmc = false;
  Equation equation = Equation::sampling;
  int chain_version = 1;  // a run file has the newest unless it asks for another
  bool extended = false;  // whether any of its chains may have a model that is_extended()
  // Whether chains may sweep backward, and steps may be undone, as multicanonical sampling needs.
  bool weighted = false;

  [[nodiscard]] const Lattice& lattice() const { return sums.lattice; }
  [[nodiscard]] AnyStencil stencil() const {
    return {lattice().dimensions, wide, has_long_tiles(lattice(), precision)};
  }
  [[nodiscard]] int64_t field_bytes() const { return lattice().values() * bytes_of(precision); }
  // The size of a chain's state: its field, followed by the field's velocity if it has one.
  [[nodiscard]] int64_t state_bytes() const { return field_bytes() * (has_velocity() ? 2 : 1); }
  [[nodiscard]] bool has_velocity() const;
  [[nodiscard]] Goal goal() const;
  bool operator==(const Shape&) const = default;
};

struct Accepted {
  uint64_t hits = 0;
  uint64_t trajectories = 0;

  void operator+=(const Accepted& more) {
    hits += more.hits;
    trajectories += more.trajectories;
  }
  bool operator==(const Accepted&) const = default;
};

// What a back end has measured. Both arrays are indexed by [row][chain].
struct Samples {
  std::vector<double> sums;        // SumsLayout::size() values each
  std::vector<Accepted> accepted;  // since the row before

  // From all counts of hits, followed by all counts of trajectories.
  void take_counts(const std::vector<uint64_t>& counts) {
    accepted.resize(counts.size() / 2);
    for (size_t frame = 0; frame < accepted.size(); ++frame) {
      accepted[frame] = {counts[frame], counts[accepted.size() + frame]};
    }
  }
};

// Chains of one shape, with their fields held where they are updated.
class Ensemble {
 public:
  virtual ~Ensemble() = default;

  // Replaces the chains' parameters, and leaves their fields.
  virtual void set_chains(std::span<const Chain> chains) = 0;

  // Keeps only the chains with these numbers, which must rise, and renumbers them from 0. A number
  // beyond the present chains brings back a dropped one's memory, with an undefined field.
  // set_chains() must follow.
  virtual void keep(std::span<const int> chains) = 0;

  virtual void fill(int chain, const Fill& fill) = 0;
  // `offset` counts bytes from the start of the chain's state. No piece holds both field and
  // velocity. The references of SumsLayout follow the state; they are only written, and are
  // undefined after keep() or swap_fields().
  virtual void write_field(int chain, int64_t offset, std::span<const std::byte> bytes) = 0;
  virtual void read_field(int chain, int64_t offset, std::span<std::byte> bytes) const = 0;
  // No chain may be in two of the pairs.
  virtual void swap_fields(std::span<const std::array<int, 2>> pairs) = 0;
  // All chains' fields, one after another in the back end's memory, for a task to read or change
  // before the next call.
  virtual void* fields() { throw std::logic_error("these fields do not lie in one memory"); }

  // Continues chains that have done `steps_done` steps: `rows` times, makes `interval` steps and
  // measures. The interval may be 0.
  virtual Samples sample(uint64_t steps_done, int rows, uint64_t interval) = 0;
  // Makes steps without measuring. The result has one row of counts, and no sums.
  virtual Samples advance(uint64_t steps_done, uint64_t steps) {
    return {{}, sample(steps_done, 1, steps).accepted};
  }
  // For a weighted shape: gives these chains the fields that they had before the last steps. Only
  // set_chains() and calls that make no steps may have come between.
  virtual void undo_steps(std::span<const int> /*chains*/) {
    throw std::logic_error("this back end cannot undo steps");
  }
};

// What runs chains: one back end, or several ranks together.
class EnsembleFactory {
 public:
  virtual ~EnsembleFactory() = default;

  // The number of ranks may change from one batch to the next.
  [[nodiscard]] virtual int ranks() const { return 1; }
  [[nodiscard]] virtual int chains_at_once(const Shape& shape) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Ensemble> create(const Shape& shape,
                                                         std::span<const Chain> chains) const = 0;
};

struct SubdomainPlan {
  Shape shape;  // of the whole lattice
  SubdomainLayout layout;
  std::vector<Tile> tiles;  // with their origins in the padded lattice
  int chains;
};

struct Task;

class Backend : public EnsembleFactory {
 public:
  [[nodiscard]] int chains_at_once(const Shape& shape) const override;

  [[nodiscard]] virtual std::string name() const = 0;
  // Names the host or card, so that ranks can tell when they share its memory.
  [[nodiscard]] virtual std::string memory_name() const = 0;
  // A thread must call it before it lets MPI reach the back end's memory.
  virtual void attach_thread() const {}
  [[nodiscard]] virtual std::string kernel_for(const Shape& shape) const = 0;
  [[nodiscard]] virtual int64_t free_bytes() const = 0;
  // How many chains of this shape keep the machine busy.
  [[nodiscard]] virtual int chains_to_fill(const Shape& shape) const = 0;
  // The rate of a plain copy in the memory that holds the fields, counting reads and writes.
  [[nodiscard]] virtual double copy_bytes_per_second() const = 0;
  [[nodiscard]] virtual double register_hits_per_second() const = 0;

  [[nodiscard]] virtual std::unique_ptr<Subdomain> create_block(
      const SubdomainPlan& plan) const = 0;
  // Any other work for the device is a task, in chain/tasks.hpp, and needs no method of its own.
  virtual void perform(const Task& task) const;

  // Two tasks under their released names. Maps lie as [Lensing::Quantity][point].
  virtual void lens_maps(std::span<const Halo> halos, const LensGrid& grid,
                         std::span<double> maps) const;
  [[nodiscard]] virtual double transform_pair_seconds(const Shape& shape) const;
};

// A GPU numbers an ensemble's chains by the second index of its blocks, which ends here.
inline constexpr int max_chains_together = UINT16_MAX;

// A back end may keep this much for samples in flight, beyond one for each chain.
inline constexpr int64_t sample_buffer_bytes = 256 << 20;

// The memory that one chain's sample needs while it is being measured.
int64_t sample_bytes(const Shape& shape);

// The memory that an ensemble needs, besides the sample buffer.
int64_t ensemble_bytes(const Shape& shape, int chains);

// How many chains fit in so much memory, with the sample buffer; from 1 to `most`.
int chains_that_fit(const Shape& shape, int64_t free_bytes, int most);

// A GPU makes its Fourier transforms this many at a time.
inline int transforms_at_once(const Lattice& lattice) {
  return static_cast<int>(std::clamp<int64_t>((1 << 19) / lattice.volume, 1, 512));
}

// The most that cuFFT takes for the plan of so many transforms in double. By its manual, that is
// one complex array, or up to eight where a large prime factor needs Bluestein's algorithm.
int64_t transform_plan_bytes(const Lattice& lattice, int transforms);

enum class InstructionSet { portable, avx2, avx512 };
InstructionSet best_instruction_set();

// With 0 threads, all that OpenMP offers.
std::unique_ptr<Backend> cpu_backend(int threads = 0,
                                     InstructionSet instructions = best_instruction_set());

enum class GpuKernels { tuned, general };

struct GpuSearch {
  std::unique_ptr<Backend> backend;
  std::string why_not;  // when there is no back end
};
// Makes card number `turn`, modulo the number that are visible, the calling thread's.
GpuSearch find_gpu(GpuKernels kernels = GpuKernels::tuned, int turn = 0);

}  // namespace phisweep

#ifndef PHISWEEP_CURRENT_NAMES_ONLY
#include "phisweep/compat/names.hpp"
#endif
