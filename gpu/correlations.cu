// The reductions behind the correlation columns. A block takes one partial sum, of 32 lines,
// through shared memory. A lane follows one line, and a warp holds 16 distances in registers, so
// that a value loaded serves 16 products.
#include <cuda_pipeline_primitives.h>

#include "kernels.cuh"
#include "warp_sums.cuh"

namespace phisweep::gpu {
namespace {

constexpr int warp_distances = 16;
constexpr int max_warps = 8;
constexpr int pitch = partial_lanes + 1;  // odd, so that rows and columns both miss bank conflicts

// Positions along the lines that are staged at a time.
template <class Real>
constexpr int stage_sites = 256 / sizeof(Real);

struct Task {
  Lines lines;
  int max_distance;
  int distance_groups;  // blocks that share a partial
  int64_t products;     // the place of r = 1
  int64_t slices;       // the place of component 0
  int components;
  int staged_sites;  // the most at a time, as a multiple of warp_distances
  int seam;          // the factor of a pair that crosses the boundary
};

// Copies `count` positions from `first` on, periodically, to staged[position][line]. Lines past the
// last become 0, which adds nothing to any sum.
template <class Real>
__device__ void stage(const Lines& lines, const Real* values, int64_t first_line, int64_t start,
                      int first, int count, Real* staged) {
  const int lane = threadIdx.x % warp_lanes;
  const int warp = threadIdx.x / warp_lanes;
  const int warps = blockDim.x / warp_lanes;
  const auto copy = [&](Real* to, const Real* from, bool exists) {
    if (exists) {
      __pipeline_memcpy_async(to, from, sizeof(Real));
    } else {
      *to = 0;
    }
  };
  // Consecutive threads take whichever of the two is consecutive in memory.
  if (lines.stride == 1) {
    const auto existing = static_cast<int>(min(lines.count - first_line, int64_t{partial_lanes}));
    for (int position = lane; position < count; position += warp_lanes) {
      const Real* from =
          values + (first_line + warp) * lines.length + (first + position) % lines.length;
#pragma unroll 4
      for (int line = warp; line < partial_lanes; line += warps) {
        copy(staged + position * pitch + line, from, line < existing);
        from += int64_t{warps} * lines.length;
      }
    }
    return;
  }
  int x = (first + warp) % lines.length;
  const int advance = warps % lines.length;
  const bool exists = first_line + lane < lines.count;
#pragma unroll 4
  for (int position = warp; position < count; position += warps) {
    copy(staged + position * pitch + lane, values + start + x * lines.stride, exists);
    x += advance;
    if (x >= lines.length) x -= lines.length;
  }
}

// Gives the staged positions past the end of the lines the factor of the boundary.
template <class Real>
__device__ void cross_seam(const Task& task, int first, int count, Real* staged) {
  const int inside = max(task.lines.length - first, 0);
  for (int at = inside * pitch + threadIdx.x; at < count * pitch; at += blockDim.x) {
    if (at % pitch < partial_lanes) staged[at] *= task.seam;
  }
  __syncthreads();
}

// sums[r] += here[x] * ahead[x + r] for x below `count`. Both are read on to the next multiple of
// warp_distances.
template <class Real>
__device__ __forceinline__ void add_products(const Real* here, const Real* ahead, int count,
                                             std::array<double, warp_distances>& sums) {
  double window[warp_distances];
#pragma unroll
  for (int r = 0; r + 1 < warp_distances; ++r) window[r] = ahead[r * pitch];
  for (int done = 0; done < count; done += warp_distances) {
#pragma unroll
    for (int x = 0; x < warp_distances; ++x) {
      window[(x + warp_distances - 1) % warp_distances] =
          ahead[(done + x + warp_distances - 1) * pitch];
      const double phi = done + x < count ? here[(done + x) * pitch] : Real{0};
#pragma unroll
      for (int r = 0; r < warp_distances; ++r) {
        sums[r] = fma(phi, window[(x + r) % warp_distances], sums[r]);
      }
    }
  }
}

template <class Real>
__global__ __launch_bounds__(max_warps* warp_lanes,
                             2) void correlation_kernel(const __grid_constant__ Task task,
                                                        Frames<Real> frames) {
  const Lines& lines = task.lines;
  const int lane = threadIdx.x % warp_lanes;
  const int warp = threadIdx.x / warp_lanes;
  const int block_distances = blockDim.x / warp_lanes * warp_distances;
  const int first_distance = 1 + blockIdx.x % task.distance_groups * block_distances;
  const auto partials = static_cast<unsigned>(lines.partials());
  const unsigned partial = blockIdx.x / task.distance_groups % partials;
  const int64_t frame = blockIdx.x / task.distance_groups / partials;
  const int begin = partial % lines.stretches() * stretch_sites;
  const int end = min(begin + stretch_sites, lines.length);
  ExactSum* const accumulators = frames.accumulators + frame * frames.accumulators_each;

  // The first group of distances finds the values ahead among its own.
  Real* const here = shared_buffer<Real>();
  Real* const ahead = here + (first_distance == 1 ? 1 : task.staged_sites) * pitch;
  const int64_t first_line = int64_t{partial / lines.stretches()} * partial_lanes;
  const int64_t start = lines.start(first_line + lane);

  std::array<double, warp_distances> sums{};
  for (int component = 0; component < task.components; ++component) {
    const Real* values = frames.fields + (frame * task.components + component) * lines.sites();
    for (int first = begin; first < end; first += stage_sites<Real>) {
      const int valid = min(stage_sites<Real>, end - first);
      const int count = ceil_div(valid, warp_distances) * warp_distances;
      __syncthreads();
      if (first_distance == 1) {
        stage(lines, values, first_line, start, first, count + block_distances, here);
      } else {
        stage(lines, values, first_line, start, first, count, here);
        stage(lines, values, first_line, start, first + first_distance, count + block_distances,
              ahead);
      }
      __pipeline_commit();
      __pipeline_wait_prior(0);
      __syncthreads();
      if (task.seam != 1) {
        cross_seam(task, first + first_distance, count + block_distances - (first_distance == 1),
                   ahead);
      }
      add_products(here + lane, ahead + warp * warp_distances * pitch + lane, valid, sums);

      if (first_distance > 1) continue;
      for (int x = threadIdx.x; x < valid; x += blockDim.x) {
        double slice = 0;
        for (int line = 0; line < partial_lanes; ++line) slice += here[x * pitch + line];
        accumulators[task.slices + int64_t{component} * lines.length + first + x].add(slice);
      }
    }
  }
  const double total = warp_sums(sums);
  const int r = first_distance + warp * warp_distances + lane / 2;
  if (lane % 2 == 0 && r <= task.max_distance) accumulators[task.products + r - 1].add(total);
}

}  // namespace

template <class Real>
void sum_lines(const SumsLayout& layout, int axis, const Lines& lines, const Frames<Real>& frames) {
  const int all_warps = std::max(1, ceil_div(layout.max_distance[axis], warp_distances));
  const int groups = ceil_div(all_warps, max_warps);
  const int warps = ceil_div(all_warps, groups);
  const int staged_sites =
      std::min(stage_sites<Real>, ceil_div(lines.length, warp_distances) * warp_distances);
  const Task task{lines,
                  layout.max_distance[axis],
                  groups,
                  layout.products(axis, 1),
                  layout.slices(axis, 0),
                  layout.lattice.components,
                  staged_sites,
                  layout.lattice.ends[axis].seam()};
  // Short lines take little memory, so that many of their small blocks run at once.
  const int shared_bytes =
      ((groups > 1 ? 2 : 1) * staged_sites + warps * warp_distances) * pitch * sizeof(Real);
  launch(correlation_kernel<Real>,
         Grid{frames.count * lines.partials() * groups, warps * warp_lanes, shared_bytes}, task,
         frames);
}

template void sum_lines(const SumsLayout&, int, const Lines&, const Frames<float>&);
template void sum_lines(const SumsLayout&, int, const Lines&, const Frames<double>&);

}  // namespace phisweep::gpu
