// A subdomain of a split lattice on the device, and the kernel that packs and unpacks its halos.
#include <optional>

#include "chain/langevin.hpp"
#include "device.cuh"
#include "row_sweeper.cuh"
#include "sweeper.cuh"

namespace phisweep::gpu {
namespace {

constexpr int move_threads = 128;
constexpr int values_for_a_thread = 8;

// blockIdx.x is the patch.
template <class Real>
__global__ void move_kernel(const __grid_constant__ PatchCopy job) {
  const Patch patch = job.patches[blockIdx.x];
  const int64_t volume = patch.volume();
  Real* const array = reinterpret_cast<Real*>(job.array) + patch.first;
  Real* const packed = reinterpret_cast<Real*>(job.buffer) + patch.place * job.planes;
  for (int64_t number = blockIdx.y * move_threads + threadIdx.x; number < volume;
       number += gridDim.y * move_threads) {
    Coordinates x{};
    auto rest = static_cast<unsigned>(number);
#pragma unroll
    for (int axis = 0; axis < max_dimensions; ++axis) {
      x[axis] = static_cast<int>(rest % patch.extent[axis]);
      rest /= patch.extent[axis];
    }
    Real* const site = array + job.strides.of(x);
    for (int plane = 0; plane < job.planes; ++plane) {
      job.apply(site[plane * job.strides.plane], packed[plane * volume + number]);
    }
  }
}

template <class Real>
class GpuSubdomain final : public Subdomain {
 public:
  GpuSubdomain(const SubdomainPlan& plan, GpuKernels allowed)
      : sums_(plan.shape.sums),
        layout_(plan.layout),
        most_chains_(plan.chains),
        tile_count_(static_cast<int>(plan.tiles.size())),
        largest_extent_(largest_extent_of(plan.tiles)),
        sweeper_(plan.shape, plan.layout.padded, plan.chains, allowed),
        tiles_(plan.tiles),
        waves_(plan.layout.waves()) {
    accumulators_.zero(plan.chains * sums_.accumulators());
    hits_.zero(plan.chains);
    if (plan.shape.has_velocity())
      sweeper_.fields.zero(2 * sizeof(Real) * plan.chains * layout_.padded.values());
    if (sweeper_.kernel == Kernel::rows)
      row_sweeper_.emplace(plan.shape, RowOrder(plan.shape, plan.layout));
    if (plan.shape.equation != Equation::sampling)
      langevin_.emplace(plan.shape, plan.layout, plan.chains);
  }

  bool is_on_host() const override { return false; }

  Memory allocate(int64_t bytes) const override {
    card_.use();
    const auto owner = std::make_shared<DeviceArray<std::byte>>(bytes);
    return {owner, owner->data()};
  }

  Memory allocate_staging(int64_t bytes) const override {
    card_.use();
    std::byte* pinned = nullptr;
    check(cudaMallocHost(&pinned, bytes), "pinning host memory");
    return {pinned, cudaFreeHost};
  }

  void copy(std::byte* to, const std::byte* from, int64_t bytes) override {
    card_.use();
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, copy_stream_.get()), "copying halos");
    await_moves();
  }

  void move(const PatchCopy& job) override {
    if (job.largest_volume > UINT32_MAX) throw std::logic_error("a patch is too large");
    card_.use();
    const int64_t rows = ceil_div<int64_t>(job.largest_volume, move_threads * values_for_a_thread);
    launch(move_kernel<Real>,
           Grid{job.count, move_threads}.in_rows(static_cast<int>(std::min<int64_t>(rows, 4096))),
           job);
    copy_stream_.wait_for_default();
  }

  void await_moves() override {
    check(cudaStreamSynchronize(copy_stream_.get()), "waiting for halos");
  }

  std::byte* fields() override { return sweeper_.fields.data(); }
  void set_chains(std::span<const Chain> chains) override {
    sweeper_.set_chains(chains);
    if (langevin_) langevin_->set_chains(chains);
  }

  void fill(int chain, const Fill& fill) override {
    sweeper_.fill(chain, fill, layout_);
    copy_stream_.wait_for_default();
  }

  void sweep(const Pass& pass, int first_tile, int tiles) override {
    if (langevin_) {
      const Chains<Real> chains = sweeper_.view();
      Real* const velocities = chains.fields + most_chains_ * layout_.padded.values();
      return langevin_->run_stage({chains.count}, {chains.constants, chains.fields, velocities},
                                  pass);
    }
    if (row_sweeper_) {
      for (int colour = first_tile; colour < first_tile + tiles; ++colour)
        row_sweeper_->sweep_colour(sweeper_.view(), pass, colour, hits_.data());
    } else if (tiles > 0) {
      sweeper_.sweep(range(first_tile, tiles), {}, pass, hits_.data());
    }
  }

  void sum_sites() override {
    const Chains<Real> chains = sweeper_.view();
    const Frames<Real> frames{chains.fields, chains.count, accumulators_.data(),
                              sums_.accumulators()};
    SumsLayout padded{layout_.padded};
    padded.tables = sums_.tables;
    padded.more = sums_.more;
    gpu::sum_sites(padded, frames, range(0, tile_count_), waves_.data());
    sum_coupled(padded, frames, range(0, tile_count_), chains);
  }

  void sum_lines(int chain, int axis, const Lines& lines, const std::byte* values) override {
    const int64_t each = sums_.accumulators();
    gpu::sum_lines<Real>(
        sums_, axis, lines,
        {reinterpret_cast<const Real*>(values), 1, accumulators_.data() + chain * each, each});
  }

  void take_sums(std::span<ExactSum> accumulators, std::span<uint64_t> hits) override {
    accumulators_.read(0, accumulators);
    accumulators_.zero(accumulators.size());
    hits_.read(0, hits);
    hits_.zero(hits.size());
  }

 private:
  TileRange range(int first, int count) const {
    return sweeper_.range(tiles_.data(), first, count, largest_extent_);
  }

  Card card_;
  SumsLayout sums_;
  SubdomainLayout layout_;
  int most_chains_, tile_count_;
  Coordinates largest_extent_;
  Sweeper<Real> sweeper_;
  std::optional<RowSweeper<Real>> row_sweeper_;
  std::optional<Langevin<Device, Real>> langevin_;
  DeviceArray<Tile> tiles_;
  DeviceArray<portable::Phase> waves_;
  DeviceArray<ExactSum> accumulators_;
  DeviceArray<uint64_t> hits_;
  SideStream copy_stream_;
};

}  // namespace

std::unique_ptr<Subdomain> make_subdomain(const SubdomainPlan& plan, GpuKernels allowed) {
  return with_real(plan.shape.precision, [&]<class Real>(Real) -> std::unique_ptr<Subdomain> {
    return std::make_unique<GpuSubdomain<Real>>(plan, allowed);
  });
}

}  // namespace phisweep::gpu
