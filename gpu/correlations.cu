// The reductions behind the correlation columns. A block takes one partial sum, of 32 lines,
// through shared memory. A lane follows one line, and a warp holds 16 distances in registers, so
// that a value loaded serves 16 products.
#include <cuda_pipeline_primitives.h>

#include "team_sweep.cuh"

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
};

// Copies `count` positions from `first` on, periodically, to staged[position][line]. Lines past the
// last, and positions from `valid` on, become 0, which adds nothing to any sum.
template <class Real>
__device__ void stage(const Lines& lines, const Real* values, const int64_t* starts, int first,
                      int count, int valid, Real* staged) {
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
    for (int position = lane; position < count; position += warp_lanes) {
      const Real* column = values + (first + position) % lines.length;
      for (int line = warp; line < partial_lanes; line += warps) {
        copy(staged + position * pitch + line, column + starts[line],
             starts[line] >= 0 && position < valid);
      }
    }
    return;
  }
  const int64_t start = starts[lane];
  int x = (first + warp) % lines.length;
  const int advance = warps % lines.length;
  for (int position = warp; position < count; position += warps) {
    copy(staged + position * pitch + lane, values + start + x * lines.stride,
         start >= 0 && position < valid);
    x += advance;
    if (x >= lines.length) x -= lines.length;
  }
}

// sums[r] += here[x] * ahead[x + r] for x below `count`, a multiple of warp_distances.
template <class Real>
__device__ __forceinline__ void add_products(const Real* here, const Real* ahead, int count,
                                             double (&sums)[warp_distances]) {
  double window[warp_distances];
#pragma unroll
  for (int r = 0; r + 1 < warp_distances; ++r) window[r] = ahead[r * pitch];
  for (int done = 0; done < count; done += warp_distances) {
#pragma unroll
    for (int x = 0; x < warp_distances; ++x) {
      window[(x + warp_distances - 1) % warp_distances] =
          ahead[(done + x + warp_distances - 1) * pitch];
      const double phi = here[(done + x) * pitch];
#pragma unroll
      for (int r = 0; r < warp_distances; ++r) {
        sums[r] = fma(phi, window[(x + r) % warp_distances], sums[r]);
      }
    }
  }
}

// The tree of additions for all of a warp's sums at once: each level halves the sums that a lane
// keeps. Lanes 2r and 2r + 1 end with the total of sums[r].
__device__ __forceinline__ double warp_sums(double (&sums)[warp_distances]) {
#pragma unroll
  for (int level = 1; level <= 4; ++level) {
    const int kept = warp_distances >> level;
    const bool upper = (threadIdx.x & 2 * kept) != 0;
#pragma unroll
    for (int r = 0; r < warp_distances / 2; ++r) {
      if (r >= kept) break;
      const double low = sums[r];
      const double high = sums[r + kept];
      sums[r] = (upper ? high : low) + __shfl_xor_sync(~0U, upper ? low : high, 2 * kept);
    }
  }
  return sums[0] + __shfl_xor_sync(~0U, sums[0], 1);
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

  int64_t* const starts = shared_buffer<int64_t>();
  Real* const here = reinterpret_cast<Real*>(starts + partial_lanes);
  Real* const ahead = here + stage_sites<Real> * pitch;
  if (warp == 0) {
    const int64_t line = int64_t{partial / lines.stretches()} * partial_lanes + lane;
    starts[lane] = line < lines.count ? lines.start(line) : -1;
  }

  double sums[warp_distances] = {};
  for (int component = 0; component < task.components; ++component) {
    const Real* values = frames.fields + (frame * task.components + component) * lines.sites();
    for (int first = begin; first < end; first += stage_sites<Real>) {
      const int valid = min(stage_sites<Real>, end - first);
      const int count = ceil_div(valid, warp_distances) * warp_distances;
      __syncthreads();
      stage(lines, values, starts, first, count, valid, here);
      stage(lines, values, starts, first + first_distance, count + block_distances, INT32_MAX,
            ahead);
      __pipeline_commit();
      __pipeline_wait_prior(0);
      __syncthreads();
      add_products(here + lane, ahead + warp * warp_distances * pitch + lane, count, sums);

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
  const Task task{lines,
                  layout.max_distance[axis],
                  groups,
                  layout.products(axis, 1),
                  layout.slices(axis, 0),
                  layout.lattice.components};
  const int shared_bytes = partial_lanes * sizeof(int64_t) +
                           (2 * stage_sites<Real> + warps * warp_distances) * pitch * sizeof(Real);
  launch(correlation_kernel<Real>,
         {frames.count * lines.partials() * groups, warps * warp_lanes, shared_bytes}, task,
         frames);
}

template void sum_lines(const SumsLayout&, int, const Lines&, const Frames<float>&);
template void sum_lines(const SumsLayout&, int, const Lines&, const Frames<double>&);

}  // namespace phisweep::gpu
