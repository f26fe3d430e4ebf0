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

// Turns each replica's field over with probability 1/2.
struct FlipSigns {
  void* fields;
  Precision precision;
  int64_t replicas, values;
  Key key;
  uint64_t step;  // above 0, where no start draws numbers

  template <class Device>
  void run(const typename Device::Loop& loop) const {
    with_real(precision, [&]<class Real>(Real) { flip<Device, Real>(loop); });
  }

  template <class Device, class Real>
  void flip(const typename Device::Loop& loop) const {
    const FlipSigns task = *this;
    loop.for_each(replicas * values, [=] PHISWEEP_WORK(int64_t, int64_t index) {
      const auto counter = counter_at(index / task.values, {task.step, Purpose::start, 0}, 0);
      if (philox(counter, task.key)[0] >> 31 != 0) static_cast<Real*>(task.fields)[index] *= -1;
    });
    Device::wait();
  }
};

struct Task {
  std::variant<LensMaps, TimeTransforms, Allocate, Copy, GatherFields, FlipSigns> kind;

  // The loop is over one chain.
  template <class Device>
  void run(const typename Device::Loop& loop) const {
    std::visit([&](const auto& task) { task.template run<Device>(loop); }, kind);
  }
};

}  // namespace phisweep
