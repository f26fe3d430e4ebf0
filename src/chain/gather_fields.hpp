// A task that packs another program's array of fields as an ensemble holds them.
#pragma once

#include "phisweep/backend.hpp"

namespace phisweep {

// Fields in a device's memory. Strides count values, and one of 0 repeats them.
struct StridedFields {
  const void* data;
  Precision precision;
  int64_t replica_stride, component_stride;
  std::array<int64_t, std::tuple_size_v<Coordinates>> axis_strides;
};

struct GatherFields {
  StridedFields from;
  void* to;
  Precision precision;
  Lattice lattice;
  int replicas;
  bool* all_finite;

  template <class Device>
  void run(const typename Device::Loop& loop) const {
    with_real(from.precision, [&]<class From>(From) {
      with_real(precision, [&]<class To>(To) { gather<Device, From, To>(loop); });
    });
  }

  template <class Device, class From, class To>
  void gather(const typename Device::Loop& loop) const {
    // A thread takes this many values of a row, so that finding them costs little.
    constexpr int at_once = 16;
    const StridedFields source = from;
    const Lattice box = lattice;
    To* const packed = static_cast<To*>(to);
    const int64_t pieces = ceil_div(box.side[0], at_once);
    const int64_t rows = replicas * box.values() / box.side[0];
    typename Device::template Array<int> flags;
    flags.zero(1);
    int* const not_finite = flags.data();
    loop.for_each(rows * pieces, [=] PHISWEEP_WORK(int64_t, int64_t index) {
      const int first_x = static_cast<int>(index % pieces) * at_once;
      const int64_t first = index / pieces * box.side[0] + first_x;
      const Coordinates x = box.coordinates(first % box.volume);
      int64_t place = first / box.values() * source.replica_stride +
                      first / box.volume % box.components * source.component_stride;
      for (int axis = 0; axis < box.dimensions; ++axis)
        place += x[axis] * source.axis_strides[axis];
      for (int along = 0; along < at_once && first_x + along < box.side[0]; ++along) {
        const auto value = static_cast<To>(
            static_cast<const From*>(source.data)[place + along * source.axis_strides[0]]);
        packed[first + along] = value;
        if (!std::isfinite(value)) *not_finite = 1;
      }
    });
    int found = 0;
    Device::copy(&found, not_finite, sizeof found);
    *all_finite = found == 0;
  }
};

}  // namespace phisweep
