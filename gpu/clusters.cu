// Labels clusters in two levels: each block joins the bonds inside a box in shared memory, then the
// few bonds between boxes are joined in global memory.
#include "device.cuh"

namespace phisweep::gpu {
namespace {

constexpr int box_sites = 2048;
constexpr int box_threads = 256;

// Sides that are powers of 2, so that a site's number within a box is its coordinates' bits.
struct Boxes {
  Coordinates bits{};
  Lattice grid;
  std::array<int, 20> offsets{};  // of the number, along each bond

  Boxes(const Lattice& lattice, const Bonds& bonds) {
    // Rows of a whole warp first, then as near to a cube as the lattice allows.
    for (int left = std::countr_zero(unsigned{box_sites}); left > 0; --left) {
      int grown = 0;
      const auto size = [&](int axis) {
        return lattice.side[axis] <= 1 << bits[axis] ? 64 : bits[axis] - (axis == 0 ? 2 : 0);
      };
      for (int axis = 1; axis < lattice.dimensions; ++axis) {
        if (size(axis) < size(grown)) grown = axis;
      }
      if (size(grown) < 64) ++bits[grown];
    }
    std::vector<int> sides = lattice.sides();
    for (size_t axis = 0; axis < sides.size(); ++axis)
      sides[axis] = ceil_div(sides[axis], 1 << bits[axis]);
    grid = Lattice(sides, 1);
    const Lattice box({1 << bits[0], 1 << bits[1], 1 << bits[2], 1 << bits[3]}, 1);
    for (int bond = 0; bond < bonds.count; ++bond)
      offsets[bond] = static_cast<int>(box.index(bonds.steps[bond]));
  }

  __host__ __device__ int sites() const { return 1 << (bits[0] + bits[1] + bits[2] + bits[3]); }
};

// Leaves each site's parent at the lowest site of its cluster within the box, and the bonds that
// leave the box in `crossing`.
template <int Dimensions, class Real>
__global__ __launch_bounds__(box_threads) void label_boxes_kernel(
    const __grid_constant__ ClusterUpdate<Real> update, const __grid_constant__ Boxes boxes,
    uint32_t* crossing) {
  __shared__ uint32_t parents[box_sites];
  const Lattice& lattice = update.lattice;
  __builtin_assume(lattice.dimensions == Dimensions);
  const int64_t chain = blockIdx.y;
  if (!update.takes_part(chain)) return;
  const Coordinates box = boxes.grid.coordinates(blockIdx.x);
  const auto site_of = [&](int number) {
    Coordinates x{};
#pragma unroll
    for (int axis = 0; axis < Dimensions; ++axis) {
      x[axis] = (box[axis] << boxes.bits[axis]) + (number & ((1 << boxes.bits[axis]) - 1));
      number >>= boxes.bits[axis];
    }
    return x;
  };
  const auto inside = [&](const Coordinates& x, const Coordinates& step) {
    bool all = true;
#pragma unroll
    for (int axis = 0; axis < Dimensions; ++axis) {
      const int end = x[axis] + step[axis];
      all &= end >> boxes.bits[axis] == box[axis] && end < lattice.side[axis];
    }
    return all;
  };
  // Without __syncwarp(), threads that diverge in a join would not come together again.
  const auto for_each_number = [&](auto visit) {
    for (int first = 0; first < boxes.sites(); first += box_threads) {
      const int number = first + threadIdx.x;
      const Coordinates x = site_of(number);
      visit(number, x, number < boxes.sites() && inside(x, {}));
      __syncwarp();
    }
    __syncthreads();
  };

  __shared__ uint32_t inner_bonds[box_sites];
  for_each_number([&](int number, const Coordinates& x, bool exists) {
    const uint32_t set = exists ? update.template bonds_at<Dimensions>(chain, x) : 0;
    uint32_t inner = 0;
#pragma unroll
    for (int axis = 0; axis < Dimensions; ++axis) {
      const int next = x[axis] + 1;
      if (next >> boxes.bits[axis] == box[axis] && next < lattice.side[axis])
        inner |= set & 1U << axis;
    }
#pragma unroll 1
    for (int bond = Dimensions; bond < update.bonds.count; ++bond) {
      if (inside(x, update.bonds.steps[bond])) inner |= set & 1U << bond;
    }
    if (exists) crossing[chain * lattice.volume + lattice.index(x)] = set ^ inner;
    // Bond 0 leads to the next thread's site, so a warp finds its runs along x without a join.
    const int lane = threadIdx.x % warp_lanes;
    const uint32_t run_starts = ~(__ballot_sync(~0U, inner & 1) << 1);
    parents[number] = number - __clz(run_starts << (warp_lanes - 1 - lane));
    inner_bonds[number] = lane + 1 < warp_lanes ? inner & ~1U : inner;
  });
  const UnionFind forest{parents};
  for (int first = 0; first < boxes.sites(); first += box_threads) {
    const int number = first + threadIdx.x;
    for (uint32_t left = inner_bonds[number]; __any_sync(~0U, left != 0); left &= left - 1) {
      if (left != 0) forest.join(number, number + boxes.offsets[lowest_bit(left)]);
    }
  }
  __syncthreads();
  uint32_t* const nodes = update.forest(chain).parents;
  for_each_number([&](int number, const Coordinates& x, bool exists) {
    if (exists)
      nodes[lattice.index(x) + 1] = lattice.index(site_of(forest.settled_root(number))) + 1;
  });
  if (blockIdx.x == 0 && threadIdx.x == 0) nodes[0] = 0;
}

}  // namespace

template <class Real>
void Device::ClusterLabeller::join_bonds(const Loop& loop, const ClusterUpdate<Real>& update) {
  const Lattice& lattice = update.lattice;
  bonds_between_boxes.reserve(loop.chains * lattice.volume);
  uint32_t* const crossing = bonds_between_boxes.data();
  const Boxes boxes(lattice, update.bonds);
  with_dimensions(lattice, [&]<int Dimensions>(std::integral_constant<int, Dimensions>) {
    launch(label_boxes_kernel<Dimensions, Real>,
           {.blocks = boxes.grid.volume, .threads = box_threads, .rows = loop.chains}, update,
           boxes, crossing);
  });
  loop.for_each(lattice.volume, [update, crossing] __device__(int64_t chain, int64_t site) {
    if (!update.takes_part(chain)) return;
    const uint32_t set = crossing[chain * update.lattice.volume + site];
    if (set != 0) update.join_bonds(chain, update.lattice.coordinates(site), set);
  });
}

template void Device::ClusterLabeller::join_bonds(const Loop&, const ClusterUpdate<float>&);
template void Device::ClusterLabeller::join_bonds(const Loop&, const ClusterUpdate<double>&);

}  // namespace phisweep::gpu
