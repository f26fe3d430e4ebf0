// The launchers that an ensemble calls. All pointers are to device memory.
#pragma once

#include "phisweep/backend.hpp"
#include "phisweep/detail/chain/sweep_order.hpp"
#include "runtime.cuh"

namespace phisweep::gpu {

template <class Real>
struct Chains {
  Lattice lattice;
  AnyStencil stencil;
  Generator generator;
  int count;
  const ChainConstants<Real>* constants;
  Real* fields;
  TableKinds tables;
  bool extended;

  Chains part(int first, int chains) const {
    return {lattice, stencil,           generator,
            chains,  constants + first, fields + first * lattice.values(),
            tables,  extended};
  }

  __device__ Real* field(int chain) const { return fields + chain * lattice.values(); }
};

// The tiles of one phase.
struct TileRange {
  const Tile* tiles;  // all of the lattice's, or of the subdomain's
  int first, count;
  Coordinates largest_extent;
  bool full;  // every tile has the largest shape
};

// Steps of whole lattices, each row's field being copied to frames[row][chain].
template <class Real>
struct ResidentRows {
  uint64_t steps_done;
  int rows;
  uint64_t interval;
  Real* frames;
};

template <class Real>
void fill_field(const SubdomainLayout& layout, Real* field, const Fill& fill, Key key);

// `accepted` counts Metropolis hits for each chain, or each row and chain of ResidentRows.
template <class Real>
void sweep_tiles(const Chains<Real>& chains, const TileRange& range, const Pass& pass,
                 uint64_t* accepted, cudaStream_t stream);
template <class Real>
void sweep_resident(const Chains<Real>& chains, const Rounds& rounds,
                    const ResidentRows<Real>& work, uint64_t* accepted);
// Runs any sweep, in global memory. `rounds` is that of a whole lattice, or empty.
template <class Real>
void sweep_general(const Chains<Real>& chains, const TileRange& range, const Rounds& rounds,
                   const Pass& pass, uint64_t* accepted);

// Fields that lie one after another, each with its own accumulators.
template <class Real>
struct Frames {
  const Real* fields;
  int64_t count;
  ExactSum* accumulators;
  int64_t accumulators_each;
};

template <class Real>
void sum_sites(const SumsLayout& layout, const Frames<Real>& frames, const TileRange& all_tiles,
               const portable::Phase* waves);
// Any sums of tables, and any MoreSums. Frame n is of chain n mod chains.count.
template <class Real>
void sum_coupled(const SumsLayout& layout, const Frames<Real>& frames, const TileRange& all_tiles,
                 const Chains<Real>& chains);
template <class Real>
void sum_lines(const SumsLayout& layout, int axis, const Lines& lines, const Frames<Real>& frames);
// `values` is scratch space, one for each accumulator.
void finish_sums(const SumsLayout& layout, int64_t frames, const ExactSum* accumulators,
                 double* values, double* samples);

// Bytes read and written, and hits, in a second.
double copy_rate(int64_t bytes);
double register_hit_rate();

}  // namespace phisweep::gpu
