// Measures the fields of an ensemble: chooses the reductions, and holds what they need.
#pragma once

#include <optional>

#include "chain/field_lens.hpp"
#include "chain/modulation_sums.hpp"
#include "device.cuh"
#include "kernels.cuh"

namespace phisweep::gpu {

template <class Real>
class Measurer {
 public:
  Measurer(const Shape& shape, int most_chains);

  void set_chains(std::span<const Chain> chains);

  // Adds to the frames' accumulators. Frame n is of chain n mod chains.count.
  void measure(const Frames<Real>& frames, const Chains<Real>& chains, const TileRange& all_tiles,
               const Real* velocities, const portable::Phase* waves);

  DeviceArray<std::byte> references;  // of each chain in turn

 private:
  struct Shells {
    Shells(const Lattice& lattice, const ShellTable& table);

    int at_once, partial_count;
    Device::RealFft fft;
    DeviceArray<double> values;
    DeviceArray<int> modes;
    DeviceArray<ShellPartial> partials;
  };

  Shape shape_;
  bool by_rows_;
  DeviceArray<Action> actions_;
  std::optional<Shells> shells_;
  std::optional<LensMeasurer<Device>> lens_;
  std::optional<ModulationMeasurer<Device>> modulation_;
};

}  // namespace phisweep::gpu
