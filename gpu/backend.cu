// The CUDA back end: holds an ensemble on the device and decides which kernels run it.
#include <algorithm>
#include <optional>

#include "coupled_tiles.cuh"
#include "motion.cuh"
#include "nonlocal.cuh"
#include "phisweep/regions.hpp"
#include "sampling/stopwatch.hpp"

namespace phisweep {
namespace gpu {
namespace {

enum class Kernel { tiled, resident, general, coupled_tiles, motion };

Kernel choose_kernel(const Shape& shape, GpuKernels allowed) {
  const bool whole = Schedule::is_whole(shape.lattice(), shape.precision);
  if (shape.equation != Equation::sampling) return Kernel::motion;
  if (shape.sums.tables.any()) {
    const bool tuned = allowed == GpuKernels::tuned && !whole && has_coupled_tile_kernel(shape);
    return tuned ? Kernel::coupled_tiles : Kernel::general;
  }
  const int64_t shared_bytes =
      whole ? shape.field_bytes() : with_real(shape.precision, [&]<class Real>(Real) {
        return with_tiling<Real>(shape.stencil(), [&]<class Stencil>(Stencil) {
          return BufferedTile<Stencil, Real>::buffer_size(shape.lattice().components) *
                 int64_t{sizeof(Real)};
        });
      });
  if (allowed == GpuKernels::general ||
      shared_bytes > device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)) {
    return Kernel::general;
  }
  return whole ? Kernel::resident : Kernel::tiled;
}

template <class Real>
__global__ void fill_kernel(Lattice lattice, Real* field, Fill fill, Key key) {
  for (int64_t site = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; site < lattice.volume;
       site += int64_t{gridDim.x} * blockDim.x) {
    for (int component = 0; component < lattice.components; ++component) {
      field[component * lattice.volume + site] = static_cast<Real>(fill.at(key, site, component));
    }
  }
}

template <class Real>
__global__ void swap_kernel(Real* fields, int64_t values, const std::array<int, 2>* pairs) {
  const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index >= values) return;
  Real* const one = fields + pairs[blockIdx.y][0] * values + index;
  Real* const other = fields + pairs[blockIdx.y][1] * values + index;
  const Real held_value = *one;
  *one = *other;
  *other = held_value;
}

template <class Real>
class GpuEnsemble final : public Ensemble {
 public:
  GpuEnsemble(const Shape& shape, std::span<const Chain> chains, Kernel kernel)
      : shape_(shape),
        kernel_(kernel),
        schedule_(shape.lattice(), shape.stencil(), shape.precision),
        count_(static_cast<int>(chains.size())),
        tiles_(schedule_.tiles()),
        slots_(schedule_.slots()),
        waves_(lowest_waves(shape.lattice())),
        constants_(chains.size()) {
    fields_.zero(count_ * shape.field_bytes());
    if (kernel == Kernel::motion) mover_.emplace(shape, count_);
    set_chains(chains);
  }

  void set_chains(std::span<const Chain> chains) override {
    host_constants_ = constants_of<Real>(chains, shape_.lattice(), tables_);
    if (mover_) mover_->set_chains(chains);
    constants_.write(0, host_constants_);
    if constexpr (std::is_same_v<Real, float>) {
      const bool sorted = kernel_ == Kernel::coupled_tiles && shape_.sums.tables.links;
      sweep_constants_ =
          sorted ? links_by_colour_.sort(host_constants_, shape_.lattice()) : constants_.data();
    }
    most_ = most_of(chains);
    trajectories_.set_chains(chains, shape_);
  }

  void keep(std::span<const int> chains) override {
    count_ = static_cast<int>(chains.size());
    const int64_t bytes = shape_.field_bytes();
    for (int place = 0; place < count_; ++place) {
      for (int64_t part = 0; chains[place] != place && part < shape_.state_bytes(); part += bytes) {
        std::byte* const all = (part == 0 ? fields_ : mover_->velocities).data();
        check(cudaMemcpyAsync(all + place * bytes, all + chains[place] * bytes, bytes,
                              cudaMemcpyDeviceToDevice),
              "moving a field");
      }
    }
  }

  void fill(int chain, const Fill& fill) override {
    const Lattice& lattice = shape_.lattice();
    launch(fill_kernel<Real>,
           {std::min<int64_t>(ceil_div<int64_t>(lattice.volume, 256), 4096), 256}, lattice,
           view().fields + chain * lattice.values(), fill, host_constants_[chain].key);
  }

  void write_field(int chain, int64_t offset, std::span<const std::byte> bytes) override {
    const int64_t each = shape_.field_bytes();
    (offset < each ? fields_ : mover_->velocities).write(chain * each + offset % each, bytes);
  }

  void read_field(int chain, int64_t offset, std::span<std::byte> bytes) const override {
    const int64_t each = shape_.field_bytes();
    (offset < each ? fields_ : mover_->velocities).read(chain * each + offset % each, bytes);
  }

  void swap_fields(std::span<const std::array<int, 2>> pairs) override {
    pairs_.reserve(count_);
    pairs_.write(0, pairs);
    const int64_t values = shape_.lattice().values();
    launch(swap_kernel<Real>,
           {.blocks = ceil_div<int64_t>(values, 256),
            .threads = 256,
            .rows = static_cast<int>(pairs.size())},
           view().fields, values, pairs_.data());
  }

  Samples sample(uint64_t steps_done, int rows, uint64_t interval) override {
    const SumsLayout& layout = shape_.sums;
    const int64_t all_frames = int64_t{rows} * count_;
    const int at_once = static_cast<int>(
        std::clamp<int64_t>(sample_buffer_bytes / (count_ * sample_bytes(shape_)), 1, rows));
    sums_.reserve(all_frames * layout.size());
    accepted_.zero(2 * all_frames);
    const auto start = [&](int row, int count) {
      const int64_t frames = int64_t{count} * count_;
      uint64_t* const accepted = accepted_.data() + int64_t{row} * count_;
      accumulators_.zero(frames * layout.accumulators());
      values_.reserve(frames * layout.accumulators());
      advance_and_measure(steps_done + row * interval, count, interval, accepted,
                          accepted + all_frames);
      finish_sums(layout, frames, accumulators_.data(), values_.data(),
                  sums_.data() + int64_t{row} * count_ * layout.size());
    };
    // Each group of rows is copied to the host while the next one runs.
    start(0, at_once);
    Samples samples;
    samples.sums.reserve(all_frames * layout.size());
    std::vector<uint64_t> counts(2 * all_frames);
    for (int row = at_once; row - at_once < rows; row += at_once) {
      copy_stream_.wait_for_default();
      if (row < rows) start(row, std::min(at_once, rows - row));
      const size_t copied = samples.sums.size();
      samples.sums.resize(int64_t{std::min(row, rows)} * count_ * layout.size());
      sums_.read(copied, std::span(samples.sums).subspan(copied), copy_stream_.get());
    }
    accepted_.read(0, counts);
    samples.take_counts(counts);
    return samples;
  }

 private:
  Chains<Real> view() const {
    return {shape_.lattice(),  shape_.stencil(),
            shape_.generator,  count_,
            constants_.data(), reinterpret_cast<Real*>(fields_.data()),
            shape_.sums.tables};
  }

  TileRange range(int first, int count) const {
    return {tiles_.data(), first, count, schedule_.largest_extent()};
  }

  Rounds rounds() const {
    Rounds rounds = schedule_.rounds();
    rounds.slots = slots_.data();
    return rounds;
  }

  void advance_and_measure(uint64_t step, int rows, uint64_t interval, uint64_t* accepted,
                           uint64_t* accepted_trajectories) {
    if (kernel_ == Kernel::resident && most_.cluster == 0 && most_.hmc == 0) {
      // Measuring copies lets all rows be measured at once, by the whole card.
      const int64_t frames = int64_t{rows} * count_;
      frames_.reserve(frames * shape_.lattice().values());
      sweep_resident(view(), rounds(), {step, rows, interval, frames_.data()}, accepted);
      measure({frames_.data(), frames, accumulators_.data()});
      return;
    }
    for (int64_t row = 0; row < rows; ++row) {
      if constexpr (std::is_same_v<Real, double>) {
        if (mover_) mover_->make_steps(view(), waves_.data(), interval);
      }
      for (const uint64_t end = step + interval; step < end && !mover_; ++step) {
        sweep(step, accepted + row * count_);
        for (int number = 0; number < most_.cluster; ++number)
          clusters_.update(view(), step, number);
        for (int number = 0; number < most_.hmc; ++number) {
          trajectories_.run(view(), waves_.data(), step, number,
                            accepted_trajectories + row * count_);
        }
      }
      measure({view().fields, count_,
               accumulators_.data() + row * count_ * shape_.sums.accumulators()});
    }
  }

  void sweep(uint64_t step, uint64_t* accepted) {
    if (kernel_ == Kernel::resident)
      return sweep_resident<Real>(view(), rounds(), {step, 1, 1, nullptr}, accepted);
    // With half of the chains in each of two streams, one launch fills the card as another drains.
    const int aside =
        kernel_ == Kernel::tiled && int64_t{count_} * schedule_.tiles_in(0) > 256 ? count_ / 2 : 0;
    if (aside > 0) sweep_stream_.wait_for_default();
    for_each_phase(schedule_, most_, step, [&](const Pass& pass, int phase) {
      const TileRange tiles = range(schedule_.first_tile(phase), schedule_.tiles_in(phase));
      if (kernel_ == Kernel::general) return sweep_general(view(), tiles, rounds(), pass, accepted);
      if constexpr (std::is_same_v<Real, float>) {
        Chains<float> chains = view();
        chains.constants = sweep_constants_;
        if (kernel_ == Kernel::coupled_tiles)
          return sweep_coupled_tiles(chains, tiles, pass, accepted);
      }
      sweep_tiles(view().part(aside, count_ - aside), tiles, pass, accepted + aside, nullptr);
      if (aside > 0) sweep_tiles(view().part(0, aside), tiles, pass, accepted, sweep_stream_.get());
    });
    if (aside > 0) sweep_stream_.make_default_wait();
  }

  void measure(const Frames<Real>& frames) {
    const TileRange all_tiles = range(0, static_cast<int>(schedule_.tiles().size()));
    sum_sites(shape_.sums, frames, all_tiles, waves_.data());
    if (shape_.sums.tables.any()) sum_coupled(shape_.sums, frames, all_tiles, view());
    if (shape_.sums.correlations) sum_correlations(shape_.sums, frames);
  }

  Shape shape_;
  Kernel kernel_;
  Schedule schedule_;
  int count_;
  Update most_;
  std::vector<ChainConstants<Real>> host_constants_;
  DeviceArray<Tile> tiles_;
  DeviceArray<Slot> slots_;
  DeviceArray<portable::Phase> waves_;
  DeviceArray<ChainConstants<Real>> constants_;
  DeviceArray<std::byte> fields_;
  DeviceArray<Real> frames_;
  DeviceArray<ExactSum> accumulators_;
  DeviceArray<double> values_, sums_;
  DeviceArray<uint64_t> accepted_;
  DeviceArray<std::array<int, 2>> pairs_;
  SideStream copy_stream_, sweep_stream_;
  TableCopies<Real, DeviceArray> tables_;
  LinksByColour links_by_colour_;
  const ChainConstants<float>* sweep_constants_ = nullptr;  // for the coupled tiles
  std::optional<Mover> mover_;
  Clusters<Real> clusters_;
  Trajectories<Real> trajectories_;
};

class GpuBackend final : public Backend {
 public:
  GpuBackend(std::string card, GpuKernels allowed) : card_(std::move(card)), allowed_(allowed) {}

  std::string name() const override { return card_; }

  std::string kernel_for(const Shape& shape) const override {
    constexpr std::array names{"GPU tiled", "GPU resident", "GPU general",
                               "GPU tiled with couplings", "GPU motion"};
    return names[static_cast<int>(choose_kernel(shape, allowed_))];
  }

  int64_t free_bytes() const override {
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "querying the GPU's memory");
    constexpr int64_t for_kernels = 128 << 20;  // Code and stacks are allocated on first use.
    return static_cast<int64_t>(free) - for_kernels;
  }

  int chains_to_fill(const Shape& shape) const override {
    // Enough waves of blocks that the last, partly filled one costs little.
    const int64_t processors = device_attribute(cudaDevAttrMultiProcessorCount);
    return static_cast<int>(
        std::clamp<int64_t>((processors << 21) / shape.lattice().volume, 1, processors * 128));
  }

  double copy_bytes_per_second() const override {
    return copy_rate(std::min<int64_t>(512 << 20, free_bytes() / 4));
  }

  double register_hits_per_second() const override { return register_hit_rate(); }

  void lens_maps(std::span<const Halo> halos, const LensGrid& grid,
                 std::span<double> maps) const override {
    gpu::lens_maps(halos, grid, maps);
  }

  double transform_pair_seconds(const Shape& shape) const override {
    const Mover mover(shape, 1);
    const auto time = [&](int pairs) {
      const Stopwatch watch;
      for (int number = 0; number < 2 * pairs; ++number) mover.transform(1, number % 2 == 0);
      check(cudaDeviceSynchronize(), "timing transforms");
      return watch.seconds() / pairs;
    };
    time(2);
    return time(100);
  }

  std::unique_ptr<Ensemble> create(const Shape& shape,
                                   std::span<const Chain> chains) const override {
    return with_real(shape.precision, [&]<class Real>(Real) -> std::unique_ptr<Ensemble> {
      return std::make_unique<GpuEnsemble<Real>>(shape, chains, choose_kernel(shape, allowed_));
    });
  }

 private:
  std::string card_;
  GpuKernels allowed_;
};

}  // namespace

bool has_hopper_code() {
  static const bool has = [] {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, fill_kernel<float>), "loading a kernel");
    return attributes.ptxVersion >= 90;
  }();
  return has;
}

}  // namespace gpu

GpuSearch find_gpu(GpuKernels kernels) {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    return {nullptr, "no NVIDIA driver is installed"};
  }
  cudaDeviceProp card{};
  cudaError_t status = cudaGetDeviceProperties(&card, 0);
  // Loading a kernel shows whether this build has code for the card.
  cudaFuncAttributes attributes{};
  if (status == cudaSuccess) status = cudaFuncGetAttributes(&attributes, gpu::fill_kernel<float>);
  if (status != cudaSuccess)
    return {nullptr, std::string("CUDA says: ") + cudaGetErrorString(status)};
  return {std::make_unique<gpu::GpuBackend>(card.name, kernels), ""};
}

}  // namespace phisweep
