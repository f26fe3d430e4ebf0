// The CUDA back end: holds an ensemble on the device and decides which kernels run it.
#include "chain/tasks.hpp"
#include "chain/updater_set.hpp"
#include "device.cuh"
#include "measurer.cuh"
#include "row_sweeper.cuh"
#include "sweeper.cuh"

namespace phisweep {
namespace gpu {
namespace {

// Loading it shows which code this build has for the card.
__global__ void probe_kernel() {}

template <class Real>
void swap_pairs(Real* fields, int64_t values, const std::array<int, 2>* pairs, int count) {
  ChainLoop{count}.for_each(values, [=] __device__(int64_t pair, int64_t index) {
    Real* const one = fields + pairs[pair][0] * values + index;
    Real* const other = fields + pairs[pair][1] * values + index;
    const Real held_value = *one;
    *one = *other;
    *other = held_value;
  });
}

template <class Real>
void copy_fields(Real* to, const Real* from, int64_t values, const int* chains, int count) {
  ChainLoop{count}.for_each(values, [=] __device__(int64_t number, int64_t index) {
    to[chains[number] * values + index] = from[chains[number] * values + index];
  });
}

template <class Real>
class GpuEnsemble final : public Ensemble {
 public:
  GpuEnsemble(const Shape& shape, std::span<const Chain> chains, GpuKernels allowed)
      : shape_(shape),
        order_(shape.lattice(), shape.stencil(), shape.precision),
        count_(static_cast<int>(chains.size())),
        sweeper_(shape, shape.lattice(), count_, allowed),
        tiles_(order_.tiles()),
        slots_(order_.slots()),
        measurer_(shape, count_),
        updaters_(shape, count_) {
    set_chains(chains);
    if (sweeper_.kernel != Kernel::rows) return;
    row_sweeper_.emplace(shape, RowOrder(shape));
    // An ensemble that only measures has no passes to make.
    if (allowed == GpuKernels::tuned && chains[0].update.updates_per_step() > 0)
      row_sweeper_->choose_plan(view(), sweeper_.first_constants());
  }

  void set_chains(std::span<const Chain> chains) override {
    sweeper_.set_chains(chains);
    updaters_.set_chains(chains);
    measurer_.set_chains(chains);
  }

  void keep(std::span<const int> chains) override {
    count_ = static_cast<int>(chains.size());
    const int64_t bytes = shape_.field_bytes();
    for (int place = 0; place < count_; ++place) {
      for (int64_t part = 0; chains[place] != place && part < shape_.state_bytes(); part += bytes) {
        std::byte* const all = (part == 0 ? sweeper_.fields : updaters_.velocities).data();
        check(cudaMemcpyAsync(all + place * bytes, all + chains[place] * bytes, bytes,
                              cudaMemcpyDeviceToDevice),
              "moving a field");
      }
    }
  }

  void fill(int chain, const Fill& fill) override {
    sweeper_.fill(chain, fill, SubdomainLayout::all_of(shape_.lattice()));
  }

  void write_field(int chain, int64_t offset, std::span<const std::byte> bytes) override {
    if (offset >= shape_.state_bytes()) {
      return measurer_.references.write(
          sizeof(double) * chain * shape_.sums.references + offset - shape_.state_bytes(), bytes);
    }
    const int64_t each = shape_.field_bytes();
    (offset < each ? sweeper_.fields : updaters_.velocities)
        .write(chain * each + offset % each, bytes);
  }

  void read_field(int chain, int64_t offset, std::span<std::byte> bytes) const override {
    card_.use();
    const int64_t each = shape_.field_bytes();
    (offset < each ? sweeper_.fields : updaters_.velocities)
        .read(chain * each + offset % each, bytes);
  }

  void swap_fields(std::span<const std::array<int, 2>> pairs) override {
    pairs_.reserve(count_);
    pairs_.write(0, pairs);
    swap_pairs(view().fields, shape_.lattice().values(), pairs_.data(),
               static_cast<int>(pairs.size()));
  }

  void* fields() override { return view().fields; }

  Samples sample(uint64_t steps_done, int rows, uint64_t interval) override {
    const SumsLayout& layout = shape_.sums;
    const int64_t all_frames = int64_t{rows} * count_;
    const int64_t row_sums = count_ * layout.size();
    const int at_once = rows_at_once(rows);
    // Allocating waits for the card, so all of it comes first.
    sums_.reserve(rows * row_sums);
    values_.reserve(int64_t{at_once} * count_ * layout.accumulators());
    for (Download<double>& download : sums_downloads_) download.reserve(at_once * row_sums);
    counts_download_.reserve(2 * all_frames);
    accepted_.zero(2 * all_frames);
    if (interval > 0) remember_fields();

    const bool copied = one_launch_makes_all_steps() && !shape_.weighted;
    const int64_t row_values = count_ * shape_.lattice().values();
    if (copied) frames_.reserve(std::min(rows, 2 * at_once) * row_values);

    Samples samples;
    const int groups = ceil_div(rows, at_once);
    const auto rows_in = [&](int group) { return std::min(at_once, rows - group * at_once); };
    const auto frames_of = [&](int group) {
      return frames_.data() + group % 2 * at_once * row_values;
    };
    const auto accepted_of = [&](int row) { return accepted_.data() + int64_t{row} * count_; };
    // Measuring copies lets a group's rows be measured at once, while the next group is swept.
    const auto sweep_group = [&](int group, const std::function<void()>& meanwhile) {
      const int row = group * at_once;
      sweep_steps({steps_done + row * interval, rows_in(group), interval, frames_of(group)},
                  accepted_of(row), meanwhile);
    };
    const auto measure_group = [&](int group) {
      const int64_t frames = int64_t{rows_in(group)} * count_;
      accumulators_.zero(frames * layout.accumulators());
      if (copied) measure(frames_of(group), frames, accumulators_.data());
      for (int number = 0; !copied && number < rows_in(group); ++number) {
        const int row = group * at_once + number;
        make_steps(steps_done + row * interval, interval, accepted_of(row),
                   accepted_of(row) + all_frames);
        measure(view().fields, count_,
                accumulators_.data() + number * count_ * layout.accumulators());
      }
      if (group + 1 == groups) counts_download_.start(accepted_.data(), 2 * all_frames);
      double* const sums = sums_.data() + group * at_once * row_sums;
      finish_sums(layout, frames, accumulators_.data(), values_.data(), sums);
      sums_downloads_[group % 2].start(sums, rows_in(group) * row_sums);
    };
    if (copied) sweep_group(0, {});
    for (int group = 0; group < groups; ++group) {
      if (copied && group + 1 < groups) {
        sweep_group(group + 1, [&] { measure_group(group); });
      } else {
        measure_group(group);
      }
      // The host takes each group of rows only once it has given the card the next one.
      samples.sums.reserve(rows * row_sums);
      if (group > 0) sums_downloads_[(group - 1) % 2].append_to(samples.sums);
    }
    std::vector<uint64_t> counts;
    counts_download_.append_to(counts);
    samples.take_counts(counts);
    sums_downloads_[(groups - 1) % 2].append_to(samples.sums);
    return samples;
  }

  Samples advance(uint64_t steps_done, uint64_t steps) override {
    std::vector<uint64_t> counts(2 * count_);
    accepted_.zero(counts.size());
    remember_fields();
    make_steps(steps_done, steps, accepted_.data(), accepted_.data() + count_);
    accepted_.read(0, counts);
    Samples samples;
    samples.take_counts(counts);
    return samples;
  }

  void undo_steps(std::span<const int> chains) override {
    if (chains.empty()) return;
    undone_.reserve(count_);
    undone_.write(0, chains);
    copy_fields(view().fields, before_steps_.data(), shape_.lattice().values(), undone_.data(),
                static_cast<int>(chains.size()));
  }

 private:
  Chains<Real> view() const { return sweeper_.view(); }

  void remember_fields() {
    if (!shape_.weighted) return;
    before_steps_.reserve(count_ * shape_.lattice().values());
    check(cudaMemcpyAsync(before_steps_.data(), view().fields, count_ * shape_.field_bytes(),
                          cudaMemcpyDeviceToDevice),
          "copying the fields");
  }

  // The card waits while the host takes the last group of rows, so a group's sums are kept few.
  int rows_at_once(int rows) const {
    constexpr int64_t most_sums = 1 << 17;
    const int64_t fit = std::min(sample_buffer_bytes / (count_ * sample_bytes(shape_)),
                                 most_sums / (count_ * shape_.sums.size()));
    return static_cast<int>(std::clamp<int64_t>(fit, 1, ceil_div(rows, 4)));
  }

  TileRange range(int first, int count) const {
    return sweeper_.range(tiles_.data(), first, count, order_.largest_extent());
  }

  Rounds rounds() const {
    Rounds rounds = order_.rounds();
    rounds.slots = slots_.data();
    return rounds;
  }

  bool one_launch_makes_all_steps() const {
    return updaters_.only_sweeps() &&
           (row_sweeper_ ? row_sweeper_->is_on_chip() : sweeper_.kernel == Kernel::resident);
  }

  // For a sweeper by rows, or the resident kernel.
  void sweep_steps(const ResidentRows<Real>& work, uint64_t* accepted,
                   const std::function<void()>& meanwhile = {}) {
    if (row_sweeper_)
      return row_sweeper_->sweep(view(), updaters_.most(), work, accepted, meanwhile);
    if (meanwhile) meanwhile();
    sweep_resident(view(), rounds(), work, accepted);
  }

  void make_steps(uint64_t step, uint64_t steps, uint64_t* accepted,
                  uint64_t* accepted_trajectories) {
    if (steps == 0) return;
    if (one_launch_makes_all_steps() || (row_sweeper_ && updaters_.only_sweeps()))
      return sweep_steps({step, 1, steps, nullptr}, accepted);
    updaters_.make_steps({count_}, view().constants, view().fields, step, steps,
                         accepted_trajectories, [&](uint64_t number) { sweep(number, accepted); });
  }

  void sweep(uint64_t step, uint64_t* accepted) {
    if (row_sweeper_ || sweeper_.kernel == Kernel::resident)
      return sweep_steps({step, 1, 1, nullptr}, accepted);
    // With half of the chains in each of two streams, one launch fills the card as another drains.
    const int aside = sweeper_.kernel == Kernel::tiled && int64_t{count_} * order_.tiles_in(0) > 256
                          ? count_ / 2
                          : 0;
    if (aside > 0) sweep_stream_.wait_for_default();
    for_each_phase(order_, updaters_.most(), step, [&](const Pass& pass, int phase) {
      const TileRange tiles = range(order_.first_tile(phase), order_.tiles_in(phase));
      if (aside == 0) return sweeper_.sweep(tiles, rounds(), pass, accepted);
      sweep_tiles(view().part(aside, count_ - aside), tiles, pass, accepted + aside, nullptr);
      sweep_tiles(view().part(0, aside), tiles, pass, accepted, sweep_stream_.get());
    });
    if (aside > 0) sweep_stream_.make_default_wait();
  }

  void measure(const Real* fields, int64_t count, ExactSum* accumulators) {
    measurer_.measure({fields, count, accumulators, shape_.sums.accumulators()}, view(),
                      range(0, static_cast<int>(order_.tiles().size())),
                      reinterpret_cast<const Real*>(updaters_.velocities.data()),
                      updaters_.waves.data());
  }

  Card card_;
  Shape shape_;
  SweepOrder order_;
  int count_;
  Sweeper<Real> sweeper_;
  std::optional<RowSweeper<Real>> row_sweeper_;
  DeviceArray<Tile> tiles_;
  DeviceArray<Slot> slots_;
  DeviceArray<Real> frames_, before_steps_;
  DeviceArray<int> undone_;
  DeviceArray<ExactSum> accumulators_;
  DeviceArray<double> values_, sums_;
  DeviceArray<uint64_t> accepted_;
  DeviceArray<std::array<int, 2>> pairs_;
  std::array<Download<double>, 2> sums_downloads_;
  Download<uint64_t> counts_download_;
  SideStream sweep_stream_;
  Measurer<Real> measurer_;
  UpdaterSet<Device, Real> updaters_;
};

class GpuBackend final : public Backend {
 public:
  GpuBackend(const cudaDeviceProp& card, GpuKernels allowed)
      : name_(card.name), uuid_(card.uuid.bytes, sizeof card.uuid), allowed_(allowed) {}

  std::string name() const override { return name_; }
  std::string memory_name() const override { return uuid_; }
  void attach_thread() const override { card_.use(); }

  std::string kernel_for(const Shape& shape) const override {
    constexpr std::array names{"GPU tiled",   "GPU resident",
                               "GPU general", "GPU tiled with couplings",
                               "GPU motion",  "GPU rows"};
    return names[static_cast<int>(choose_kernel(shape, shape.lattice(), allowed_))];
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

  void perform(const Task& task) const override { task.run<Device>({1}); }

  std::unique_ptr<Ensemble> create(const Shape& shape,
                                   std::span<const Chain> chains) const override {
    return with_real(shape.precision, [&]<class Real>(Real) -> std::unique_ptr<Ensemble> {
      return std::make_unique<GpuEnsemble<Real>>(shape, chains, allowed_);
    });
  }

  std::unique_ptr<Subdomain> create_block(const SubdomainPlan& plan) const override {
    return make_subdomain(plan, allowed_);
  }

 private:
  Card card_;
  std::string name_, uuid_;
  GpuKernels allowed_;
};

std::string cuda_version(int number) {
  return std::to_string(number / 1000) + '.' + std::to_string(number % 1000 / 10);
}

// What the user can do about a card that CUDA cannot use.
std::string remedy_for(cudaError_t status, int driver, const cudaDeviceProp& card) {
  const std::string built = "this build has CUDA " + cuda_version(CUDART_VERSION);
  const std::string architecture = std::to_string(10 * card.major + card.minor);
  switch (status) {
    case cudaErrorInsufficientDriver:
    case cudaErrorUnsupportedPtxVersion:
      return built + " and the driver is for " + cuda_version(driver) +
             ", so update the driver, or build on this machine with a toolkit that is no newer";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
    case cudaErrorJitCompilerNotFound:
    case cudaErrorJitCompilationDisabled:
      return card.major * 10 + card.minor < 75
                 ? "phisweep needs sm_75 or later, and this card is sm_" + architecture
                 : "build again with -DCMAKE_CUDA_ARCHITECTURES=" + architecture;
    case cudaErrorNoDevice:
      return "check CUDA_VISIBLE_DEVICES, and that the job or container was given a GPU";
    case cudaErrorMemoryAllocation:
    case cudaErrorDevicesUnavailable:
      return "another process holds the card, which nvidia-smi names";
    default:
      return "see whether nvidia-smi works; after an update of the driver, restart the machine";
  }
}

}  // namespace

template <class Real>
void fill_field(const SubdomainLayout& layout, Real* field, const Fill& fill, Key key) {
  const int64_t volume = layout.padded.volume;
  ChainLoop{layout.padded.components}.for_each(volume, [=] __device__(int64_t component,
                                                                      int64_t site) {
    field[component * volume + site] =
        static_cast<Real>(fill.at(key, layout.site_in_whole(site), static_cast<int>(component)));
  });
}

template void fill_field(const SubdomainLayout&, float*, const Fill&, Key);
template void fill_field(const SubdomainLayout&, double*, const Fill&, Key);

bool has_hopper_code() {
  static const bool has = [] {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, probe_kernel), "loading a kernel");
    return attributes.ptxVersion >= 90;
  }();
  return has;
}

}  // namespace gpu

GpuSearch find_gpu(GpuKernels kernels, int turn) {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    return {nullptr,
            "no NVIDIA driver is installed, or its libcuda.so.1 is not on the library path"};
  }
  cudaDeviceProp card{};
  int cards = 0;
  cudaError_t status = cudaGetDeviceCount(&cards);
  if (status == cudaSuccess) status = cudaSetDevice(turn % cards);
  if (status == cudaSuccess) status = cudaGetDeviceProperties(&card, turn % cards);
  cudaFuncAttributes attributes{};
  if (status == cudaSuccess) status = cudaFuncGetAttributes(&attributes, gpu::probe_kernel);
  if (status != cudaSuccess)
    return {nullptr, std::string("CUDA says: ") + cudaGetErrorString(status) + "; " +
                         gpu::remedy_for(status, driver, card)};
  return {std::make_unique<gpu::GpuBackend>(card, kernels), ""};
}

}  // namespace phisweep
