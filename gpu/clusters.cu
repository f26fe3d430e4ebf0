// A block sets and joins the bonds of one box of sites, in shared memory. If the box is the whole
// lattice, it also flips the clusters. Otherwise the few bonds between boxes are then joined in
// global memory.
#include "device.cuh"

namespace phisweep::gpu {
namespace {

constexpr int most_box_threads = 1024;

// The cut of a lattice into equal boxes, of which the last along an axis may overhang. A site's
// number counts within its box, with x fastest, so numbers and sites have the same order.
struct Boxes {
  Lattice grid;
  Coordinates extent{}, stride{};
  std::array<uint32_t, max_dimensions> inverse{};  // 2^32 / extent, exact for numbers below 2^16
  int sites = 1;

  Boxes(const Lattice& lattice, int most_sites) {
    std::vector<int> counts(lattice.dimensions, 1);
    extent = lattice.side;
    // As near to a cube as may be, but with longer rows.
    const auto size = [&](int axis) { return axis == 0 ? extent[0] / 3 : extent[axis]; };
    while (int64_t{extent[0]} * extent[1] * extent[2] * extent[3] > most_sites) {
      int cut = 0;
      for (int axis = 1; axis < lattice.dimensions; ++axis) {
        if (size(axis) >= size(cut)) cut = axis;
      }
      counts[cut] *= 2;
      extent[cut] = ceil_div(lattice.side[cut], counts[cut]);
    }
    for (int axis = 0; axis < lattice.dimensions; ++axis) {
      counts[axis] = ceil_div(lattice.side[axis], extent[axis]);
      stride[axis] = std::exchange(sites, sites * extent[axis]);
      inverse[axis] = UINT32_MAX / extent[axis] + 1;
    }
    grid = Lattice(counts, 1);
  }

  // A mask has a bit for each of 32 consecutive numbers. Each bond has so many of them.
  __host__ __device__ int masks() const { return ceil_div(sites, warp_lanes); }
  // The forest, whose node 0 is the external field, then the masks of each bond and of the field.
  // Coins later take the masks' place, and a tiny lattice needs more room for them.
  int shared_bytes(const Bonds& bonds) const {
    return 4 * (1 + masks() * (warp_lanes + bonds.count + 1)) + sizeof(PhiloxWords);
  }
};

template <int Dimensions>
struct Box {
  const Lattice& lattice;
  const Boxes& boxes;
  Coordinates origin{};

  __device__ Box(const Lattice& whole, const Boxes& all, int64_t box) : lattice(whole), boxes(all) {
    origin = boxes.grid.coordinates(box);
#pragma unroll
    for (int axis = 0; axis < Dimensions; ++axis) origin[axis] *= boxes.extent[axis];
  }

  __device__ Coordinates site_of(uint32_t number) const {
    Coordinates x{};
#pragma unroll
    for (int axis = 0; axis < Dimensions; ++axis) {
      const uint32_t rest = axis + 1 < Dimensions ? __umulhi(number, boxes.inverse[axis]) : 0;
      x[axis] = origin[axis] + static_cast<int>(number - rest * boxes.extent[axis]);
      number = rest;
    }
    return x;
  }

  __device__ bool has(int number, const Coordinates& x) const {
    bool all = number < boxes.sites;
#pragma unroll
    for (int axis = 0; axis < Dimensions; ++axis) all &= x[axis] < lattice.side[axis];
    return all;
  }

  // The number of the next site along an axis, or -1 if that is in another box.
  __device__ int next_number(int number, int axis) const {
    const int side = lattice.side[axis];
    if (site_of(number)[axis] + 1 < min(origin[axis] + boxes.extent[axis], side))
      return number + boxes.stride[axis];
    return boxes.extent[axis] == side ? number - (side - 1) * boxes.stride[axis] : -1;
  }

  // The same for the site at x + step.
  __device__ int number_at(const Coordinates& x, const Coordinates& step) const {
    int number = 0;
    bool inside = true;
#pragma unroll
    for (int axis = 0; axis < Dimensions; ++axis) {
      const uint32_t within = lattice.wrap(axis, x[axis] + step[axis]) - origin[axis];
      inside &= within < static_cast<uint32_t>(boxes.extent[axis]);
      number += within * boxes.stride[axis];
    }
    return inside ? number : -1;
  }
};

// Rem's union: it climbs from both ends at once, always moving the higher branch under the lower,
// and stops where they meet rather than at the roots. Parents only fall, as in UnionFind.
__device__ __forceinline__ void join_in_block(uint32_t* parents, uint32_t one, uint32_t other) {
  while (true) {
    const uint32_t above_one = shared_load(parents + one);
    const uint32_t above_other = shared_load(parents + other);
    if (above_one == above_other) return;
    const uint32_t moved = above_one > above_other ? one : other;
    other = min(above_one, above_other);
    one = atomicMin(parents + moved, other);
    if (one == moved) return;
  }
}

// The commonest case has one component, nearest neighbours alone and no further terms. It gives
// the bits of ClusterUpdate::bonds_at(), from constants in registers and with 32-bit indices.
template <int Dimensions, class Real>
struct PlainBonds {
  const ClusterUpdate<Real>& update;
  const Real* field = update.fields + blockIdx.y * update.lattice.volume;
  Key key = update.chains[blockIdx.y].key;
  Real weight = update.chains[blockIdx.y].couplings.near;

  __device__ static bool suffice(const ClusterUpdate<Real>& update) {
    const ChainConstants<Real>& chain = update.chains[blockIdx.y];
    return update.lattice.components == 1 && update.bonds.count == Dimensions &&
           chain.couplings.field == 0 && chain.tables.field == nullptr &&
           chain.tables.terms == nullptr;
  }

  __device__ uint32_t operator()(const Coordinates& x) const {
    const auto stride = [&](int axis) {
      return static_cast<uint32_t>(update.lattice.stride[axis]);
    };
    uint32_t site = x[0];
#pragma unroll
    for (int axis = 1; axis < Dimensions; ++axis) site += x[axis] * stride(axis);
    std::array<Real, Dimensions> next;
#pragma unroll
    for (int axis = 0; axis < Dimensions; ++axis) {
      const int last = update.lattice.side[axis] - 1;
      next[axis] = field[site + (x[axis] == last ? -last * stride(axis) : stride(axis))];
    }
    return BondTests(key, site, update.step, update.number).nearest(field[site], weight, next);
  }
};

// Fills the masks. Bond 0 leads to the next lane's site, so a warp joins its runs along x at once.
template <int Dimensions, class BondsAt>
__device__ __forceinline__ void set_bonds(const BondsAt& bonds_at, int count, bool has_field,
                                          const Box<Dimensions>& box, uint32_t* parents,
                                          uint32_t* masks) {
  const int lane = threadIdx.x % warp_lanes;
  const int each = box.boxes.masks();
  const int last_x = min(box.origin[0] + box.boxes.extent[0], box.lattice.side[0]) - 1;
  for (int number = threadIdx.x; number < each * warp_lanes; number += blockDim.x) {
    const Coordinates x = box.site_of(number);
    uint32_t set = box.has(number, x) ? bonds_at(x) : 0;
    const uint32_t in_run = set & (x[0] < last_x && lane + 1 < warp_lanes ? 1 : 0);
    const uint32_t run_starts = ~(__ballot_sync(~0U, in_run) << 1);
    parents[number + 1] = number + 1 - __clz(run_starts << (warp_lanes - 1 - lane));
    set ^= in_run;
    // Lane n keeps the mask of bond n, and the next lane that of the field.
    uint32_t own = has_field ? __ballot_sync(~0U, set & Bonds::to_field) : 0;
    const auto gather = [&](int bond) {
      const uint32_t mask = __ballot_sync(~0U, set >> bond & 1);
      if (lane == bond) own = mask;
    };
#pragma unroll
    for (int bond = 0; bond < Dimensions; ++bond) gather(bond);
#pragma unroll 1
    for (int bond = Dimensions; bond < count; ++bond) gather(bond);
    if (lane <= count) masks[lane * each + (number >> 5)] = own;
  }
  if (threadIdx.x == 0) parents[0] = 0;
}

// A thread takes a mask at a time, which keeps more lanes busy than a site at a time would. It
// leaves the bonds that lead to another box in `crossing`, unless that is null.
template <int Dimensions>
__device__ __forceinline__ void join_bonds(const Bonds& bonds, const Box<Dimensions>& box,
                                           uint32_t* parents, const uint32_t* masks,
                                           uint32_t* crossing) {
  const int lane = threadIdx.x % warp_lanes;
  const int each = box.boxes.masks();
  // Where there are threads to spare, 2^shift of them share a mask, and take its bits in turn.
  const int shift = min(31 - __clz(max(blockDim.x / each, 1)), 4);
  const int sharers = 1 << shift;
  const uint32_t own_bits = UINT32_MAX / ((1U << sharers) - 1) << lane % sharers;
  // end_of(number) is -1 for the field, or in another box.
  const auto join_all = [&](int bond, bool to_field, const auto& end_of) {
    for (int job = threadIdx.x; job - lane < each * sharers; job += blockDim.x) {
      const int at = job >> shift;
      const uint32_t mask = at < each ? masks[bond * each + at] & own_bits : 0;
      uint32_t leaving = 0;
      // Each lane begins at another bit, and so in another bank of shared memory.
      for (uint32_t left = __funnelshift_r(mask, mask, lane); __any_sync(~0U, left != 0);
           left &= left - 1) {
        if (left == 0) continue;
        const int bit = (lowest_bit(left) + lane) & (warp_lanes - 1);
        const int number = at * warp_lanes + bit;
        const int end = end_of(number);
        if (end >= 0 || to_field) {
          join_in_block(parents, number + 1, end + 1);
        } else {
          leaving |= 1U << bit;
        }
      }
      if (crossing == nullptr || to_field) continue;
      for (int other = 1; other < sharers; other *= 2)
        leaving |= __shfl_xor_sync(~0U, leaving, other);
      if (at < each && lane % sharers == 0) crossing[bond * each + at] = leaving;
    }
  };
#pragma unroll
  for (int axis = 0; axis < Dimensions; ++axis)
    join_all(axis, false, [&](int number) { return box.next_number(number, axis); });
  for (int bond = Dimensions; bond < bonds.count; ++bond) {
    const Coordinates step = bonds.steps[bond];
    join_all(bond, false, [&](int number) { return box.number_at(box.site_of(number), step); });
  }
  join_all(bonds.count, true, [](int) { return -1; });
}

// Calls visit(number, root) for each number of the box.
template <class Visit>
__device__ __forceinline__ void for_each_root(const Boxes& boxes, uint32_t* parents,
                                              const Visit& visit) {
  for (int number = threadIdx.x; number < boxes.masks() * warp_lanes; number += blockDim.x) {
    const uint32_t root = UnionFind{parents}.settled_root(number + 1);
    __syncwarp();  // Lanes with short paths would otherwise run ahead alone.
    if (number < boxes.sites) visit(number, root);
  }
}

// For a box that is the whole lattice.
template <class Real>
__device__ __forceinline__ void flip_clusters(const ClusterUpdate<Real>& update, const Boxes& boxes,
                                              uint32_t* parents, uint32_t* coins) {
  const int64_t chain = blockIdx.y;
  if (!update.packed_coins) {
    return for_each_root(boxes, parents, [&](int site, uint32_t root) {
      if (update.flips(chain, root)) update.reflect(chain, site);
    });
  }
  for (uint32_t block = threadIdx.x; block <= boxes.sites / update.coins_in_block;
       block += blockDim.x) {
    const PhiloxWords words = update.coins(chain, block);
#pragma unroll
    for (int word = 0; word < 4; ++word) coins[4 * block + word] = words[word];
  }
  __syncthreads();
  for_each_root(boxes, parents, [&](int site, uint32_t root) {
    if (root != 0 && (coins[root / 32] >> root % 32 & 1) != 0) update.reflect(chain, site);
  });
}

// Without `crossing`, the box is the whole lattice. With it, this leaves each site's parent in
// global memory at the lowest site of its cluster within the box.
template <int Dimensions, class Real>
__global__ __launch_bounds__(most_box_threads) void label_boxes_kernel(
    const __grid_constant__ ClusterUpdate<Real> update, const __grid_constant__ Boxes boxes,
    uint32_t* crossing) {
  const Lattice& lattice = update.lattice;
  __builtin_assume(lattice.dimensions == Dimensions);
  const int64_t chain = blockIdx.y;
  if (!update.takes_part(chain)) return;
  const Box<Dimensions> box(lattice, boxes, blockIdx.x);
  uint32_t* const parents = shared_buffer<uint32_t>();
  uint32_t* const masks = parents + 1 + boxes.masks() * warp_lanes;
  const bool whole = crossing == nullptr;
  if (!whole) crossing += (chain * gridDim.x + blockIdx.x) * update.bonds.count * boxes.masks();

  if (PlainBonds<Dimensions, Real>::suffice(update)) {
    set_bonds(PlainBonds<Dimensions, Real>{update}, Dimensions, false, box, parents, masks);
  } else {
    const auto bonds_at = [&](const Coordinates& x) {
      return update.template bonds_at<Dimensions>(chain, x);
    };
    set_bonds(bonds_at, update.bonds.count, true, box, parents, masks);
  }
  __syncthreads();
  join_bonds(update.bonds, box, parents, masks, crossing);
  __syncthreads();
  if (whole) return flip_clusters(update, boxes, parents, masks);

  uint32_t* const nodes = update.forest(chain).parents;
  const auto node_of = [&](int number) {
    return static_cast<uint32_t>(lattice.index(box.site_of(number)) + 1);
  };
  for_each_root(boxes, parents, [&](int number, uint32_t root) {
    if (box.has(number, box.site_of(number)))
      nodes[node_of(number)] = root == 0 ? 0 : node_of(root - 1);
  });
  if (blockIdx.x == 0 && threadIdx.x == 0) nodes[0] = 0;
}

// Joins the bonds between boxes, with a thread for each site of each box.
template <int Dimensions, class Real>
__global__ __launch_bounds__(most_box_threads) void join_boxes_kernel(
    const __grid_constant__ ClusterUpdate<Real> update, const __grid_constant__ Boxes boxes,
    const uint32_t* crossing) {
  __builtin_assume(update.lattice.dimensions == Dimensions);
  const int64_t chain = blockIdx.y;
  if (!update.takes_part(chain)) return;
  const int parts = gridDim.x / boxes.grid.volume;
  const int box = blockIdx.x / parts;
  const uint32_t number = blockIdx.x % parts * blockDim.x + threadIdx.x;
  if (number >= static_cast<uint32_t>(boxes.sites)) return;
  crossing += (chain * boxes.grid.volume + box) * update.bonds.count * boxes.masks();
  uint32_t set = 0;
  for (int bond = 0; bond < update.bonds.count; ++bond)
    set |= (crossing[bond * boxes.masks() + number / warp_lanes] >> number % warp_lanes & 1)
           << bond;
  if (set != 0)
    update.join_bonds(chain, Box<Dimensions>(update.lattice, boxes, box).site_of(number), set);
}

// One box is the least work, but leaves most of the card idle if the chains are few and large.
Boxes choose_boxes(const Lattice& lattice, const Bonds& bonds, int chains) {
  constexpr int small = 2048;
  constexpr int large = 8192;
  constexpr int most_numbers = 1 << 16;
  const int processors = device_attribute(cudaDevAttrMultiProcessorCount);
  if (lattice.volume <= (2 * chains >= processors ? most_numbers : large)) {
    const Boxes whole(lattice, most_numbers);
    if (whole.shared_bytes(bonds) <= device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin))
      return whole;
  }
  const uint64_t share = std::bit_ceil<uint64_t>(lattice.volume * chains / processors);
  return {lattice, static_cast<int>(std::clamp<uint64_t>(share, small, large))};
}

// A processor's threads are divided among its blocks. Each gets from 1 to 32 sites.
int box_threads(const Boxes& boxes, int chains) {
  constexpr int most_warps = most_box_threads / warp_lanes;
  const int64_t blocks_each = ceil_div<int64_t>(boxes.grid.volume * chains,
                                                device_attribute(cudaDevAttrMultiProcessorCount));
  const int warps = std::clamp(static_cast<int>(most_warps / blocks_each),
                               ceil_div(boxes.masks(), warp_lanes), boxes.masks());
  return warp_lanes * std::min(warps, most_warps);
}

}  // namespace

template <class Real>
void Device::ClusterLabeller::label_and_flip(const Loop& loop, const ClusterUpdate<Real>& update) {
  const Boxes boxes = choose_boxes(update.lattice, update.bonds, loop.chains);
  const int64_t count = boxes.grid.volume;
  if (count > 1)
    bonds_between_boxes.reserve(loop.chains * count * update.bonds.count * boxes.masks());
  uint32_t* const crossing = count > 1 ? bonds_between_boxes.data() : nullptr;
  with_dimensions(update.lattice, [&]<int Dimensions>(std::integral_constant<int, Dimensions>) {
    launch(label_boxes_kernel<Dimensions, Real>,
           {count, box_threads(boxes, loop.chains), boxes.shared_bytes(update.bonds), loop.chains},
           update, boxes, crossing);
    if (count == 1) return;
    constexpr int threads = 256;
    launch(join_boxes_kernel<Dimensions, Real>,
           {count * ceil_div(boxes.sites, threads), threads, 0, loop.chains}, update, boxes,
           crossing);
  });
  if (count == 1) return;
  loop.for_each(update.lattice.volume, [update] __device__(int64_t chain, int64_t site) {
    if (update.takes_part(chain)) update.flip(chain, site);
  });
}

template void Device::ClusterLabeller::label_and_flip(const Loop&, const ClusterUpdate<float>&);
template void Device::ClusterLabeller::label_and_flip(const Loop&, const ClusterUpdate<double>&);

}  // namespace phisweep::gpu
