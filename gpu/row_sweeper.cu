#include "row_sweeper.cuh"

#include "base/host.hpp"
#include "base/stopwatch.hpp"
#include "device.cuh"

namespace phisweep::gpu {
namespace {

// Only float32 has kernels for the uniform cases. A lean build lacks three families, and the next
// wider one gives the same bits.
template <class Real>
RowKernels<Real> row_kernels_for(const Shape& shape) {
  const RowModel model(shape);
  if constexpr (sizeof(Real) == 4) {
    if (model.uniform && !model.extended) return uniform_row_kernels<Covered::none>(shape);
#ifndef PHISWEEP_LEAN_BUILD
    if (model.uniform && !model.bounded) return uniform_row_kernels<Covered::potential>(shape);
    if (model.uniform && shape.sums.more.named_terms == 0)
      return uniform_row_kernels<Covered::boundaries>(shape);
#endif
    if (model.uniform) return uniform_row_kernels<Covered::all>(shape);
  }
  if (model.extended) return general_row_kernels<Covered::all, true, Real>(shape);
#ifndef PHISWEEP_LEAN_BUILD
  if (!shape.weighted) return general_row_kernels<Covered::none, false, Real>(shape);
#endif
  return general_row_kernels<Covered::none, true, Real>(shape);
}

// The padded layout is that of a GlobalWarp.
template <class Real>
void copy_padded(const DeviceRows& plan, const Chains<Real>& chains, Group<Real>* padded,
                 bool to_padded) {
  const RowLayout layout = plan.layout;
  const int width = plan.width;
  Real* const fields = chains.fields;
  const int rows = layout.rows * chains.lattice.components;
  ChainLoop{chains.count}.for_each(
      rows * layout.groups, [=] __device__(int64_t chain, int64_t index) {
        const int64_t row = chain * rows + static_cast<int>(index) / layout.groups;
        const int group = static_cast<int>(index) % layout.groups;
        Group<Real>& values =
            padded[row * layout.groups + group % width * (layout.groups / width) + group / width];
        if (to_padded) {
          values = gather_group(layout, fields, row, group);
        } else {
          scatter_group(layout, fields, row, group, values);
        }
      });
}

}  // namespace

template <class Real>
auto RowSweeper<Real>::plans_on_chip(int slabs) const -> Plans {
  const Lattice& lattice = shape_.lattice();
  const RowLayout& layout = order_.layout;
  const int layers = lattice.side[lattice.dimensions - 1];
  const int held_layers = ceil_div(layers, slabs) + (slabs > 1 ? 2 * shape_.stencil().reach() : 0);
  const int64_t bytes = row_barrier_bytes + int64_t{held_layers} * (layout.rows / layers) *
                                                layout.groups * lattice.components *
                                                sizeof(Group<Real>);
  if (shape_.field_bytes() > max_on_chip_bytes ||
      bytes > device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) ||
      (slabs > 1 && (slabs > order_.most_slabs() || CUDART_VERSION < 12010))) {
    return {};
  }
  const RowTable table = order_.table(slabs);
  Plans plans;
  const AnyStencil stencil = shape_.stencil();
  const int loads =
      1 + RowEntry::nearest(stencil) + RowEntry::far(stencil) + RowEntry::diagonal(stencil);
  for (const RowKernel<Real>& kernel : kernels_) {
    int most_at_once = 0;
    for (const int share : {1, 2}) {
      auto plan = std::make_unique<Plan>(order_, shape_, table, kernel.width,
                                         kernel.most_threads / warp_lanes / share);
      plan->kernel = kernel;
      // As long as four warps load, at 128 bytes a cycle.
      plan->rows.stagger = loads * kernel.width * static_cast<int>(sizeof(Group<Real>));
      plan->shared_bytes = static_cast<int>(bytes);
      plan->chains_at_once =
          clusters_at_once(kernel.on_chip, slabs, plan->warps * warp_lanes, plan->shared_bytes);
      // Smaller blocks pay only if more of them fit.
      if (plan->chains_at_once <= most_at_once) continue;
      most_at_once = plan->chains_at_once;
      plans.push_back(std::move(plan));
    }
  }
  return plans;
}

template <class Real>
auto RowSweeper<Real>::plan_in_global_memory(const RowKernel<Real>& kernel) const
    -> std::unique_ptr<Plan> {
  auto plan = std::make_unique<Plan>(order_, shape_, order_.table(1), kernel.width, 0);
  plan->kernel = kernel;
  plan->blocks_at_once = clusters_at_once(kernel.by_colour, 1, kernel.colour_threads, 0);
  // Each colour reads the whole field, so only as many chains are swept as stay in the L2 cache.
  const int64_t cache = device_attribute(cudaDevAttrL2CacheSize) * int64_t{3} / 5;
  plan->chains_at_once =
      static_cast<int>(std::clamp<int64_t>(cache / shape_.field_bytes(), 1, 1 << 15));
  return plan;
}

template <class Real>
auto RowSweeper<Real>::plans_worth_trying(int chains) const -> Plans {
  const int processors = device_attribute(cudaDevAttrMultiProcessorCount);
  const int layers = shape_.lattice().side[shape_.lattice().dimensions - 1];
  Plans plans;
  int fewest_slabs = 0;
  for (int slabs = 1; slabs <= 16; ++slabs) {
    // More slabs than are needed pay only while they fill idle processors. That includes those of a
    // group of processors that has room for no second cluster.
    const bool thinner = slabs > 1 && ceil_div(layers, slabs) < ceil_div(layers, slabs - 1);
    const bool needed =
        fewest_slabs == 0 || slabs <= fewest_slabs + 1 || (fewest_slabs > 8 && thinner);
    const bool fills = slabs * chains <= 2 * processors && (slabs <= 6 || slabs % 4 == 0);
    if (!needed && !fills) continue;
    for (std::unique_ptr<Plan>& plan : plans_on_chip(slabs)) {
      if (fewest_slabs == 0) fewest_slabs = slabs;
      plans.push_back(std::move(plan));
    }
  }
  for (const RowKernel<Real>& kernel : kernels_) {
    if (fewest_slabs != 1 && kernel.by_colour != nullptr)
      plans.push_back(plan_in_global_memory(kernel));
  }
  return plans;
}

template <class Real>
RowSweeper<Real>::RowSweeper(const Shape& shape, RowOrder order)
    : shape_(shape),
      order_(std::move(order)),
      kernels_(row_kernels_for<Real>(shape)),
      plan_(plan_in_global_memory(kernels_[0])) {}

template <class Real>
void RowSweeper<Real>::choose_plan(const Chains<Real>& chains, ChainConstants<Real> example) {
  Plans plans = plans_worth_trying(chains.count);
  if (plans.size() == 1 && !plans[0]->is_on_chip()) return;
  if (const auto number = number_in_environment("PHISWEEP_ROW_PLAN")) {  // for tests and profilers
    plan_ = std::move(plans[*number % plans.size()]);
    return;
  }

  const int processors = device_attribute(cudaDevAttrMultiProcessorCount);
  Update trial;
  example.hits = trial.hits;
  example.local_sweeps = trial.local_sweeps;
  example.overrelaxation = trial.overrelaxation = 7;
  example.overrelaxation_spread = 0;
  const DeviceArray<ChainConstants<Real>> constants(std::vector(chains.count, example));
  const DeviceArray<uint64_t> accepted(chains.count);
  Chains<Real> tried = chains;
  tried.constants = constants.data();
  double least_seconds = HUGE_VAL;
  const auto is_fastest_yet = [&] {
    const double before = least_seconds;
    for (int repeat = 0; repeat < 2; ++repeat) {
      const Stopwatch watch;
      sweep(tried, trial, {0, 1, chains.count < processors ? 6U : 3U, nullptr}, accepted.data());
      Device::wait();
      least_seconds = std::min(least_seconds, watch.seconds());
    }
    return least_seconds < before;
  };
  for (std::unique_ptr<Plan>& plan : plans) {
    std::swap(plan_, plan);
    if (!is_fastest_yet()) std::swap(plan_, plan);
  }
  const int usual = plan_->rows.stagger;
  for (const int stagger : {0, usual / 2, usual * 3 / 2}) {
    const int before = std::exchange(plan_->rows.stagger, stagger);
    if (plan_->warps <= 4 || !is_fastest_yet()) plan_->rows.stagger = before;
  }
  check(cudaMemsetAsync(chains.fields, 0, chains.count * shape_.field_bytes()),
        "clearing GPU memory");
}

template <class Real>
void RowSweeper<Real>::sweep(const Chains<Real>& chains, const Update& most,
                             const ResidentRows<Real>& work, uint64_t* accepted,
                             const std::function<void()>& meanwhile) {
  if (is_on_chip()) return sweep_on_chip(chains, most, work, accepted, meanwhile);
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
                                     const ResidentRows<Real>& work, uint64_t* accepted,
                                     const std::function<void()>& meanwhile) {
  const auto start = [&](int first, int count, const ResidentRows<Real>& part, int64_t first_frame,
                         cudaStream_t stream) {
    const int slabs = plan_->rows.slabs;
    ResidentRows<Real> own = part;
    if (own.frames != nullptr) own.frames += (first_frame + first) * chains.lattice.values();
    launch(plan_->kernel.on_chip,
           Grid{slabs, plan_->warps * warp_lanes, plan_->shared_bytes}
               .in_rows(count)
               .as_clusters()
               .in_stream(stream),
           chains.part(first, count), plan_->rows, own, chains.count,
           accepted + first_frame + first);
  };
  const bool one_launch =
      chains.count <= plan_->chains_at_once || chains.count >= 8 * plan_->chains_at_once;
  // Beside other work, blocks that are far from filling the card would crowd on a few processors.
  if (one_launch && (work.frames == nullptr || 4 * chains.count < 3 * plan_->chains_at_once)) {
    if (meanwhile) meanwhile();
    return start(0, chains.count, work, 0, nullptr);
  }

  // The last wave of chains would leave much of the card idle. Short launches in several streams
  // let the next steps of other chains fill it.
  const int64_t block_updates = chains.lattice.values() / plan_->rows.slabs *
                                std::max(most.local_sweeps + most.overrelaxation, 1);
  const uint64_t steps_in_launch =
      one_launch ? UINT32_MAX : ceil_div<int64_t>(200'000, block_updates);
  const std::span streams = std::span(streams_).first(one_launch ? 1 : streams_.size());
  const auto parts = static_cast<int>(streams.size());
  const auto start_all = [&](const ResidentRows<Real>& part, int row) {
    for (int number = 0; number < parts; ++number) {
      const int first = chains.count * number / parts;
      const int count = chains.count * (number + 1) / parts - first;
      if (count > 0) start(first, count, part, int64_t{row} * chains.count, streams[number].get());
    }
  };
  const auto follow_default = [&] {
    for (const SideStream& stream : streams) stream.wait_for_default();
  };
  if (!meanwhile) follow_default();
  const auto rows_in_launch = static_cast<int>(
      std::clamp<uint64_t>(steps_in_launch / std::max<uint64_t>(work.interval, 1), 1, work.rows));
  for (int row = 0; row < work.rows; row += rows_in_launch) {
    uint64_t step = work.steps_done + row * work.interval;
    uint64_t left = work.interval;
    for (; left > steps_in_launch; left -= steps_in_launch, step += steps_in_launch)
      start_all({step, 1, steps_in_launch, nullptr}, row);
    start_all({step, std::min(rows_in_launch, work.rows - row), left, work.frames}, row);
  }
  if (meanwhile) {
    meanwhile();
    follow_default();
  }
  for (const SideStream& stream : streams) stream.make_default_wait();
}

template <class Real>
template <class Work>
void RowSweeper<Real>::in_groups(const Chains<Real>& chains, const Work& work) {
  const RowLayout& layout = order_.layout;
  if (layout.short_groups == 0 && plan_->rows.width == 1) return work(chains);
  padded_.reserve(int64_t{chains.count} * chains.lattice.components * layout.rows * layout.groups);
  Chains<Real> grouped = chains;
  grouped.fields = reinterpret_cast<Real*>(padded_.data());
  copy_padded(plan_->rows, chains, padded_.data(), true);
  work(grouped);
  copy_padded(plan_->rows, chains, padded_.data(), false);
}

template <class Real>
void RowSweeper<Real>::launch_colour(const Chains<Real>& grouped, const Pass& pass, int colour,
                                     uint64_t* accepted) const {
  if (plan_->visits_of(colour) == 0) return;  // A subdomain may lack a colour.
  const int blocks = std::clamp(plan_->blocks_at_once / grouped.count, 1, plan_->visits_of(colour));
  launch(plan_->kernel.by_colour,
         Grid{blocks, plan_->kernel.colour_threads}.in_rows(grouped.count).starting_early(),
         grouped, plan_->rows, pass, colour, accepted);
}

template <class Real>
void RowSweeper<Real>::sweep_colour(const Chains<Real>& chains, const Pass& pass, int colour,
                                    uint64_t* accepted) {
  in_groups(chains,
            [&](const Chains<Real>& grouped) { launch_colour(grouped, pass, colour, accepted); });
}

template <class Real>
void RowSweeper<Real>::sweep_by_colours(const Chains<Real>& chains, const Update& most,
                                        uint64_t first_step, uint64_t steps, uint64_t* accepted) {
  if (steps == 0) return;
  in_groups(chains, [&](const Chains<Real>& grouped) {
    for (uint64_t step = first_step; step < first_step + steps; ++step) {
      for_each_phase(order_.colours(), true, most, step, [&](const Pass& pass, int colour) {
        launch_colour(grouped, pass, colour, accepted);
      });
    }
  });
}

template class RowSweeper<float>;
template class RowSweeper<double>;

}  // namespace phisweep::gpu
