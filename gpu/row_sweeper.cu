#include "row_sweeper.cuh"

#include <numeric>

#include "base/stopwatch.hpp"
#include "device.cuh"

namespace phisweep::gpu {
namespace {

template <class Real>
void copy_padded(const RowLayout& layout, const Chains<Real>& chains, Group<Real>* padded,
                 bool to_padded) {
  Real* const fields = chains.fields;
  const int rows = layout.rows * chains.lattice.components;
  ChainLoop{chains.count}.for_each(
      rows * layout.groups, [=] __device__(int64_t chain, int64_t index) {
        const int64_t row = chain * rows + static_cast<int>(index) / layout.groups;
        const int group = static_cast<int>(index) % layout.groups;
        Group<Real>& values = padded[row * layout.groups + group];
        if (to_padded) {
          values = gather_group(layout, fields, row, group);
        } else {
          scatter_group(layout, fields, row, group, values);
        }
      });
}

// How many chains the card holds at a time; 0 if it cannot launch such a cluster at all.
template <class Kernel>
int resident_chains(Kernel kernel, int slabs, int threads, int shared_bytes) {
  int count = 0;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)),
        "reserving shared memory");
  if (slabs == 1) {
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, kernel, threads, shared_bytes),
          "querying the GPU");
    return count * device_attribute(cudaDevAttrMultiProcessorCount);
  }
  cudaLaunchAttribute cluster{};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {static_cast<unsigned>(slabs), 1, 1};
  const cudaLaunchConfig_t config{dim3(slabs), dim3(threads), static_cast<size_t>(shared_bytes),
                                  nullptr,     &cluster,      1};
  if (cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1) ==
          cudaSuccess &&
      cudaOccupancyMaxActiveClusters(&count, kernel, &config) == cudaSuccess) {
    return count;
  }
  cudaGetLastError();
  return 0;
}

}  // namespace

template <class Real>
RowSweeper<Real>::Plan::Plan(const RowOrder& order, const Shape& shape, int slab_count,
                             bool on_chip)
    : rows{order.layout, order.colours(), slab_count, 0, 0, {}, nullptr, nullptr, nullptr} {
  const RowTable table = order.table(slab_count);
  const RowLayout& layout = order.layout;
  const int size = RowEntry::size(shape.stencil());
  const auto start = [&](int slab, int colour) {
    return table.colour_starts[slab * rows.colours + colour];
  };
  for (int colour = 0; colour < rows.colours; ++colour) {
    int most = 0;
    for (int slab = 0; slab < slab_count; ++slab)
      most = std::max(most, start(slab, colour + 1) - start(slab, colour));
    rows.first_visit[colour + 1] = rows.first_visit[colour] + ceil_div(most, layout.rows_in_warp);
  }
  std::vector<int> numbers(table.colour_starts.back());
  std::iota(numbers.begin(), numbers.end(), 0);
  // In global memory the rows go in bands along y, so that a block's rows form a compact patch.
  const auto band_of = [&](int number) {
    return table.entries[number * size + RowEntry::own] % shape.lattice().side[1] / 20;
  };
  for (int colour = 0; !on_chip && colour < rows.colours; ++colour)
    std::ranges::stable_sort(&numbers[start(0, colour)], numbers.data() + start(0, colour + 1), {},
                             band_of);
  std::vector<uint16_t> padded;
  std::vector<int> arriving(slab_count * rows.colours);
  for (int slab = 0; slab < slab_count; ++slab) {
    for (int colour = 0; colour < rows.colours; ++colour) {
      const int end = start(slab, colour + 1);
      for (int slot = 0; slot < visits_of(colour) * layout.rows_in_warp; ++slot) {
        // An unused slot repeats the last row, so that it reads nothing that another warp writes.
        const int number = start(slab, colour) + slot;
        const uint16_t* given =
            &table.entries[numbers[std::max(std::min(number, end - 1), 0)] * size];
        for (int field = 0; field < size; ++field) {
          const bool scaled =
              on_chip && field != RowEntry::position && given[field] != RowEntry::none;
          padded.push_back(field == RowEntry::position && number >= end
                               ? RowEntry::none
                               : given[field] * (scaled ? layout.groups : 1));
        }
        for (const auto& [field, side] :
             {std::pair{RowEntry::copy_below, -1}, {RowEntry::copy_above, 1}}) {
          if (number < end && given[field] != RowEntry::none)
            arriving[(slab + slab_count + side) % slab_count * rows.colours + colour] +=
                layout.groups;
        }
      }
    }
  }
  const auto upload = [](auto& array, const auto& values) {
    array.reserve(values.size());
    array.write(0, values);
    return array.data();
  };
  rows.halo_rows = table.halo_rows;
  rows.held_rows =
      std::ranges::max(table.slabs, {}, &RowTable::Slab::rows).rows + 2 * table.halo_rows;
  rows.entries = reinterpret_cast<const uint4*>(upload(entries, padded));
  rows.arriving_groups = upload(arriving_groups, arriving);
  rows.slab_rows = upload(slabs, table.slabs);
}

template <class Real>
auto RowSweeper<Real>::plan_on_chip(int slabs, int most_threads) const -> std::unique_ptr<Plan> {
  const Lattice& lattice = shape_.lattice();
  const RowLayout& layout = order_.layout;
  const int layers = lattice.side[lattice.dimensions - 1];
  const int held_layers = ceil_div(layers, slabs) + (slabs > 1 ? 2 * shape_.stencil().reach() : 0);
  const int64_t bytes = row_barrier_bytes + int64_t{held_layers} * (layout.rows / layers) *
                                                layout.groups * lattice.components *
                                                sizeof(Group<Real>);
  if (shape_.field_bytes() > max_on_chip_bytes ||
      bytes > device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) ||
      (slabs > 1 &&
       (slabs > order_.most_slabs() || !has_hopper_code() || CUDART_VERSION < 12010))) {
    return nullptr;
  }
  auto plan = std::make_unique<Plan>(order_, shape_, slabs, true);
  int warps = 1;
  for (int colour = 0; colour < order_.colours(); ++colour)
    warps = std::max(warps, plan->visits_of(colour));
  // All warps get about as many rows.
  plan->threads = warp_lanes * ceil_div(warps, ceil_div(warps, most_threads / warp_lanes));
  plan->shared_bytes = static_cast<int>(bytes);
  plan->chains_at_once =
      resident_chains(on_chip_kernel_for<Real>(shape_), slabs, plan->threads, plan->shared_bytes);
  return plan->chains_at_once > 0 ? std::move(plan) : nullptr;
}

template <class Real>
auto RowSweeper<Real>::plan_in_global_memory() const -> std::unique_ptr<Plan> {
  auto plan = std::make_unique<Plan>(order_, shape_, 1, false);
  plan->blocks_at_once =
      resident_chains(colour_kernel_for<Real>(shape_), 1, colour_threads<Real>, 0);
  // Each colour reads the whole field, so only as many chains are swept as stay in the L2 cache.
  const int64_t cache = device_attribute(cudaDevAttrL2CacheSize) * int64_t{3} / 5;
  plan->chains_at_once =
      static_cast<int>(std::clamp<int64_t>(cache / shape_.field_bytes(), 1, 1 << 15));
  return plan;
}

template <class Real>
RowSweeper<Real>::RowSweeper(const Shape& shape, const Chains<Real>& chains, const Chain& example,
                             GpuKernels allowed)
    : shape_(shape), order_(shape), plan_(plan_in_global_memory()) {
  if (allowed == GpuKernels::general) return;
  const int processors = device_attribute(cudaDevAttrMultiProcessorCount);
  std::vector<std::unique_ptr<Plan>> plans;
  int fewest_slabs = 0;
  for (const int slabs : {1, 2, 3, 4, 5, 6, 8, 12, 16}) {
    // More slabs than are needed pay only while they fill idle processors.
    if (fewest_slabs > 0 && slabs > fewest_slabs + 1 && slabs * chains.count > 2 * processors)
      break;
    for (const int threads : {on_chip_threads<Real>, on_chip_threads<Real> / 2}) {
      auto plan = plan_on_chip(slabs, threads);
      if (!plan || (!plans.empty() && plans.back()->rows.slabs == slabs &&
                    plans.back()->threads == plan->threads))
        continue;
      if (fewest_slabs == 0) fewest_slabs = slabs;
      plans.push_back(std::move(plan));
    }
  }
  if (fewest_slabs == 0) return;
  if (fewest_slabs > 1) plans.push_back(std::move(plan_));

  const Update trial{.step = example.update.step, .overrelaxation = 7};
  const DeviceArray<ChainConstants<Real>> constants(std::vector(
      chains.count, ChainConstants<Real>({example.action, trial, example.key}, shape.lattice())));
  const DeviceArray<uint64_t> accepted(chains.count);
  Chains<Real> tried = chains;
  tried.constants = constants.data();
  std::unique_ptr<Plan> best;
  double least_seconds = HUGE_VAL;
  for (std::unique_ptr<Plan>& plan : plans) {
    plan_ = std::move(plan);
    double seconds = HUGE_VAL;
    for (int repeat = 0; plans.size() > 1 && repeat < 2; ++repeat) {
      const Stopwatch watch;
      sweep(tried, trial, {0, 1, chains.count < processors ? 6U : 3U, nullptr}, accepted.data());
      Device::wait();
      seconds = std::min(seconds, watch.seconds());
    }
    if (best && seconds >= least_seconds) continue;
    least_seconds = seconds;
    best = std::move(plan_);
  }
  plan_ = std::move(best);
  check(cudaMemsetAsync(chains.fields, 0, chains.count * shape.field_bytes()),
        "clearing GPU memory");
}

template <class Real>
void RowSweeper<Real>::sweep(const Chains<Real>& chains, const Update& most,
                             const ResidentRows<Real>& work, uint64_t* accepted) {
  if (is_on_chip()) return sweep_on_chip(chains, most, work, accepted);
  const int batches = ceil_div(chains.count, plan_->chains_at_once);
  for (int batch = 0; batch < batches; ++batch) {
    const int first = static_cast<int>(int64_t{chains.count} * batch / batches);
    const int end = static_cast<int>(int64_t{chains.count} * (batch + 1) / batches);
    sweep_by_colours(chains.part(first, end - first), most, work.steps_done,
                     work.rows * work.interval, accepted + first);
  }
}

template <class Real>
void RowSweeper<Real>::sweep_on_chip(const Chains<Real>& chains, const Update& most,
                                     const ResidentRows<Real>& work, uint64_t* accepted) {
  const auto start = [&](int first, int count, const ResidentRows<Real>& part, int64_t first_frame,
                         cudaStream_t stream) {
    const int slabs = plan_->rows.slabs;
    ResidentRows<Real> own = part;
    if (own.frames != nullptr) own.frames += (first_frame + first) * chains.lattice.values();
    launch(on_chip_kernel_for<Real>(shape_),
           Grid{.blocks = slabs,
                .threads = plan_->threads,
                .shared_bytes = plan_->shared_bytes,
                .rows = count,
                .cluster_blocks = slabs,
                .stream = stream},
           chains.part(first, count), plan_->rows, own, chains.count,
           accepted + first_frame + first);
  };
  if (chains.count <= plan_->chains_at_once || chains.count >= 8 * plan_->chains_at_once)
    return start(0, chains.count, work, 0, nullptr);

  // The last wave of chains would leave much of the card idle. Short launches in several streams
  // let the next steps of other chains fill it.
  const int64_t block_updates = chains.lattice.values() / plan_->rows.slabs *
                                std::max(most.local_sweeps + most.overrelaxation, 1);
  const uint64_t steps_in_launch = ceil_div<int64_t>(200'000, block_updates);
  const int parts = static_cast<int>(streams_.size());
  const auto start_all = [&](const ResidentRows<Real>& part, int row) {
    for (int number = 0; number < parts; ++number) {
      const int first = chains.count * number / parts;
      const int count = chains.count * (number + 1) / parts - first;
      if (count > 0) start(first, count, part, int64_t{row} * chains.count, streams_[number].get());
    }
  };
  for (const SideStream& stream : streams_) stream.wait_for_default();
  const int rows_in_launch = static_cast<int>(
      std::max<uint64_t>(steps_in_launch / std::max<uint64_t>(work.interval, 1), 1));
  for (int row = 0; row < work.rows; row += rows_in_launch) {
    uint64_t step = work.steps_done + row * work.interval;
    uint64_t left = work.interval;
    for (; left > steps_in_launch; left -= steps_in_launch, step += steps_in_launch)
      start_all({step, 1, steps_in_launch, nullptr}, row);
    start_all({step, std::min(rows_in_launch, work.rows - row), left, work.frames}, row);
  }
  for (const SideStream& stream : streams_) stream.make_default_wait();
}

template <class Real>
void RowSweeper<Real>::sweep_by_colours(const Chains<Real>& chains, const Update& most,
                                        uint64_t first_step, uint64_t steps, uint64_t* accepted) {
  const RowLayout& layout = order_.layout;
  if (steps == 0) return;
  Chains<Real> swept = chains;
  if (layout.short_groups > 0) {
    padded_.reserve(int64_t{chains.count} * chains.lattice.components * layout.rows *
                    layout.groups);
    copy_padded(layout, chains, padded_.data(), true);
    swept.fields = reinterpret_cast<Real*>(padded_.data());
  }
  const ColourKernel<Real> kernel = colour_kernel_for<Real>(shape_);
  for (uint64_t step = first_step; step < first_step + steps; ++step) {
    for_each_pass(step, true, most.local_sweeps, most.reflections_in(step), [&](const Pass& pass) {
      for (int colour = 0; colour < order_.colours(); ++colour) {
        const int blocks =
            std::clamp(plan_->blocks_at_once / chains.count, 1, plan_->visits_of(colour));
        launch(kernel,
               Grid{.blocks = blocks,
                    .threads = colour_threads<Real>,
                    .rows = chains.count,
                    .starts_early = true},
               swept, plan_->rows, pass, colour, accepted);
      }
    });
  }
  if (layout.short_groups > 0) copy_padded(layout, chains, padded_.data(), false);
}

template class RowSweeper<float>;
template class RowSweeper<double>;

}  // namespace phisweep::gpu
