// Work for a back end's device that is no part of a chain. Each is written once for both devices.
#pragma once

#include <variant>

#include "base/stopwatch.hpp"
#include "chain/gather_fields.hpp"
#include "phisweep/backend.hpp"

namespace phisweep {

struct LensMaps {
  std::span<const Halo> halos;
  LensGrid grid;
  std::span<double> maps;  // as [Lensing::Quantity][point]

  template <class Device>
  void run(const typename Device::Loop& loop) const {
    typename Device::template Array<Halo> copy;
    copy.zero(halos.size());
    copy.write(0, halos);
    const std::span<const Halo> all(copy.data(), halos.size());
    const typename Device::Output output(maps);
    double* const out = output.data();
    const LensGrid points = grid;
    loop.for_each(grid.points(), [all, points, out] PHISWEEP_WORK(int64_t, int64_t point) {
      points.evaluate(all, point, out);
    });
    output.finish();
  }
};

// Times a forward and a backward transform of one complex field.
struct TimeTransforms {
  Lattice lattice;
  double* seconds;

  template <class Device>
  void run(const typename Device::Loop& loop) const {
    typename Device::ComplexFft fft(lattice, 1);
    for (const int pairs : {2, 100}) {  // The first round warms up.
      const Stopwatch watch;
      for (int number = 0; number < 2 * pairs; ++number) fft.in_place(loop, number % 2 == 0);
      Device::wait();
      *seconds = watch.seconds() / pairs;
    }
  }
};

// Memory on the device, which may outlive the back end.
struct Allocate {
  int64_t bytes;
  std::shared_ptr<void>* memory;

  template <class Device>
  void run(const typename Device::Loop& /*loop*/) const {
    *memory = Device::allocate(bytes);
  }
};

// Within the device, or between it and the host.
struct Copy {
  void* to;
  const void* from;
  int64_t bytes;

  template <class Device>
  void run(const typename Device::Loop& /*loop*/) const {
    Device::copy(to, from, bytes);
  }
};

struct Task {
  std::variant<LensMaps, TimeTransforms, Allocate, Copy, GatherFields> kind;

  // The loop is over one chain.
  template <class Device>
  void run(const typename Device::Loop& loop) const {
    std::visit([&](const auto& task) { task.template run<Device>(loop); }, kind);
  }
};

}  // namespace phisweep
