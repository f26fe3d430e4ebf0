// The tiled kernel for models with couplings, where tiles fill the lattice exactly.
#include "coupled_tiles.cuh"
#include "device.cuh"
#include "phisweep/detail/chain/coupled_regions.hpp"
#include "team_sweep.cuh"
#include "tile_copy.cuh"

namespace phisweep::gpu {
namespace {

using Full = Assumptions<false, true>;

// Full tiles have eight colours, and each cell has one site of each. A warp takes a band of four
// cells in eight rows, so links lie as [colour][z][band][y][cell]. This is one axis's share of
// that.
__device__ __forceinline__ int place_along(const Lattice& lattice, int axis, int x) {
  if (axis == 0) return (x >> 5) * 4 * lattice.side[1] + (x >> 3 & 3);
  return axis == 1 ? 4 * x : x * static_cast<int>(lattice.stride[2] >> 3);
}

// The tables' values for the tile lie beside it in shared memory, each in the order of the
// quadratics.
template <class Stencil>
struct TabulatedTile : BufferedTile<Stencil, float, Full> {
  using Base = BufferedTile<Stencil, float, Full>;
  using Layout = typename Base::Layout;

  const TableView<float>& tables;
  bool own_quadratics;
  float* sources;  // null where the component has none

  static int buffer_size(int components, TableKinds kinds) {
    return Layout::size +
           Layout::sites * ((components > 1 || kinds.mass2 ? 1 : 0) + (kinds.field ? 1 : 0));
  }

  __device__ TabulatedTile(const Base& base, const TableView<float>& view, int components)
      : Base(base),
        tables(view),
        own_quadratics(components > 1 || view.mass2 != nullptr),
        sources(view.field == nullptr || base.component > 0
                    ? nullptr
                    : base.quadratics + (own_quadratics ? Layout::sites : 0)) {}

  __device__ __forceinline__ void load_tables(const Lattice& lattice, const Tile& tile,
                                              const float* field, int cell) const {
    constexpr int length = Layout::colours;
    const int64_t site =
        lattice.index(tile.origin) + lattice.index(this->numbering.first_site(cell));
    if (sources != nullptr) {
      const auto run = load_run<length, true>(tables.field + site, length);
#pragma unroll
      for (int along = 0; along < length; ++along)
        sources[along * Layout::cells + cell] = run[along];
    }
    if (!own_quadratics) return;
    auto a = quadratics_of_run<length, true>(this->couplings, lattice, this->component,
                                             field + site, length);
    if (tables.mass2 != nullptr) {
      const auto run = load_run<length, true>(tables.mass2 + site, length);
#pragma unroll
      for (int along = 0; along < length; ++along) a[along] = tables.a_with(a[along], run[along]);
    }
#pragma unroll
    for (int along = 0; along < length; ++along) this->quadratic_of(cell, along) = a[along];
  }

  template <int Lanes>
  __device__ __forceinline__ Place<int> open(const typename Base::Cell& cell, int round,
                                             Sites<float, Lanes>& sites, int lane) const {
    const Place<int> place = Base::open(cell, round, sites, lane);
    if (!own_quadratics) sites.a[lane] = this->couplings.a;
    const int along = place.index - cell.first_index;
    if (sources != nullptr)
      sites.b[lane] = tables.b_with(sites.b[lane], sources[along * Layout::cells + cell.number]);
    return place;
  }
};

// Both parts of psi lie in shared memory. The links are read from a LinksByColour.
template <class Stencil>
struct LinkedTile : BufferedTile<Stencil, float, Assumptions<true, true>> {
  using Base = BufferedTile<Stencil, float, Assumptions<true, true>>;
  using Layout = typename Base::Layout;

  const TableView<float>& tables;
  const Lattice& lattice;
  const Tile& tile;

  __device__ float* second_part() const { return this->values + Layout::size; }

  template <int Lanes>
  __device__ __forceinline__ auto open(const typename Base::Cell& cell, int round,
                                       Sites<float, Lanes>& sites, int lane) const {
    const Place<int> place = Base::open(cell, round, sites, lane);
    Coordinates x = this->numbering.first_site(cell.number);
    x[0] += place.index - cell.first_index;
#pragma unroll
    for (int axis = 0; axis < Stencil::dimensions; ++axis) x[axis] += tile.origin[axis];
    const auto site = static_cast<int>(lattice.index(x));
    const auto psi = [&](const Coordinates& step) {
      const int index = place.index + offset_of(step, [](int axis, int distance) {
                          return distance * Layout::stride(axis);
                        });
      return Complex<float>{this->values[index], second_part()[index]};
    };
    const SiteCouplings<float>& own = this->couplings;
    const Complex<float> b =
        covariant_local_field(Stencil{}, own, psi, [&](int axis, const Coordinates& step) {
          const auto volume = static_cast<unsigned>(lattice.volume);
          unsigned at = axis * volume + ((round + colour_sum(step)) & 7) * (volume >> 3);
#pragma unroll
          for (int along = 0; along < Stencil::dimensions; ++along) {
            at += place_along(
                lattice, along,
                step[along] == 0 ? x[along] : lattice.wrap(along, x[along] + step[along]));
          }
          const float2 link = __ldg(reinterpret_cast<const float2*>(tables.links) + at);
          return Complex<float>{link.x, link.y};
        });
    sites.a[lane] =
        tables.a_at(site, with_other_component(own.a, own.quartic, second_part()[place.index]));
    sites.b[lane] = tables.b_at(site, 0, b.re + own.field);
    return PairedPlace<int, float>{place, tables.a_at(site, own.a), b.im};
  }
};

constexpr int threads_with(Coupled how) { return how == Coupled::by_links ? 1024 : 512; }

template <class Stencil, Coupled How>
__global__ __launch_bounds__(threads_with(How), 1024 / threads_with(How)) void coupled_kernel(
    const __grid_constant__ Chains<float> chains, const __grid_constant__ TileRange range,
    const __grid_constant__ Pass pass, uint64_t* accepted) {
  using Layout = HaloLayout<Stencil, float>;
  using Team = BlockTeam<threads_with(How)>;
  using Copy = TileCopy<Stencil, float, Layout::chunk, Team>;
  const Lattice& lattice = chains.lattice;
  // Chains come first, so that those which share tables find them in the cache.
  const int chain_number = blockIdx.x % chains.count;
  const ChainConstants<float> chain = chains.constants[chain_number];
  Tile tile = range.tiles[range.first + blockIdx.x / chains.count];
  tile.extent = largest_tile(Stencil::any(), sizeof(float));
  const int sweeps = chain.sweeps_in(pass, false);
  follow_previous_kernel();
  if (sweeps == 0) return;

  float* const field = chains.field(chain_number);
  float* const buffer = shared_buffer<float>();
  uint64_t hits = 0;
  const auto sweep = [&]<class Region>(const Region& region) {
    TeamSweep<GeneratorFamily<HybridTaus>, Layout::cells / threads_with(How), float, Region, Team>
        team(region, chain, tile.number, pass);
    __pipeline_wait_prior(0);
    Team::sync();
    hits += team.run(sweeps);
  };
  if constexpr (How == Coupled::by_links) {
    for (int part = 0; part < 2; ++part)
      Copy::load(lattice, tile, field + part * lattice.volume, buffer + part * Layout::size);
    sweep(LinkedTile<Stencil>{
        {chain.couplings, lattice, tile, 0, buffer}, chain.tables, lattice, tile});
    for (int part = 0; part < 2; ++part)
      Copy::store(lattice, tile, field + part * lattice.volume, buffer + part * Layout::size);
  } else {
    for (int component = 0; component < lattice.components; ++component) {
      float* const values = field + component * lattice.volume;
      if (component > 0) Team::sync();
      Copy::load(lattice, tile, values, buffer);
      const TabulatedTile<Stencil> region({chain.couplings, lattice, tile, component, buffer},
                                          chain.tables, lattice.components);
#pragma unroll
      for (int cell = 0; cell < Layout::cells; cell += threads_with(How)) {
        region.load_tables(lattice, tile, field, cell + Team::rank());
      }
      sweep(region);
      Copy::store(lattice, tile, values, buffer);
    }
  }
  if (pass.purpose == Purpose::metropolis) count_accepted(accepted + chain_number, hits);
}

template <class Stencil>
int shared_bytes(int components, TableKinds kinds) {
  return sizeof(float) * (kinds.links ? 2 * HaloLayout<Stencil, float>::size
                                      : TabulatedTile<Stencil>::buffer_size(components, kinds));
}

}  // namespace

bool has_coupled_tile_kernel(const Shape& shape, const Lattice& memory) {
  const Lattice& lattice = shape.lattice();
  const TableKinds kinds = shape.sums.tables;
  const bool common = shape.precision == Precision::float32 &&
                      shape.generator == Generator::hybrid_taus &&
                      (lattice.dimensions == 2 || lattice.dimensions == 3);
  if (!common || !tiles_are_full(lattice, shape.stencil(), sizeof(float))) return false;
  if (kinds.links && (lattice.components != 2 || memory.volume > 1 << 30)) return false;
  return with_tiling<float>(shape.stencil(), [&]<class Stencil>(Stencil) {
    return shared_bytes<Stencil>(lattice.components, kinds) <=
           device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  });
}

const ChainConstants<float>* LinksByColour::sort(std::span<const Chain> chains,
                                                 std::vector<ChainConstants<float>> constants,
                                                 const Lattice& lattice) {
  std::erase_if(copies_, [](const auto& entry) { return entry.first.expired(); });
  for (size_t chain = 0; chain < chains.size(); ++chain) {
    const auto [entry, fresh] =
        copies_.try_emplace(chains[chain].tables, lattice.dimensions * lattice.volume);
    Complex<float>* const sorted = entry->second.data();
    const Complex<float>* const links = std::exchange(constants[chain].tables.links, sorted);
    if (!fresh) continue;
    ChainLoop{lattice.dimensions}.for_each(
        lattice.volume, [=] __device__(int64_t axis, int64_t site) {
          const Coordinates x = lattice.coordinates(site);
          int64_t place = (colour_sum(x) & 7) * (lattice.volume >> 3);
          for (int along = 0; along < 3; ++along) place += place_along(lattice, along, x[along]);
          sorted[axis * lattice.volume + place] = links[axis * lattice.volume + site];
        });
  }
  constants_.reserve(chains.size());
  constants_.write(0, constants);
  return constants_.data();
}

void sweep_coupled_tiles(const Chains<float>& chains, const TileRange& range, const Pass& pass,
                         uint64_t* accepted) {
  with_tiling<float>(chains.stencil, [&]<class Stencil>(Stencil) {
    if constexpr (Stencil::dimensions == 2 || Stencil::dimensions == 3) {
      launch(chains.tables.links ? coupled_kernel<Stencil, Coupled::by_links>
                                 : coupled_kernel<Stencil, Coupled::by_tables>,
             Grid{int64_t{range.count} * chains.count, threads_with(coupled_by(chains.tables)),
                  shared_bytes<Stencil>(chains.lattice.components, chains.tables)}
                 .starting_early(),
             chains, range, pass, accepted);
    }
  });
}

}  // namespace phisweep::gpu
